// Lesson 5: loops that run while tracing, and loops that run in the kernel.
#include <cassert>
#include <iostream>
#include <vector>

#include <kiln/kiln.hpp>

using kiln::Code, kiln::Index, kiln::Vector;

// C++ control flow runs once, while the function is traced, so it writes code for you. The kernel gets a straight line
// of arithmetic with the coefficients as constants.
auto polynomial(const std::vector<int>& coefficients) {
  return [=](Code<int> x) {
    Code<int> value = 0;
    for (const int coefficient : coefficients) value = value * x + coefficient;
    return value;
  };
}

// A loop that depends on data has a state, a test and a step. Inside `map`, each element takes its own time.
Code<int> collatz_steps(Code<int> start) {
  const auto [last, steps] = kiln::while_loop(
      std::pair(start, 0), [](Code<int> n, Code<int> /*count*/) { return n > 1; },
      [](Code<int> n, Code<int> count) { return std::pair(select(n % 2 == 0, n / 2, 3 * n + 1), count + 1); });
  return steps;
}

// Outside an element function the state may be an array, and its size may change.
Code<Vector<int>> pascal_row(Code<int> row) {
  const auto zero = kiln::fill(1, 0);
  return kiln::for_loop(row, kiln::fill(1, 1), [&](Code<Index> /*i*/, Code<Vector<int>> above) {
    return concat(zero, above) + concat(above, zero);
  });
}

int main() {
  const auto both = [](Code<Vector<int>> xs) {
    return std::pair(map(xs, polynomial({2, 0, 1})), map(xs, collatz_steps));
  };
  const auto [values, steps] = kiln::run(both, std::vector{1, 6, 27});
  assert(values == Vector<int>({3}, {3, 73, 1459}));
  assert(steps == Vector<int>({3}, {0, 8, 111}));

  const Vector<int> row = kiln::run(pascal_row, 4);
  std::cout << row << '\n';
  assert(row == Vector<int>({5}, {1, 4, 6, 4, 1}));
}
