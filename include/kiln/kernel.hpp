// Calling a compiled function. This needs the runtime alone: neither the language nor a compiler.
#pragma once

#include <cstddef>
#include <iosfwd>
#include <memory>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <kiln/device.hpp>
#include <kiln/error.hpp>
#include <kiln/options.hpp>

namespace kiln {

struct Report {
  std::size_t kernels = 0;                        ///< Generated kernels and library calls.
  std::size_t scratch_bytes = 0;                  ///< Memory beyond arguments and results, at the specialised sizes.
  std::vector<std::vector<Index>> result_shapes;  ///< For each array result; `dynamic` where only the call can tell.
  std::size_t checks = 0;                         ///< The fault checks that are left in the code.
  bool from_cache = false;                        ///< Whether no compiler had to run.
  std::vector<std::string> stored;                ///< For each temporary array, where it was made and why it is stored.
  bool scratch_varies = false;           ///< Whether a call needs more scratch, which its sizes or data decide.
  std::vector<std::string> shapes = {};  ///< For each kernel, how its work is shared out among threads.
  std::vector<std::string> tuning = {};  ///< The tuned choices that it follows, or why a tuning file was ignored.
};

std::ostream& operator<<(std::ostream& out, const Report& report);

template <class Signature>
class Kernel;

namespace detail {

/// A `Kernel` without its type.
struct ErasedKernel {
  std::shared_ptr<const runtime::Executable> executable = {};
  std::shared_ptr<runtime::Queue> queue = {};  ///< Null unless a stream was named.
  bool from_cache = false;                     ///< Whether the executable was found in memory.
  ir::Location origin = {};                    ///< Where it was made, for errors about a call's shapes.

  void call(std::span<const Operand> arguments, std::span<const Operand> outputs) const;
  [[nodiscard]] std::string source() const;
  [[nodiscard]] Target target() const;
  [[nodiscard]] Report report() const;
};

/// The calls of a kernel, for a `Self` whose `erased()` gives its `ErasedKernel`.
template <class Self, class Signature>
class Callable;

template <class Self, class R, class... Parameters>
class Callable<Self, R(Parameters...)> {
 public:
  using signature = R(Parameters...);

  /// Gives host values. If any argument is on the device, arrays stay there and the call waits only if it must.
  template <class... Arguments>
  Returned<R, Arguments...> operator()(Arguments&&... arguments) const {
    Returned<R, Arguments...> results{};
    const auto prepared = prepare(arguments...);
    kernel().call(detail::bind(prepared), detail::bind<true>(results));
    return results;
  }

  /// Writes the results to `output`, which must have their shape, and may overlap the arguments.
  template <class Output, class... Arguments>
  void into(Output&& output, Arguments&&... arguments) const {
    const auto prepared = prepare(arguments...);
    decltype(auto) outputs = prepare_output<R>(output);
    kernel().call(detail::bind(prepared), detail::bind(outputs));
    detail::write_back(outputs);
  }

  /// The same kernel, on this stream.
  [[nodiscard]] Kernel<signature> on(const Stream& stream) const {
    return Kernel<signature>({kernel().executable, stream.queue(), kernel().from_cache, kernel().origin});
  }

  [[nodiscard]] std::string source() const { return kernel().source(); }
  [[nodiscard]] Target target() const { return kernel().target(); }
  [[nodiscard]] Report report() const { return kernel().report(); }

 private:
  [[nodiscard]] const ErasedKernel& kernel() const { return static_cast<const Self&>(*this).erased(); }

  template <class... Arguments>
  static auto prepare(Arguments&... arguments) {
    constexpr bool counts_agree = sizeof...(Arguments) == sizeof...(Parameters);
    static_assert(counts_agree, "kiln: wrong number of arguments; pass one for each parameter of the function");
    if constexpr (counts_agree) {
      return std::tuple<decltype(prepare_argument<Parameters>(arguments))...>(
          prepare_argument<Parameters>(arguments)...);
    } else {
      return std::tuple<>();
    }
  }
};

}  // namespace detail

/// A compiled function. Copies are cheap and share the code; any threads may call at once.
template <class R, class... Parameters>
class Kernel<R(Parameters...)> : public detail::Callable<Kernel<R(Parameters...)>, R(Parameters...)> {
 public:
  /// An empty kernel, to be assigned to.
  Kernel() = default;
  explicit Kernel(detail::ErasedKernel erased) : erased_(std::move(erased)) {}

  [[nodiscard]] const detail::ErasedKernel& erased() const { return erased_; }

 private:
  detail::ErasedKernel erased_;
};

/// The shapes of the arrays among a call's arguments, for `specialise`.
template <class... Arguments>
Sizes sizes_of(Arguments&&... arguments) {
  Sizes sizes;
  auto all = std::tie(arguments...);
  detail::for_each_leaf(all, [&]<class Leaf>(Leaf& leaf) {
    if constexpr (detail::Ranked<Leaf>) {
      const auto shape = leaf.shape();
      if (!shape.empty()) sizes.arrays.emplace_back(shape.begin(), shape.end());
    } else if constexpr (requires { std::ranges::size(leaf); }) {
      if (Element<std::remove_cv_t<Leaf>>) sizes.maybe_elements.push_back(sizes.arrays.size());
      sizes.arrays.push_back({static_cast<Index>(std::ranges::size(leaf))});
    } else if constexpr (detail::Traversable<Leaf>) {
      Index& count = sizes.arrays.emplace_back(1, 0).front();
      detail::traverse(leaf, [&](auto&& /*element*/) { ++count; });
    }
  });
  return sizes;
}

}  // namespace kiln
