// The programs of examples/npbench, against their NumPy versions. npbench_cases.py has the inputs.
#include <map>

#include "examples/npbench/dense.hpp"
#include "examples/npbench/learning.hpp"
#include "examples/npbench/simulations.hpp"
#include "examples/npbench/solvers.hpp"
#include "examples/npbench/stencils.hpp"
#include "examples/npbench/sweeps.hpp"
#include "tests/numpy/cases.hpp"
#include "tests/support/targets.hpp"

namespace kiln::test::oracle {
namespace {

/// Calls a staged function on untyped values, each of which is one of its parameters.
template <class F, class... Parameters>
trace::Staged call_typed(const F& f, detail::Types<Parameters...> /*types*/, const trace::List& arguments) {
  return detail::with_positions<sizeof...(Parameters)>(
      [&]<class... I>(I...) { return lift(f(Code<Parameters>(arguments.at(I::value))...)).staged(); });
}

template <const auto& F>
trace::Staged call_example(const trace::List& arguments) {
  return call_typed(F, detail::ParameterTypes<decltype(F)>{}, arguments);
}

trace::Staged call_npbench(const Case& call, const trace::List& arguments) {
  // clang-format off
#define KILN_PROGRAM(name) {#name, call_example<npbench::name>}
  static const std::map<std::string, trace::Staged (*)(const trace::List&)> programs = {
      KILN_PROGRAM(adi), KILN_PROGRAM(atax), KILN_PROGRAM(cavity_flow), KILN_PROGRAM(cholesky), KILN_PROGRAM(compute),
      KILN_PROGRAM(conv2d), KILN_PROGRAM(covariance), KILN_PROGRAM(deriche), KILN_PROGRAM(durbin), KILN_PROGRAM(fdtd_2d),
      KILN_PROGRAM(floyd_warshall), KILN_PROGRAM(gemver), KILN_PROGRAM(go_fast), KILN_PROGRAM(hdiff),
      KILN_PROGRAM(heat_3d), KILN_PROGRAM(jacobi_2d), KILN_PROGRAM(lu), KILN_PROGRAM(mandelbrot1), KILN_PROGRAM(mlp),
      KILN_PROGRAM(nbody), KILN_PROGRAM(seidel_2d), KILN_PROGRAM(softmax), KILN_PROGRAM(trisolv), KILN_PROGRAM(vadv)};
#undef KILN_PROGRAM
  // clang-format on
  return programs.at(call.function)(arguments);
}

BOOST_AUTO_TEST_SUITE(npbench_programs)

BOOST_AUTO_TEST_CASE(on_the_interpreter) { check_on_interpreter(read_cases("npbench_cases.jsonl"), call_npbench); }

BOOST_AUTO_TEST_CASE(on_the_cpu) {
  check_compiled(read_cases("npbench_cases.jsonl"), call_npbench, {.target = Target::cpu, .per_program = 6});
}

BOOST_AUTO_TEST_CASE(on_cuda) {
  check_compiled(read_cases("npbench_cases.jsonl"), call_npbench,
                 {.target = Target::cuda, .specialised = true, .per_program = 6});
}

BOOST_AUTO_TEST_CASE(in_the_other_modes, *needs_large_run()) {
  const std::vector<Case> cases = read_cases("npbench_cases.jsonl");
  check_compiled(cases, call_npbench, {.target = Target::cpu, .specialised = true, .per_program = 1});
  check_compiled(cases, call_npbench, {.target = Target::cuda, .per_program = 1});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test::oracle
