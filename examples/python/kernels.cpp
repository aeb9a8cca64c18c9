// The kernels of the Python package `signals`.
#include <kiln/generator.hpp>

using kiln::Code, kiln::Index, kiln::Matrix, kiln::Vector;

constexpr auto row_norms = [](Code<Matrix<double>> m) { return kiln::sqrt(kiln::sum(m * m, 1)); };

/// The readings above a threshold, and the largest of all.
constexpr auto peaks = [](Code<Vector<float>> readings, Code<float> threshold) {
  return std::pair(kiln::filter(readings, [&](Code<float> x) { return x > threshold; }), kiln::maximum(readings));
};

constexpr auto pick = [](Code<Vector<float>> xs, Code<Vector<Index>> places) { return kiln::gather(xs, places); };

constexpr auto kernels = kiln::manifest("signals", kiln::entry("row_norms", row_norms), kiln::entry("peaks", peaks),
                                        kiln::entry("pick", pick));
KILN_GENERATOR(kernels)
