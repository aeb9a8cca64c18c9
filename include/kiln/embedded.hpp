// Kernels that were compiled during the build. A generated header includes this, and needs the runtime alone.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include <kiln/detail/embedding.hpp>
#include <kiln/detail/struct_members.hpp>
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
  /// `members` is what `StructMembers` gave in the generator.
  constexpr Embedded(detail::EmbeddedLoader load, std::span<const Variant> all, std::string_view name = {},
                     std::string_view members = {})
      : Variant(all.front()), variants(all), load_(load), name_(name), members_(members) {}

  [[nodiscard]] const detail::ErasedKernel& erased() const {
    if (!members_.empty()) {
      // Never destroyed, so that the destructors of a user's globals can still call the kernel.
      static const auto* const callers = new std::string(detail::StructMembers::of(std::type_identity<Signature>{}));
      detail::require_same_members(name_, members_, *callers);
    }
    return load_();
  }

  // These avoid `erased`, so that a file which has not defined the structs does not make its own version of that.
  [[nodiscard]] std::string source() const { return load_().source(); }
  [[nodiscard]] Target target() const { return load_().target(); }
  [[nodiscard]] Report report() const { return load_().report(); }

  operator Kernel<Signature>() const { return Kernel<Signature>(erased()); }

  std::span<const Variant> variants;

 private:
  detail::EmbeddedLoader load_;
  std::string_view name_;
  std::string_view members_;
};

}  // namespace kiln
