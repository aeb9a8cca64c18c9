// `kiln::np` without its C++ types, as trace.hpp is the core without them. Each function has the meaning of the public
// one of its name, and trusts its caller on types and ranks. An axis may be negative. A shape is an element with an
// integer field for each axis. Where NumPy gives several arrays, the result has a port for each.
#pragma once

#include <kiln/detail/trace.hpp>

namespace kiln::trace::numpy {

using AxisList = std::span<const int>;

// ---- Making ----

Staged full(std::string_view name, const Staged& shape, const Staged& element, Location where);

/// The bounds may be of any real types. The count is exact if all are integers.
Staged arange(const Staged& start, const Staged& stop, const Staged& step, ir::ScalarType type, Location where);
Staged linspace(const Staged& start, const Staged& stop, const Staged& count, bool endpoint, ir::ScalarType type,
                Location where);
Staged eye(const Staged& rows, const Staged& columns, const Staged& offset, const Staged& one, Location where);
Staged tril(const Staged& xs, const Staged& offset, Location where);
Staged triu(const Staged& xs, const Staged& offset, Location where);
Staged diag(const Staged& xs, const Staged& offset, Location where);

enum class Indexing : std::uint8_t { xy, ij };

Staged meshgrid(const List& vectors, Indexing indexing, Location where);

// ---- Rearranging. Without an axis, a function works on the elements in row-major order. ----

Staged reshape(const Staged& xs, const Staged& shape, Location where);
Staged ravel(const Staged& xs, Location where);

/// An empty list stands for all axes: here in reverse, and in `flip` in any order.
Staged transpose(const Staged& xs, AxisList order, Location where);
Staged flip(const Staged& xs, AxisList axes, Location where);
Staged swapaxes(const Staged& xs, int first, int second, Location where);
Staged moveaxis(const Staged& xs, AxisList from, AxisList to, Location where);
Staged expand_dims(const Staged& xs, AxisList axes, Location where);
Staged squeeze(const Staged& xs, AxisList axes, Location where);
Staged broadcast_to(const Staged& xs, const Staged& shape, Location where);
Staged diagonal(const Staged& xs, const Staged& offset, int first, int second, Location where);
Staged roll(const Staged& xs, const Staged& shift, std::optional<int> axis, Location where);
Staged take(const Staged& xs, const Staged& positions, std::optional<int> axis, Location where);
Staged take_along_axis(const Staged& xs, const Staged& positions, int axis, Location where);

Staged concatenate(const List& arrays, int axis, Location where);
Staged stack(const List& arrays, int axis, Location where);
Staged split(const Staged& xs, std::size_t sections, int axis, Location where);
Staged tile(const Staged& xs, const Staged& counts, Location where);
Staged repeat(const Staged& xs, const Staged& counts, std::optional<int> axis, Location where);

enum class Padding : std::uint8_t { constant, edge, reflect, symmetric, wrap };

/// `widths` has the counts before and after: two for each axis, or two for all.
Staged pad(const Staged& xs, const List& widths, Padding mode, const Staged& constant, Location where);

// ---- Elementwise. The operands broadcast. ----

enum class Elementwise : std::uint8_t {
  where,
  maximum,
  minimum,
  clip,
  square,
  logaddexp,
  remainder,
  floor_divide,
  power,
};

Staged apply(Elementwise function, const List& operands, Location where);
Staged round(const Staged& x, int decimals, Location where);

struct Closeness {
  double relative = 1e-5;
  double absolute = 1e-8;
  bool equal_nan = false;
};

Staged isclose(const Staged& x, const Staged& y, const Closeness& closeness, Location where);
Staged allclose(const Staged& x, const Staged& y, const Closeness& closeness, Location where);

// ---- Reducing ----

/// The axes that a reduction folds away. An empty list stands for all.
struct Over {
  AxisList axes = {};
  bool keepdims = false;
};

Staged sum(const Staged& xs, const Over& over, Location where);
Staged prod(const Staged& xs, const Over& over, Location where);
Staged min(const Staged& xs, const Over& over, Location where);
Staged max(const Staged& xs, const Over& over, Location where);
Staged argmin(const Staged& xs, const Over& over, Location where);
Staged argmax(const Staged& xs, const Over& over, Location where);
Staged any(const Staged& xs, const Over& over, Location where);
Staged all(const Staged& xs, const Over& over, Location where);
Staged count_nonzero(const Staged& xs, const Over& over, Location where);
Staged mean(const Staged& xs, const Over& over, Location where);
Staged logsumexp(const Staged& xs, const Over& over, Location where);
Staged norm(const Staged& xs, const Over& over, Location where);
Staged median(const Staged& xs, const Over& over, Location where);
Staged variance(const Staged& xs, const Over& over, const Staged& ddof, Location where);
Staged standard_deviation(const Staged& xs, const Over& over, const Staged& ddof, Location where);
Staged quantile(const Staged& xs, const Staged& q, const Over& over, Location where);

/// `np::trace`.
Staged diagonal_sum(const Staged& xs, const Staged& offset, int first, int second, Location where);

// ---- Along an axis ----

Staged cumsum(const Staged& xs, std::optional<int> axis, Location where);
Staged cumprod(const Staged& xs, std::optional<int> axis, Location where);
Staged diff(const Staged& xs, int order, int axis, Location where);
Staged softmax(const Staged& xs, AxisList axes, Location where);
Staged sort(const Staged& xs, int axis, Location where);
Staged argsort(const Staged& xs, int axis, Location where);
Staged top_k(const Staged& xs, const Staged& k, Location where);

enum class Overlap : std::uint8_t { full, same, valid };

Staged convolve(const Staged& xs, const Staged& ys, Overlap mode, Location where);
Staged correlate(const Staged& xs, const Staged& ys, Overlap mode, Location where);

// ---- Sets and bins ----

enum class Side : std::uint8_t { left, right };

Staged unique(const Staged& xs, Location where);
Staged unique_counts(const Staged& xs, Location where);
Staged searchsorted(const Staged& sorted, const Staged& values, Side side, Location where);
Staged nonzero(const Staged& xs, Location where);
Staged isin(const Staged& xs, const Staged& members, Location where);
Staged bincount(const Staged& xs, const std::optional<Staged>& weights, const Staged& minlength, Location where);

/// `bins` is a count, or a vector of edges. With a count, `range` may hold the outer two edges.
Staged histogram(const Staged& xs, const Staged& bins, const List& range, Location where);

/// `outside` may hold the result to the left of the points, and then that to the right.
Staged interp(const Staged& x, const Staged& xp, const Staged& fp, const List& outside, Location where);

// ---- Loops ----

/// `trace::for_loop`, whose counter runs as `arange` does.
Staged for_in(const Staged& start, const Staged& stop, Index stride, const Staged& state, Body step, Location where);

}  // namespace kiln::trace::numpy
