// What long runs and large programs cost.
#include <fmt/format.h>

#include "specialise/jit/planning.hpp"
#include "tests/simt/emulator.hpp"
#include "tests/trust/host.hpp"
#include "tests/trust/typical.hpp"

namespace kiln::test {
namespace {

/// Calls `work` for each number from 0 up to `total`. After `warm` of them, the process may hold no more.
void require_flat(int warm, int total, const std::function<void(int)>& work) {
  constexpr std::ptrdiff_t noise_bytes = 16 << 10;
  for (int k = 0; k < warm; ++k) work(k);
  const host::Holdings before = host::holdings();
  const simt::Resources gpu_before = simt::resources();
  const std::ptrdiff_t heap_before = host::heap_bytes();
  for (int k = warm; k < total; ++k) work(k);
  const host::Holdings after = host::holdings();
  BOOST_TEST(after.object_bytes - before.object_bytes <= noise_bytes);
  BOOST_TEST(host::heap_bytes() - heap_before <= 8 * noise_bytes);
  BOOST_TEST(after.files == before.files);
  BOOST_TEST(after.libraries <= before.libraries);
  BOOST_TEST((simt::resources() == gpu_before));
}

Code<int> nested(int depth, const Code<int>& x) {
  if (depth == 0) return x;
  return cond(x > depth, [&] { return nested(depth - 1, x) + 1; }, [&] { return x; });
}

/// A chain of so many operations on each element.
auto chain(std::size_t operations) {
  return [operations](Ints xs) {
    return map(xs, [&](Code<int> x) {
      for (std::size_t k = 0; k < operations / 2; ++k) x = (x ^ static_cast<int>(k % 100)) * x;
      return x;
    });
  };
}

}  // namespace

BOOST_AUTO_TEST_SUITE(growth)

BOOST_AUTO_TEST_CASE(memory_is_flat_over_many_calls) {
  for_each(all_targets, [](const Options& options) {
    const auto kernel = compile(look_up, options);
    const auto table = to_device(counting<int>(9), options.target);
    int wrong = 0;
    require_flat(200, 100'000, [&](int k) {
      // Lengths vary, and every tenth call faults.
      const std::vector<int> indices(k % 7 + 1, k % 10);
      try {
        wrong += to_host(kernel(table, indices))[0] == k % 10 ? 0 : 1;
      } catch (const EvaluationError&) {
        wrong += k % 10 == 9 ? 0 : 1;
      }
    });
    BOOST_TEST(wrong == 0);
  });
}

// All kernels differ in a constant array. In a large run their code differs too, so that each is compiled.
BOOST_AUTO_TEST_CASE(memory_is_flat_over_many_different_kernels) {
  for_each(compiled_targets, [](const Options& options) {
    int wrong = 0;
    require_flat(260, 1260, [&](int k) {
      const int factor = is_large_run() ? 1000 + k : 1000;
      const Vector<int> offsets({100}, counting<int>(100, k));
      const auto kernel = compile([&](Code<Index> i) { return use(offsets)[i] * factor; }, options);
      wrong += kernel(3) == (k + 3) * factor ? 0 : 1;
    });
    BOOST_TEST(wrong == 0);
    forget_everything();
  });
}

// Allocations stand for cost, since they repeat exactly. The benchmarks have the times.
BOOST_AUTO_TEST_CASE(ten_times_the_program_takes_about_ten_times_the_allocations) {
  for_each(compiled_targets, [](const Options& options) {
    const auto cost = [&](std::size_t operations) {
      const std::size_t before = host::allocation_count();
      jit::plan_for(*reify(chain(operations)).ir(), {{dynamic}}, options);
      return host::allocation_count() - before;
    };
    const std::size_t operations = is_large_run() ? 10'000 : 300;
    BOOST_TEST(cost(10 * operations) <= 12 * cost(operations));
  });
}

BOOST_AUTO_TEST_CASE(more_rows_than_a_grid_has_along_y) {
  constexpr int rows = 600'000;
  const Matrix<int> ones({rows, 2}, std::vector<int>(2 * std::size_t{rows}, 1));
  const auto row_sums = [](Code<Matrix<int>> xs) { return sum(xs, 1); };
  for_each(compiled_targets, [&](const Options& options) {
    BOOST_TEST(std::ranges::count(compile(row_sums, options)(ones), 2) == rows);
    BOOST_TEST(std::ranges::count(specialise(row_sums, {{rows, 2}}, options)(ones), 2) == rows);
  });
}

BOOST_AUTO_TEST_CASE(more_constant_arrays_than_a_launch_has_parameters) {
  for (const int count : {600, 5000}) {
    const auto added = [count] {
      Ints all = use(vector_of({0, 0, 1}));
      for (int k = 1; k < count; ++k) all = all + use(vector_of({k, -k, 1}));
      return all;
    };
    const int expected = count * (count - 1) / 2;
    for_each(all_targets, [&](const Options& options) {
      // The real NVRTC takes minutes over thousands of loads in one expression.
      if (count > 600 && options.target == Target::cuda && !gpu_is_emulated()) return;
      BOOST_TEST(compile(added, options)() == vector_of({expected, -expected, count}));
    });
  }
}

BOOST_AUTO_TEST_CASE(a_scan_of_tuples_of_sixteen_doubles) {
  using Quarter = std::tuple<double, double, double, double>;
  using Wide = decltype(std::tuple_cat(Quarter(), Quarter(), Quarter(), Quarter()));
  const auto of_fields = [](auto field) {
    return detail::with_positions<16>([&](auto... k) { return std::tuple(field(k)...); });
  };
  const auto add = [&](Code<Wide> a, Code<Wide> b) {
    return of_fields([&](auto k) { return get<k.value>(a) + get<k.value>(b); });
  };
  const auto times = [&](int factor) {
    return of_fields([&](auto k) { return static_cast<double>(factor * (k + 1)); });
  };
  const std::vector<Wide> xs(3000, times(1));
  std::vector<Wide> expected(xs.size());
  for (int i = 0; i < std::ssize(xs); ++i) expected[i] = times(i + 1);
  for_each(all_targets, [&](const Options& options) {
    const auto kernel = compile([&](Code<Vector<Wide>> ys) { return inclusive_scan(ys, add); }, options);
    BOOST_TEST(std::ranges::equal(kernel(xs), expected));
  });
}

BOOST_AUTO_TEST_CASE(the_deepest_program_compiles_and_runaway_recursion_is_refused) {
  constexpr int deepest = trace::max_nesting - 1;
  for_each(compiled_targets, [&](const Options& options) {
    const auto at_depth = [&](int depth) {
      return compile([=](Ints xs) { return map(xs, [=](Code<int> x) { return nested(depth, x); }); }, options);
    };
    BOOST_TEST(at_depth(deepest)(std::array{1000, 5}) == vector_of({1000 + deepest, 5}));
    BOOST_CHECK_EXCEPTION(at_depth(1'000'000'000), StagingError, says({"limit of 128", "growth_test.cpp"}));
  });
}

BOOST_AUTO_TEST_CASE(an_array_past_the_largest_size_is_refused_before_any_work) {
  constexpr Index half = Index{1} << 28;
  const auto grid = [](Code<Index> m, Code<Index> n) { return fill(shape(m, n), 1); };
  for_each(all_targets, [&](const Options& options) {
    const auto kernel = compile(grid, options);
    BOOST_CHECK_EXCEPTION(kernel(half, half + 1), ShapeError, says({"268435456, 268435457", "growth_test.cpp"}));
    BOOST_CHECK_EXCEPTION(kernel(half, half), DeviceError, says({"out of memory"}));
    BOOST_CHECK_EXCEPTION(specialise(total, {half * half + 1}, options), ShapeError, says({"overflows"}));
    BOOST_TEST(kernel(1, 2) == Matrix<int>({1, 2}, {1, 1}));
  });
}

BOOST_AUTO_TEST_CASE(a_trace_that_never_ends_is_refused, *needs_large_run()) {
  const auto endless = chain(std::numeric_limits<std::size_t>::max());
  BOOST_CHECK_EXCEPTION(reify(endless), StagingError, says({"limit of 4194304 operations", "staged loop"}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace kiln::test
