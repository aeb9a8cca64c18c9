// Lesson 9: NumPy's functions, ranges and masks, and updates in a loop.
#include <cassert>
#include <iostream>
#include <vector>

#include <kiln/numpy.hpp>

using kiln::Code, kiln::Index, kiln::Matrix, kiln::Vector;
using namespace kiln::slices;
namespace np = kiln::np;

// Each row has one pupil's marks. `kiln::np` has NumPy's names, and shapes broadcast as they do there. A keyword
// argument becomes a named value, such as `np::keepdims`.
auto grade(Code<Matrix<float>> marks) {
  const auto scores = (marks - np::mean(marks, 0)) / np::std(marks, 0);
  const auto [best, pupils] = np::top_k(np::sum(scores, -1), 2);
  return std::pair(pupils, np::median(marks[marks > 0]));
}

// `range(a, b)` is NumPy's `a:b`. An update through `at` gives the variable a new value, and leaves any copies alone.
Code<Vector<float>> smooth(Code<Vector<float>> xs) {
  xs.at(range(1, -1)) = (xs(range(-2)) + xs(range(2, end))) / 2;
  return xs;
}

// `for_in` is Python's `for`, and names the variables that its body assigns to. Nothing else needs the old `ways`, so
// each update happens in place.
Code<Index> ways_to_pay(Code<Vector<Index>> coins, Code<Index> amount) {
  auto ways = np::zeros<Index>(amount + 1);
  ways.at(0) = 1;
  for_in(coins.size(), ways, [&](Code<Index> k) {
    for_in(range(coins[k], amount + 1), ways, [&](Code<Index> total) { ways.at(total) += ways[total - coins[k]]; });
  });
  return ways(end - 1);
}

int main() {
  const auto [pupils, median] = kiln::run(grade, Matrix<float>({4, 2}, {50, 6, 90, 7, 0, 2, 70, 9}));
  std::cout << pupils << ' ' << median << '\n';
  assert(pupils == Vector<Index>({2}, {3, 1}));
  assert(median == 9);

  assert(kiln::run(smooth, std::vector<float>{0, 9, 4, 1}) == Vector<float>({4}, {0, 2, 5, 1}));
  assert(kiln::run(ways_to_pay, std::vector<Index>{1, 5, 10, 25, 50}, Index{100}) == 292);
}
