// What can be known of the benchmarks' speed without a GPU: the compiler's output, and the bytes that kernels move.
#include "tests/benchmarks/workloads.hpp"

#include <map>
#include <set>
#include <vector>

#include "tests/cuda/costs.hpp"

namespace kiln::test {
namespace {

/// The kernel shape of each workload at its full size.
const std::map<std::string_view, std::string_view> shapes = {{"saxpy", "flat"},
                                                             {"dot", "rows"},
                                                             {"black_scholes", "flat"},
                                                             {"scan", "rows"},
                                                             {"filter", "tiles"},
                                                             {"histogram", "bins"},
                                                             {"sort", "pass"},
                                                             {"spmv_even", "balanced"},
                                                             {"transpose", "transposed"},
                                                             {"column_sums", "columns"},
                                                             {"blur", "stencil"},
                                                             {"heat", "stencil"},
                                                             {"softmax", "resident"},
                                                             {"nbody", "tiled"},
                                                             {"mandelbrot", "patches"},
                                                             {"max_segment_sum", "rows"},
                                                             {"moments", "rows"},
                                                             {"kmeans_step", "bins"},
                                                             {"cg_step", "rows"}};

/// These read one word for each lane, or nothing. A tile of a segmented fold starts at any element.
const std::set<std::string_view> narrow_readers = {"spmv_even", "transpose", "column_sums", "nbody", "mandelbrot"};

/// How often each may read its arguments, the caches' hits included. All write their results once.
const std::map<std::string_view, double> most_reads = {
    {"saxpy", 1},       {"dot", 1},  {"black_scholes", 1}, {"scan", 1},    {"filter", 1},          {"transpose", 1},
    {"column_sums", 1}, {"blur", 4}, {"heat", 4},          {"softmax", 1}, {"max_segment_sum", 1}, {"moments", 1}};

template <class T>
std::size_t bytes_of(const T& value) {
  if constexpr (requires { value.data(); }) {
    return static_cast<std::size_t>(value.size()) * sizeof *value.data();
  } else if constexpr (std::is_arithmetic_v<T>) {
    return 0;
  } else {
    return std::apply([](const auto&... part) { return (bytes_of(part) + ... + 0); }, value);
  }
}

void check_traffic(std::string_view workload, std::size_t argument_bytes, std::size_t result_bytes, bool specialised) {
  constexpr std::size_t scalar_bytes = 16;
  const simt::Traffic moved = total_traffic();
  BOOST_TEST_MESSAGE(workload << " reads " << moved.bytes_read << " bytes of " << argument_bytes << ", writes "
                              << moved.bytes_written << " of " << result_bytes << ", " << moved.wide_bytes << " wide");
  // Rows of an unknown length cannot stay in registers.
  if (!most_reads.contains(workload) || (workload == "softmax" && !specialised)) return;
  BOOST_TEST(moved.bytes_read >= argument_bytes);
  BOOST_TEST(moved.bytes_read <= most_reads.at(workload) * static_cast<double>(argument_bytes));
  BOOST_TEST(moved.bytes_written <= result_bytes + scalar_bytes);
  if (!narrow_readers.contains(workload)) BOOST_TEST(moved.wide_bytes >= argument_bytes);
}

BOOST_AUTO_TEST_SUITE(workloads)

BOOST_AUTO_TEST_CASE(compile_without_spills_and_with_wide_loads, *needs_real_nvrtc()) {
  bench::for_each_workload(bench::gpu_scale, [](const bench::Workload& workload, const auto& f, const auto&... inputs) {
    if (!shapes.contains(workload.name)) return;
    BOOST_TEST_CONTEXT(workload.name) {
      const auto kernel = specialise(f, bench::sizes_of_inputs(inputs...), {.target = Target::cuda});
      BOOST_TEST(has_shape(kernel, shapes.at(workload.name)));
      BOOST_TEST(kernel.report().kernels <= workload.most_kernels);
      const Compiled compiled = compile_with_nvrtc(kernel.source(), "sm_90");
      BOOST_TEST_MESSAGE(workload.name << ":\n" << compiled.log.c_str());
      BOOST_TEST(has_no_spills(kernel.source(), compiled));
      BOOST_TEST(occurrences(compiled.ptx, "call.uni") == 0U);
      const std::size_t wide_loads =
          occurrences(compiled.ptx, "ld.global.v4") + occurrences(compiled.ptx, "ld.global.nc.v4");
      BOOST_TEST((wide_loads > 0 || narrow_readers.contains(workload.name)));
    }
  });
}

BOOST_AUTO_TEST_CASE(compile_for_all_sizes_and_older_gpus, *needs_real_nvrtc()) {
  bench::for_each_workload(
      bench::gpu_scale, [](const bench::Workload& workload, const auto& f, const auto&... /*inputs*/) {
        if (!shapes.contains(workload.name)) return;
        const std::string log = compile_with_nvrtc(compile(f, {.target = Target::cuda}).source(), "sm_75").log;
        BOOST_TEST_MESSAGE(workload.name << ":\n" << log.c_str());
        BOOST_TEST(occurrences(log, "for 'sm_75'") > 0U);
      });
}

BOOST_AUTO_TEST_CASE(agree_with_the_interpreter_and_move_few_bytes) {
  const bench::Scale scale = bench::gpu_scale.quartered(7);
  bench::for_each_workload(scale, [](const bench::Workload& workload, const auto& f, const auto&... inputs) {
    if (!shapes.contains(workload.name)) return;
    BOOST_TEST_CONTEXT(workload.name) {
      [[maybe_unused]] bench::Random random(1);
      const std::tuple<decltype(bench::make_argument(inputs, random))...> arguments{
          bench::make_argument(inputs, random)...};
      bool specialised = true;
      const auto program = reify(f);
      const auto expected =
          std::apply([&](const auto&... argument) { return evaluate(program, argument...); }, arguments);
      const Options options = {.target = Target::cuda};
      for (const auto& kernel :
           {specialise(program, bench::sizes_of_inputs(inputs...), options), compile(program, options)}) {
        if (gpu_is_emulated()) simt::take_traffic();
        const auto results = std::apply(kernel, arguments);
        if (gpu_is_emulated())
          check_traffic(workload.name, bytes_of(arguments), bytes_of(results), std::exchange(specialised, false));
        // A GPU fuses multiplies and adds, which changes where some of these loops end.
        if (gpu_is_emulated() || workload.outliers == 0) BOOST_TEST(agrees(results, expected, workload.tolerance));
      }
    }
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
