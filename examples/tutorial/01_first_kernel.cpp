// Lesson 1: a staged function, and three ways to call it.
#include <cassert>
#include <iostream>
#include <vector>

#include <kiln/kiln.hpp>

using kiln::Code, kiln::Vector;

// A Code<T> stands for a T that will be computed later. This function does no arithmetic: kiln calls it once, and
// records what it does to its parameters.
Code<float> dot(Code<Vector<float>> xs, Code<Vector<float>> ys) { return kiln::sum(xs * ys); }

int main() {
  const std::vector<float> a = {1, 2, 3};
  const std::vector<float> b = {4, 5, 6};

  // The record is a Program, which you can print.
  std::cout << kiln::reify(dot) << '\n';

  // The interpreter is slow, but it needs no compiler, and it defines the right answer.
  assert(kiln::evaluate(dot, a, b) == 32);

  // This generates code for the GPU if there is one, else for the CPU's threads and SIMD, and calls it.
  assert(kiln::run(dot, a, b) == 32);

  // To call it many times, keep the Kernel. The next run of this program finds its machine code on disk.
  const auto kernel = kiln::compile(dot);
  assert(kernel(a, a) == 14);
  std::cout << "On " << kernel.target() << ", a · b = " << kernel(a, b) << '\n';
}
