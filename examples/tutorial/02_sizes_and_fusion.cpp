// Lesson 2: sizes as constants, and seeing what has fused.
#include <cassert>
#include <iostream>
#include <vector>

#include <kiln/kiln.hpp>

using kiln::Code, kiln::Vector;

// Operators and math functions apply to whole arrays. None of these arrays is ever stored: each element goes from the
// subtraction to the sum in registers.
Code<float> distance(Code<Vector<float>> xs, Code<Vector<float>> ys) {
  const auto way = xs - ys;
  return sqrt(sum(way * way));
}

int main() {
  const std::vector<float> ones(10'000, 1);
  const std::vector<float> threes(10'000, 3);

  // With a size for each array parameter, the kernel's loops have constant bounds, and need no code for other sizes.
  const auto kernel = kiln::specialise(distance, {10'000, 10'000});
  assert(kernel(ones, threes) == 200);

  // The report counts kernels, temporary memory and checks. `kernel.source()` has the generated code.
  std::cout << kernel.report() << '\n';
  if (kernel.target() != kiln::Target::reference) assert(kernel.report().kernels == 1 && kernel.report().checks == 0);

  // Sizes that cannot work are an error before any data exists, with the line of the subtraction.
  try {
    kiln::specialise(distance, {3, 4});
    return 1;
  } catch (const kiln::ShapeError& error) {
    std::cout << error.what() << '\n';
  }
}
