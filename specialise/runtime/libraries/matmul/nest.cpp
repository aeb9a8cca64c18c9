#include "specialise/runtime/libraries/matmul/nest.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include <kiln/error.hpp>

namespace kiln::runtime::matmul {
namespace {

using Nest = ir::Gemm<Index>;
using NestLoop = ir::GemmLoop<Index>;

constexpr NestLoop single_step = {1, 0, 0, 0};

/// The spacing of a matrix whose rows lie `down` apart and whose columns lie `across` apart, if BLAS can take it.
std::optional<Spacing> spacing_of(Index rows, Index down, Index columns, Index across) {
  // Along an axis of one step nothing moves, so any distance will do.
  if ((columns == 1 || across == 1) && (rows == 1 || down >= columns)) return {{.pitch = rows == 1 ? columns : down}};
  if ((rows == 1 || down == 1) && (columns == 1 || across >= rows))
    return {{.pitch = columns == 1 ? rows : across, .is_transposed = true}};
  return std::nullopt;
}

/// One product of the nest, without its batches.
std::optional<Layout> layout_of(const Nest& nest) {
  const auto [m, n, k] = std::array{nest.rows.extent, nest.columns.extent, nest.inner.extent};
  const std::optional<Spacing> a = spacing_of(m, nest.rows.a, k, nest.inner.a);
  const std::optional<Spacing> b = spacing_of(k, nest.inner.b, n, nest.columns.b);
  const std::optional<Spacing> c = spacing_of(m, nest.rows.c, n, nest.columns.c);
  if (!a || !b || !c || c->is_transposed || nest.rows.b != 0 || nest.columns.a != 0) return std::nullopt;
  return Layout{.m = m, .n = n, .k = k, .a = *a, .b = *b, .c = *c};
}

/// Makes one loop of two, if `outer` goes on just where `inner` ends and the nest is then still one for BLAS.
void try_merging(Nest& nest, NestLoop& inner, NestLoop& outer) {
  if (outer.extent == 1) return;
  const auto goes_on = [&](Index NestLoop::* array) { return outer.*array == inner.*array * inner.extent; };
  if (inner.extent > 1 && !(goes_on(&NestLoop::a) && goes_on(&NestLoop::b) && goes_on(&NestLoop::c))) return;
  const NestLoop before = inner;
  if (inner.extent == 1) inner = {1, outer.a, outer.b, outer.c};
  inner.extent *= outer.extent;
  if (layout_of(nest)) {
    outer = single_step;
  } else {
    inner = before;
  }
}

void merge_loops(Nest& nest) {
  for (auto* outer = nest.batches.begin(); outer != nest.batches.end(); ++outer) {
    try_merging(nest, nest.columns, *outer);
    try_merging(nest, nest.rows, *outer);
    for (auto* inner = nest.batches.begin(); inner != outer; ++inner) try_merging(nest, *inner, *outer);
  }
}

/// Takes out of the nest the loop that BLAS is to run as its batch: the longest that does not go backwards.
NestLoop take_batch(Nest& nest) {
  const auto worth = [](const NestLoop& loop) { return loop.a >= 0 && loop.b >= 0 ? loop.extent : 0; };
  NestLoop& best = *std::ranges::max_element(nest.batches, {}, worth);
  return worth(best) > 1 ? std::exchange(best, single_step) : single_step;
}

Index steps_in_batches(const Nest& nest) {
  Index steps = 1;
  for (const NestLoop& loop : nest.batches) steps *= loop.extent;
  return steps;
}

}  // namespace

void for_each_product(Nest nest, const std::function<void(const Layout& layout, Index a, Index b, Index c)>& multiply) {
  const auto is_empty = [](const NestLoop& loop) { return loop.extent == 0; };
  if (is_empty(nest.rows) || is_empty(nest.columns) || std::ranges::any_of(nest.batches, is_empty)) return;
  if (is_empty(nest.inner)) {
    // A and B are empty, so their numbers mean nothing. All of C is one row of zeros.
    const Index size = nest.rows.extent * nest.columns.extent * steps_in_batches(nest);
    return multiply({.m = 1, .n = size, .k = 0, .a = {1}, .b = {size}, .c = {size}}, 0, 0, 0);
  }

  merge_loops(nest);
  std::optional<Layout> layout = layout_of(nest);
  if (!layout) throw InternalError("a product's matrices do not lie as BLAS needs them to");
  const NestLoop batch = take_batch(nest);
  layout->count = batch.extent;
  layout->a.step = batch.a;
  layout->b.step = batch.b;
  layout->c.step = batch.c;
  for (Index step = 0, steps = steps_in_batches(nest); step < steps; ++step) {
    auto [a, b, c] = std::array{nest.first_a, nest.first_b, Index{0}};
    for (Index rest = step; const NestLoop& loop : nest.batches) {
      const Index index = std::exchange(rest, rest / loop.extent) % loop.extent;
      a += index * loop.a;
      b += index * loop.b;
      c += index * loop.c;
    }
    multiply(*layout, a, b, c);
  }
}

}  // namespace kiln::runtime::matmul
