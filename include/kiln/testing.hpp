// Assertions for Boost.Test. One line checks a staged function on every target that the machine has:
//
//   BOOST_TEST(kiln::testing::matches_interpreter(blur, image));
#pragma once

#include <boost/test/tools/assertion_result.hpp>
#include <cmath>
#include <string>
#include <vector>

#include <kiln/detail/difference.hpp>
#include <kiln/detail/trace_derivatives.hpp>
#include <kiln/run.hpp>

namespace kiln::testing {

/// Two floating values agree within this share of the expected one, or of 1 if that is larger. Two NaNs agree. Other
/// scalars, and all at a tolerance of 0, must have the same bits.
struct Tolerance {
  double value = 1e-5;
};

/// The compiled targets that this machine can run: `cpu`, and `cuda` if there is a GPU.
inline std::vector<Target> available_targets() {
  if (detail::has_gpu()) return {Target::cpu, Target::cuda};
  return {Target::cpu};
}

/// Compares elements, host arrays, or tuples or structs of these. A failure names the first shape or element that
/// differs.
template <detail::Stageable T>
boost::test_tools::assertion_result agrees(const T& actual, const T& expected, double tolerance = 0) {
  const std::string found = detail::difference(actual, expected, tolerance);
  boost::test_tools::assertion_result result(found.empty());
  result.message() << found;
  return result;
}

/// Compiles `f` for each available target, both for these sizes and for all, and compares each call with `evaluate`.
template <class F, class... Arguments>
boost::test_tools::assertion_result matches_interpreter(Tolerance tolerance, F&& f, Arguments&&... arguments) {
  const auto program = kiln::reify(f, {});
  const auto expected = kiln::to_host(kiln::evaluate(program, arguments...));
  for (const Target target : available_targets()) {
    for (const bool specialised : {true, false}) {
      const Options options = {.target = target};
      const auto kernel = specialised ? kiln::specialise(program, kiln::sizes_of(arguments...), options, {})
                                      : kiln::compile(program, options, {});
      const std::string found = detail::difference(kiln::to_host(kernel(arguments...)), expected, tolerance.value);
      if (found.empty()) continue;
      boost::test_tools::assertion_result failure(false);
      failure.message() << "on " << target << (specialised ? ", for these sizes: " : ", for all sizes: ") << found;
      return failure;
    }
  }
  return true;
}

template <class F, class... Arguments>
  requires(!std::is_same_v<std::remove_cvref_t<F>, Tolerance>)
boost::test_tools::assertion_result matches_interpreter(F&& f, Arguments&&... arguments) {
  return testing::matches_interpreter(Tolerance{}, f, arguments...);
}

/// Compares both modes of differentiation with central differences, in the interpreter. Each array or element among the
/// arguments is moved in a few random directions, by about 10⁻⁵ of its size in `double` and 10⁻² in `float`. So `f`
/// must be smooth that far around them. The tolerance is a share of the size of the derivatives.
template <class F, class... Arguments>
boost::test_tools::assertion_result matches_finite_differences(Tolerance tolerance, F&& f, Arguments&&... arguments) {
  const auto program = kiln::reify(f, {});
  return [&]<class R, class... Ps>(const Program<R(Ps...)>& /*typed*/) {
    constexpr std::size_t directions = 2;
    boost::test_tools::assertion_result result(true);
    for (std::size_t trial = 0; result && trial < directions * (0 + ... + detail::port_count<Ps>()); ++trial) {
      const Program<std::array<double, 5>(Ps...)> check(
          trace::derivatives::three_slopes(*program.ir(), trial / directions, trial));
      const auto [difference, forward, reverse, size, noise] = kiln::to_host(kiln::evaluate(check, arguments...));
      const double allowed = (tolerance.value * size) + noise;
      result = std::isfinite(allowed) && std::abs(forward - difference) <= allowed &&
               std::abs(reverse - difference) <= allowed;
      if (result) continue;
      result.message() << "as array or element " << trial / directions << " of the arguments moves, the slope is "
                       << difference << " by differences, " << forward << " by jvp and " << reverse << " by vjp";
    }
    return result;
  }(program);
}

template <class F, class... Arguments>
  requires(!std::is_same_v<std::remove_cvref_t<F>, Tolerance>)
boost::test_tools::assertion_result matches_finite_differences(F&& f, Arguments&&... arguments) {
  return testing::matches_finite_differences(Tolerance{}, f, arguments...);
}

}  // namespace kiln::testing
