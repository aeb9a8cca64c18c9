// Kernels that were compiled during the build. A generated header includes this, and needs the runtime alone.
#pragma once

#include <cstddef>
#include <span>

#include <kiln/detail/embedding.hpp>
#include <kiln/kernel.hpp>

namespace kiln {

/// What is known of an entry at one choice of sizes.
struct Variant {
  std::span<const std::span<const Index>> sizes;          ///< For each array parameter.
  std::span<const std::span<const Index>> result_shapes;  ///< For each array result; `dynamic` where the call decides.
  std::size_t scratch_bytes = 0;                          ///< On the target that needs most.
};

/// An entry of a manifest, called just as a `Kernel` is. A call takes the first variant whose sizes fit, and runs on
/// the device of its stream or its arguments, else on a GPU that the entry has code for, else on the CPU.
///
/// Its members from `Variant` are those of the first variant.
template <class Signature>
class Embedded : public detail::Callable<Embedded<Signature>, Signature>, public Variant {
 public:
  constexpr Embedded(detail::EmbeddedLoader load, std::span<const Variant> all)
      : Variant(all.front()), variants(all), load_(load) {}

  [[nodiscard]] const detail::ErasedKernel& erased() const { return load_(); }

  operator Kernel<Signature>() const { return Kernel<Signature>(erased()); }

  std::span<const Variant> variants;

 private:
  detail::EmbeddedLoader load_;
};

}  // namespace kiln
