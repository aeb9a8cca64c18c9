// What a scheduler spends on many jobs that partly overlap. Allocations stand for cost, since times do not repeat.
#include <kiln/scheduler.hpp>

#include "tests/runtime/fixtures.hpp"
#include "tests/runtime/programs.hpp"
#include "tests/trust/host.hpp"

namespace kiln::test {
namespace {

enum class Reading : std::uint8_t { own_tile, whole, window };

/// Each of `count` jobs writes one element, as many more each add up some elements, and then all are overwritten again.
/// Gives the allocations of submitting them.
std::size_t allocations(Reading reading, std::size_t count) {
  const auto add_up = compile(total, {Target::cpu});
  const std::vector ones = {1, 1};
  std::vector<int> tiles(count);
  std::vector<int> sums(count);
  std::vector<int> expected(count);
  Scheduler scheduler;
  const std::size_t before = host::allocation_count();
  for (int& tile : tiles) scheduler.submit(add_up, in(ones), out(tile));
  for (std::size_t k = 0; k < count; ++k) {
    std::span<const int> part = tiles;
    if (reading == Reading::own_tile) part = part.subspan(k, 1);
    if (reading == Reading::window) part = part.subspan(k / 2, count / 2);
    scheduler.submit(add_up, in(part), out(sums[k]));
    expected[k] = 2 * static_cast<int>(part.size());
  }
  for (int& tile : tiles) scheduler.submit(add_up, in(std::span(ones).first(1)), out(tile));
  const std::size_t made = host::allocation_count() - before;
  scheduler.wait();
  BOOST_TEST(sums == expected);
  BOOST_TEST(tiles == std::vector(count, 1));
  return made;
}

BOOST_AUTO_TEST_SUITE(growth)

BOOST_AUTO_TEST_CASE(overlapping_jobs_cost_about_what_disjoint_ones_do) {
  constexpr std::size_t count = 2000;
  const std::size_t disjoint = allocations(Reading::own_tile, count);
  BOOST_TEST(allocations(Reading::whole, count) <= 2 * disjoint);
  BOOST_TEST(allocations(Reading::window, count) <= 3 * disjoint);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
