// A workload with its arguments, results and kernel, and without its types.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include <kiln/detail/vocabulary.hpp>
#include <kiln/kernel.hpp>

#include "tests/benchmarks/inputs.hpp"
#include "tests/benchmarks/platform.hpp"
#include "tests/benchmarks/suite.hpp"

namespace kiln::bench {

/// An operand whose elements are made of 32-bit words of one type.
struct Data {
  Operand operand;
  ir::ScalarType type = ir::ScalarType::f32;
  std::size_t words = 1;  ///< In each element.
  bool on_host = false;

  [[nodiscard]] std::size_t bytes() const { return static_cast<std::size_t>(operand.size()) * words * 4; }
};

struct Trial {
  std::vector<Data> inputs;
  std::vector<Data> outputs;
  Report report;
  std::function<void()> run;  ///< Writes the outputs again. It owns all the memory.
};

/// The state from which each trial draws a seed for each array argument, in their order.
inline Random seeds() { return Random(1); }

struct Case {
  Workload workload;
  std::vector<Recipe> recipes;  ///< For each array argument.
  /// Compiles for the arguments' sizes, or else for all.
  std::function<Trial(const Options& options, bool specialised)> prepare;
};

std::vector<Case> cases(const Scale& scale);

}  // namespace kiln::bench
