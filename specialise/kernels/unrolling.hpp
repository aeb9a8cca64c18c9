// Gives each thread, or each lane of a vector, several elements.
//
// To unroll is to copy the element function at `i`, `i + 1` and so on. Equal nodes merge, so the copies share whatever
// they have in common, such as the overlap of a stencil's windows. Their loads of neighbours then differ only in a
// constant, and a back end can make one wide load of them.
#pragma once

#include <functional>

#include "specialise/kernels/kernel.hpp"

namespace kiln::kernels {

/// The values with `axis` at `first`, and then at the next positions, `count` in all.
Values repeat(Graph& graph, Span values, Value axis, Value first, Index count);

/// The results of a *cell* of `counts` points along each axis, in row-major order. The new axes count whole cells, so
/// where an extent does not divide, the points that are left over are not covered.
Elements unroll(Graph& graph, const Elements& elements, std::span<const Index> counts);

/// The same along one axis alone: by default the last.
Elements unroll(Graph& graph, const Elements& elements, Index count, std::optional<std::size_t> axis = {});

/// The points that unrolling by `count` leaves over at the end of an axis. Nothing if there are sure to be none.
std::optional<Elements> left_over(Graph& graph, const Elements& elements, Index count, std::size_t axis);

/// Replaces short last axes by copies of the results, like the fields of a record, so that the last axis is a long one.
/// `longest` is given the last axis alone, and says how long it may be.
Elements unroll_short_axes(Graph& graph, Elements elements, const std::function<Index(const Elements&)>& longest);

/// How many neighbours along the last axis, 4 or 2, share much of their work. That is so where a costly value depends
/// only on `i / 4`, as a block of random bits does. It is 1 if they do not.
Index neighbours_sharing_work(Graph& graph, const Elements& elements);

/// The loads of one element, and those of several neighbours along an axis together. For a stencil the second number is
/// much less than several times the first. Only the loads that move with all of `moving`, which are axes, count.
std::pair<Index, Index> count_shared_loads(Graph& graph, const Elements& elements, std::size_t axis, Index count,
                                           std::initializer_list<std::size_t> moving);

}  // namespace kiln::kernels
