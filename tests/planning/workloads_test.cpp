// What the benchmarks' workloads plan to, at their full sizes.
#include "tests/benchmarks/workloads.hpp"

#include <boost/test/unit_test.hpp>

#include "tests/planning/planned.hpp"

namespace kiln::test {
namespace {

void check(const bench::Workload& workload, Target target, const ir::Program& program, const passes::Sizes& sizes) {
  BOOST_TEST_CONTEXT(workload.name << " on " << target) {
    const runtime::Plan plan = plan_for(target, program, sizes);
    BOOST_TEST(plan.kernel_count <= workload.most_kernels);
    BOOST_TEST((plan.check_count > 0) == workload.data_indexes);
    if (workload.name == "dot" || workload.name == "scan" || workload.name == "softmax") {
      Index elements = 1;
      for (const Index extent : sizes[0]) elements *= extent;
      BOOST_TEST(plan.scratch_bytes < sizeof(float) * elements / 100);
    }
  }
}

void check_all(const bench::Scale& scale, Target target) {
  bench::for_each_workload(scale, [&](const bench::Workload& workload, const auto& f, const auto&... inputs) {
    check(workload, target, *reify(f).ir(), bench::sizes_of_inputs(inputs...).arrays);
  });
}

BOOST_AUTO_TEST_CASE(workloads_have_their_kernel_counts_checks_and_scratch) {
  check_all(bench::cpu_scale, Target::cpu);
  check_all(bench::gpu_scale, Target::cuda);
}

}  // namespace
}  // namespace kiln::test
