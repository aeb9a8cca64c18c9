// Lesson 6: stencils, scans, filters, sorts and histograms, on a week of prices.
#include <cassert>
#include <iostream>
#include <vector>

#include <kiln/kiln.hpp>

using kiln::Code, kiln::Index, kiln::Vector;

auto analyse(Code<Vector<int>> prices) {
  // A stencil sees a window around each element. The boundary says what lies beyond the ends.
  const auto changes = kiln::stencil<3>(prices, kiln::boundary::clamp, [](auto w) { return w(0) - w(-1); });

  // A scan folds each prefix, in parallel. Its operator must be associative, like a fold's, but may depend on order.
  const auto lowest_so_far = inclusive_scan(prices, kiln::ops::min);
  const auto best_profit = maximum(prices - lowest_so_far);

  // The data decides the size of a filter's result, and later operations take it like any other.
  const auto gains = sort(filter(changes, [](Code<int> change) { return change > 0; }));

  // `permute` sends each element to a place, and combines those that meet. This counts falls, flat days and rises.
  const auto place = [&](Code<Index> day) { return sign(changes[day]) + 1; };
  const auto days = permute(kiln::fill(3, 0), kiln::fill(prices.size(), 1), place, std::plus{});

  return std::tuple(best_profit, gains, days);
}

int main() {
  const auto [best_profit, gains, days] = kiln::run(analyse, std::vector{7, 3, 8, 8, 9, 2, 5});
  std::cout << best_profit << ' ' << gains << ' ' << days << '\n';
  assert(best_profit == 6);
  assert(gains == Vector<int>({3}, {1, 3, 5}));
  assert(days == Vector<int>({3}, {2, 2, 3}));
}
