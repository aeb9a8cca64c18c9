// Build-time kernels on both types, for exchange_test.cpp.
#include <kiln/generator.hpp>
#include <kiln/half.hpp>

using kiln::bfloat16, kiln::Code, kiln::float16, kiln::Matrix, kiln::Vector;

constexpr auto scale = [](Code<float16> factor, Code<Vector<float16>> xs) { return factor * xs; };
constexpr auto square = [](Code<Matrix<bfloat16>> m) { return kiln::matmul(m, m); };

KILN_GENERATOR(kiln::manifest("halves", kiln::entry("scale", scale), kiln::entry("square", square)))
