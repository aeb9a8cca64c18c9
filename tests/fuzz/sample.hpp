// One random program with its arguments, and how it is to be compiled.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <kiln/detail/erased.hpp>

#include "staging/passes/pipeline.hpp"
#include "tests/fuzz/recipe.hpp"

namespace kiln::fuzz {

/// An argument or a result, in the host's memory.
struct Data {
  ir::Port port;
  std::array<Index, max_rank> extents = {};
  detail::HostMemory memory = {};
  std::size_t start = 0;  ///< Where the elements begin, so that some arrays are not aligned for wide loads.
};

struct Sample {
  std::shared_ptr<const ir::Program> program;  ///< Null if tracing already found shapes that disagree.
  std::vector<Data> arguments;
  passes::Sizes sizes;
  bool may_fail = false;  ///< If not, every read, division and shape is guarded, and any error is a failure.
  bool checks = true;
};

/// The recipe that a seed stands for is written by the first `make_sample`, from `random`.
Sample make_sample(Recipe& recipe, std::mt19937_64* random = nullptr);

/// A program that repeats one random step, each time on the array that the step before gave.
Sample make_chain(Recipe& recipe, std::mt19937_64& random, Index steps);

/// What the programs of one batch share, since they are compiled together.
struct Build {
  Schedule schedule;
  bool optimised = false;  ///< Whether the host compiler keeps its usual flags, which is slow.
  std::string summary;
};

/// Mostly with thresholds so low that small arrays lie on both sides of them.
Build make_build(std::uint64_t batch);

/// The arguments, the sizes and the program.
std::string describe(const Sample& sample);

}  // namespace kiln::fuzz
