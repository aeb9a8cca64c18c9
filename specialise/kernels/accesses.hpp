// How a kernel's loads and stores move through memory as a counter steps. Most choices of shape rest on this.
//
// In `m[i * 100 + j]`, the offset moves by 1 with each step of `j` and by 100 with each step of `i`. So neighbouring
// threads, or the lanes of a vector, should take neighbouring values of `j`.
#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "staging/ir/graph.hpp"

namespace kiln::kernels {

/// What `roots` use, in ascending order. Values for which `stop` holds are listed, but not what only they use.
Values uses_until(const Graph& graph, Span roots, const std::function<bool(Value)>& stop);

/// The values among `roots` and their uses that depend on one of `variables`, or lie within a node that does.
Values varying_with(const Graph& graph, Span roots, Span variables);

/// The loads among those.
Values loads_varying_with(const Graph& graph, Span roots, Span variables);

/// How far an i64 value moves with each step of a counter, if that is a constant. Other variables stand still.
std::optional<Index> step_of(const Graph& graph, Value value, Value counter);

/// The same for the address of a `Load` or a `Store`, in bytes, and whichever way it moves.
std::optional<Index> byte_step_of(const Graph& graph, Value access, Value counter);

/// An offset as a value and the constant that is added to it, which may be 0.
std::pair<Value, Index> without_constant(const Graph& graph, Value offset);

Index bytes_of(const Graph& graph, Value scalar);

/// How many of the loads under some values move in each way as one counter steps.
struct Accesses {
  std::size_t fixed = 0;       ///< Not at all.
  std::size_t contiguous = 0;  ///< By a small constant: neighbours, forwards or backwards, or the fields of records.
  std::size_t strided = 0;     ///< By a large or unknown distance, the same at each step.
  std::size_t irregular = 0;   ///< In any other way.
};

Accesses accesses_along(const Graph& graph, Span values, Value counter);

}  // namespace kiln::kernels
