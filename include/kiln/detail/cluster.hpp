// The operations of a cluster, without their types. Every rank must make the same calls in the same order.
#pragma once

#include <functional>
#include <optional>

#include <kiln/detail/erased.hpp>
#include <kiln/detail/trace.hpp>

namespace kiln::cluster {

class Group;

using detail::Operand;

/// What lies beyond the first and the last row.
struct Edge {
  trace::Boundary kind = trace::Boundary::clamp;
  const void* outside = nullptr;  ///< One element, if the boundary is constant.
};

/// Sets `left[i]` to `op(left[i], right[i])`.
using Combine = std::function<void(void* left, const void* right, Index count)>;

// Each `result` is an element, or an array that is still to be allocated.

void scatter(Group& group, const Operand& whole, int root, std::optional<Index> rows, const Operand& result);
/// To all ranks if there is no root.
void gather(Group& group, const Operand& share, std::optional<int> root, const Operand& result);
void broadcast(Group& group, const Operand& value, int root, const Operand& result);
void with_halos(Group& group, const Operand& share, Index width, Edge edge, const Operand& result);
void exchange_halos(Group& group, const Operand& padded, Index width, Edge edge);
/// Leaves out the ranks that have no value. Rank 0 must have one.
void fold_ranks(Group& group, const Operand& value, bool has_value, const Combine& combine, const Operand& result);

}  // namespace kiln::cluster
