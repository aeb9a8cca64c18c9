// Finds loads or stores that are neighbours in memory, and *joins* them into one wider access:
//
//   xs[4 * i], xs[4 * i + 1], xs[4 * i + 2], xs[4 * i + 3]     become one load of 16 bytes, if `xs` is aligned
#pragma once

#include <vector>

#include "specialise/kernels/kernel.hpp"

namespace kiln::cuda {

/// One access of 4, 8 or 16 bytes. It is aligned if its buffer is, and if its conditions hold.
struct Join {
  struct Member {
    Value access = {};
    Index at = 0;  ///< Its first byte within the whole.
  };

  std::size_t buffer = 0;
  Index bytes = 0;
  std::vector<Member> members;  ///< In the order of their addresses.
  Values conditions;            ///< On the host: that a row's length is a multiple of 4, say.
};

/// `nodes` are all computed together. Stores fill their join. Loads may leave gaps, but only between two of them.
std::vector<Join> find_joins(kernels::Kernel& kernel, Span nodes);

}  // namespace kiln::cuda
