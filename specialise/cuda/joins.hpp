// Finds loads or stores that are neighbours in memory, and can be one wider access.
#pragma once

#include <span>
#include <vector>

#include "specialise/plan/kernel.hpp"

namespace kiln::cuda {

/// One access of 4, 8 or 16 bytes. It is aligned if its buffer is, and if its conditions hold.
struct Join {
  struct Member {
    ir::Value access = {};
    Index at = 0;  ///< Its first byte within the whole.
  };

  std::size_t buffer = 0;
  Index bytes = 0;
  std::vector<Member> members;  ///< In the order of their addresses.
  ir::Values conditions;        ///< On the host: that a row's length is a multiple of 4, say.
};

/// `nodes` are all computed together. Stores fill their join. Loads may leave gaps, but only between two of them.
std::vector<Join> find_joins(plan::Kernel& kernel, std::span<const ir::Value> nodes);

/// The buffer and the offset of a `Load` or a `Store`.
std::size_t buffer_of(const ir::Node& access);
ir::Value offset_of(const ir::Node& access);

Index bytes_of(const ir::Graph& graph, ir::Value value);

}  // namespace kiln::cuda
