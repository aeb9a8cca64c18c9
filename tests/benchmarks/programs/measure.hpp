// Times one program, both specialised and compiled for all sizes.
#pragma once

#include <cstddef>
#include <vector>

#include "tests/benchmarks/programs/arrays.hpp"
#include "tests/benchmarks/programs/programs.hpp"

namespace kiln::bench {

/// What is to be measured. `Case` in catalogue.py explains the members.
struct Request {
  Programs::Traced program;
  std::vector<ArgumentRecipe> arguments;
  bool in_place = false;
  double tolerance = 0;
  double outliers = 0;
};

/// Some numbers of a result, by which a peer can check its own.
struct SampledResult {
  std::vector<Index> shape;
  std::vector<Index> positions;
  std::vector<double> values;
  double allowed_error = 0;
};

struct Measurement {
  double seconds = 0;
  double all_sizes_seconds = 0;
  double compile_seconds = 0;  ///< Of `specialise`.
  std::size_t kernels = 0;
  std::vector<SampledResult> results;
};

/// Gives each of the two kernels about `budget` seconds. Throws a `std::runtime_error` if their results differ.
Measurement measure(const Request& request, Target target, double budget);

}  // namespace kiln::bench
