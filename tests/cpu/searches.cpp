// Loops in which what one step reads decides where the next reads.
#include <algorithm>
#include <vector>

#include "tests/cpu/shapes.hpp"

namespace kiln::cpu_tests {
namespace {

BOOST_AUTO_TEST_SUITE(searches)

BOOST_AUTO_TEST_CASE(binary_searches_go_side_by_side) {
  const auto f = for_all_sizes([](Ints table, Ints keys) {
    return map(keys, [&](Code<int> key) {
      const auto halve = [&](Code<Index> low, Code<Index> high) {
        const auto middle = (low + high) / 2;
        return select(table[middle] < key, make<std::tuple<Index, Index>>(middle + 1, high),
                      make<std::tuple<Index, Index>>(low, middle));
      };
      const auto is_open = [](Code<Index> low, Code<Index> high) { return low < high; };
      return get<0>(while_loop(std::tuple{Code<Index>(0), table.size()}, is_open, halve));
    });
  });
  BOOST_TEST(f.uses("listed"));
  for (const Index size : {0, 1, 100}) {
    auto table = random_array(0, 300, size);
    std::ranges::sort(table);
    for (const Index count : {0, 1, 25, 161}) {
      const auto keys = random_array(-5, 305, count);
      const auto found = f.kernel(table, keys);
      for (Index i = 0; i < count; ++i)
        BOOST_TEST(found[i] == std::ranges::lower_bound(table, keys[i]) - table.begin());
    }
  }
}

BOOST_AUTO_TEST_CASE(a_lane_that_has_finished_reads_no_further) {
  const auto f = for_all_sizes([](Ints next, Ints hops) {
    return generate(hops.size(), [&](Code<Index> i) {
      const auto start = cast<int>(i);
      const auto follow = [&](Code<int> at) { return next[at]; };
      return std::pair{for_loop(hops[i], start, [&](Code<Index>, Code<int> at) { return follow(at); }),
                       while_loop(start, [](Code<int> at) { return at >= 0; }, follow)};
    });
  });
  // Each list leads down to an end of its own, which is no valid place.
  std::vector<int> next(70);
  std::vector<int> hops(70);
  for (int i = 0; i < 70; ++i) {
    next[i] = i - 3;
    hops[i] = i % 2 * (i / 3 + 1);
  }
  f.check(next, hops);
  ++hops[41];
  BOOST_CHECK_THROW(f.kernel(next, hops), Error);
  --hops[41];
  next[40] = 70;
  hops.assign(70, 0);
  BOOST_CHECK_THROW(f.kernel(next, hops), Error);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::cpu_tests
