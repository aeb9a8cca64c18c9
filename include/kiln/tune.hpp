// Finding the fastest knobs for a function by timing it, and keeping them in a file. See docs/tuning.md.
#pragma once

#include <chrono>
#include <concepts>
#include <functional>
#include <iostream>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>

#include <kiln/run.hpp>

namespace kiln {

/// What came of trying one value of one knob.
struct TuneTrial {
  std::string kernel;  ///< As the report names it. Empty for a knob that is set for the whole plan.
  std::string knob;
  Index value = 0;
  double speed = 0;          ///< Of the whole call, over that of the best schedule until then: above 1 is faster.
  bool kept = false;         ///< Whether that gain held when it was timed again.
  std::string failure = {};  ///< If it was not timed: the error that it gave, or how its results differed.
};

struct TuneOptions {
  /// As for `specialise`. The search starts from `options.schedule`, whatever a tuning file says.
  Options options = {};
  /// The sizes to compile for, where they are not to be the arguments' own. They may be `dynamic`.
  std::optional<Sizes> sizes = {};
  /// No candidate is started that would be expected to end later than this.
  std::chrono::duration<double> budget = std::chrono::seconds(20);
  /// How long a candidate is timed at first. One that seems to win is timed again, for longer.
  std::chrono::duration<double> per_candidate = std::chrono::milliseconds(50);
  /// How far a candidate's floating results may lie from the default's, in units of their type's epsilon, and relative
  /// to their size. With 0 they must have the same bits.
  double tolerance = 256;
  /// Where the progress line goes. Null for none.
  std::ostream* progress = &std::cerr;
  std::function<void(const TuneTrial&)> on_trial = {};
};

namespace detail {

/// `results` are a call's empty results on the host, which are filled in.
ErasedKernel tune(std::shared_ptr<const ir::Program> program, const Sizes& sizes, const TuneOptions& options,
                  std::span<const Operand> arguments, std::span<const Operand> results);

void save_tuning(const std::string& path, const ErasedKernel& kernel);

}  // namespace detail

/// Like `specialise` for the sizes of these arguments, but it first times other values of each kernel's knobs on them.
/// It keeps a value only if the results agree with the default's and the call is faster. The arguments are only read.
template <class F, class... Arguments>
auto tune(const TuneOptions& options, F&& f, Arguments&&... arguments) {
  using Tuned = detail::KernelOf<F>;
  return [&]<class R, class... Parameters>(std::type_identity<R(Parameters...)>) {
    constexpr bool counts_agree = sizeof...(Arguments) == sizeof...(Parameters);
    static_assert(counts_agree, "kiln: wrong number of arguments; pass one for each parameter of the function");
    if constexpr (counts_agree) {
      const std::tuple<decltype(detail::prepare_argument<Parameters>(arguments))...> prepared(
          detail::prepare_argument<Parameters>(arguments)...);
      const auto operands = detail::bind(prepared);
      Sizes sizes;
      for (const detail::Operand& operand : operands) {
        if (operand.rank > 0) sizes.arrays.emplace_back(operand.shape().begin(), operand.shape().end());
      }
      R results{};
      return Tuned(detail::tune(detail::trace_timed(f, {}), options.sizes.value_or(sizes), options, operands,
                                detail::bind<true>(results)));
    }
  }(std::type_identity<typename Tuned::signature>{});
}

template <class F, class... Arguments>
  requires(!std::same_as<std::remove_cvref_t<F>, TuneOptions>)
auto tune(F&& f, Arguments&&... arguments) {
  static_assert(!std::same_as<std::remove_cvref_t<F>, Options>, "kiln: write tune({.options = options}, f, arguments)");
  return kiln::tune(TuneOptions{}, f, arguments...);
}

/// Adds the choices of a kernel from `tune` to a file, for `Options::tuning` and the generator's `--tuning`. They
/// replace any for the same function, sizes and device. All else in the file stays, whatever goes wrong.
template <class Signature>
void save_tuning(const std::string& path, const Kernel<Signature>& kernel) {
  detail::save_tuning(path, kernel.erased());
}

}  // namespace kiln
