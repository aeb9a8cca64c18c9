// What `report()` and profiles say about a plan.
#include <boost/test/unit_test.hpp>
#include <sstream>

#include "tests/planning/planned.hpp"

namespace kiln::test {
namespace {

template <class F>
void expect_lines(const passes::Sizes& sizes, F f) {
  for (const runtime::Plan& plan : plans_for(*reify(f).ir(), sizes)) {
    for (const std::string& sentence : plan.stored)
      BOOST_TEST(sentence.find("report_test.cpp:") != std::string::npos, sentence);
    for (const runtime::Entry& entry : plan.entries)
      BOOST_TEST(entry.origin.find("report_test.cpp:") != std::string::npos,
                 entry.symbol << " is from " << entry.origin);
  }
}

template <class Signature>
std::string printed_report(const Kernel<Signature>& kernel) {
  std::ostringstream text;
  text << kernel.report();
  return text.str();
}

BOOST_AUTO_TEST_SUITE(reports)

BOOST_AUTO_TEST_CASE(every_kernel_and_stored_array_has_a_line) {
  const passes::Sizes one = {{1000}};
  expect_lines(one, [](Floats xs) { return xs; });
  expect_lines(one, [](Floats xs) { return xs[3] * 2; });
  expect_lines(one, [](Code<Vector<bool>> flags) { return !flags; });
  expect_lines(one, [](Floats xs) { return for_loop(3, xs, [](Code<Index>, Floats ys) { return reverse(ys); }); });
  expect_lines(one, [](Floats xs) { return cond(xs[0] > 0, [&] { return xs; }, [&] { return -xs; }) * 2; });
  expect_lines(one, [](Floats xs) { return std::pair{sort(xs), get<0>(unzip(zip(xs, xs)))}; });
  expect_lines({{30, 30}}, [](Table m) { return matmul(m + 1, transpose(m)); });
}

BOOST_AUTO_TEST_CASE(scratch_that_depends_on_the_sizes_is_not_shown_as_zero) {
  const auto f = [](Floats xs) { return reverse(inclusive_scan(xs, std::plus{})); };
  const Options cpu = {.target = Target::cpu};
  BOOST_TEST(compile(f, cpu).report().scratch_varies);
  BOOST_TEST(printed_report(compile(f, cpu)).find("depends on the sizes") != std::string::npos);
  const auto fixed = specialise(f, {{1000}}, cpu);
  BOOST_TEST(!fixed.report().scratch_varies);
  BOOST_TEST(fixed.report().scratch_bytes >= 1000 * sizeof(float));
}

BOOST_AUTO_TEST_CASE(each_kernel_has_its_shape) {
  const auto program = reify([](Floats xs) { return xs / sum(xs); });
  for (const runtime::Plan& plan : plans_for(*program.ir(), {{100'000}})) BOOST_TEST(plan.shapes.size() == 2U);
  const Options small_blocks = {.target = Target::cuda, .schedule = {.cuda = {.threads = 64}}};
  const std::string map = jit::plan_for(*program.ir(), {{100'000}}, small_blocks).plan.shapes.back();
  BOOST_TEST(map.find(" is flat: ") != std::string::npos, map);
  BOOST_TEST(map.find(" blocks of 64 threads") != std::string::npos, map);

  const auto kernel = specialise(program, {{100'000}}, {.target = Target::cpu});
  BOOST_TEST_REQUIRE(kernel.report().shapes.size() == 2U);
  BOOST_TEST(kernel.report().shapes.front().find(" is fold: ") != std::string::npos);
  for (const std::string& shape : kernel.report().shapes)
    BOOST_TEST(printed_report(kernel).find(shape) != std::string::npos);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
