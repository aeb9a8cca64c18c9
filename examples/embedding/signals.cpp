// Two kernels for programs in other languages: see from_c.c and from_python.py.
#include <kiln/generator.hpp>

using kiln::Code, kiln::Matrix, kiln::Vector;

/// The readings above a threshold. How many there are depends on the data.
constexpr auto peaks = [](Code<Vector<float>> readings, Code<float> threshold) {
  return kiln::filter(readings, [&](Code<float> x) { return x > threshold; });
};

constexpr auto row_norms = [](Code<Matrix<double>> m) { return kiln::sqrt(kiln::sum(m * m, 1)); };

constexpr auto kernels = kiln::manifest("signals", kiln::entry("peaks", peaks), kiln::entry("row_norms", row_norms));
KILN_GENERATOR(kernels)
