// Sorts along an axis, and `top_k`. The core sorts a vector, and `vmap` applies that to each line.
#include "staging/numpy/support.hpp"

namespace kiln::trace::numpy {
namespace {

/// `f` of each line, where `f` takes a vector to another of its length.
PortValues each_line(const Builder& b, const Lines& lines, Body f) {
  const PortValues& xs = lines.array;
  if (xs.extents.size() == 1) return b.open(f({b.wrap(xs)}));
  const Values others = minus_axis(xs.extents, lines.axis);
  const PortValues rows = viewed(b, xs, {b.product(others), lines.length()}, [&](const Values& at) {
    return plus_axis(b.unflatten(at[0], others), lines.axis, at[1]);
  });
  const PortValues results = b.open(trace::vmap({b.wrap(rows)}, f, b.scope().location));
  return viewed(b, results, xs.extents, [&](const Values& at) {
    return Values{b.flatten(minus_axis(at, lines.axis), others), at[lines.axis]};
  });
}

/// The positions in each line, in the order of its elements.
PortValues sorting_positions(const Builder& b, const Lines& lines) {
  return each_line(b, lines, [&](const List& line) {
    const PortValues keys = b.open(line[0]);
    const auto key = [&](const List& position) { return b.wrap_element(b.read(keys, b.open(position[0]).fields)); };
    return trace::sort_by(b.wrap(b.generate(keys.extents, std::identity{})), key, b.scope().location);
  });
}

/// The length of the chunks of `top_k`: a power of two near the root of `length / k`, which makes its two sorts equally
/// long. Where that would save little, a line is one chunk.
Value chunk_length(const Builder& b, Value length, Value k) {
  constexpr Index least_ratio = 16;
  const Value ratio = quotient(b, length, b.max(k, b.index(1)));
  const Value log = b.minus(b.index(63), b.cast(ScalarType::i64, b.apply(Op::countl_zero, {ratio})));
  const Value root = b.apply(Op::shift_left, {b.index(1), quotient(b, log, b.index(2))});
  return b.min(b.max(b.select(b.less(ratio, b.index(least_ratio)), length, root), b.index(1)), b.index(ir::max_size));
}

}  // namespace

PortValues sorted_lines(const Builder& b, const Lines& lines) {
  return each_line(b, lines, [&](const List& line) { return trace::sort(line[0], b.scope().location); });
}

Staged sort(const Staged& xs, int axis, Location where) {
  const Builder b("np::sort", where);
  return b.wrap(sorted_lines(b, open_lines(b, xs, axis)));
}

Staged argsort(const Staged& xs, int axis, Location where) {
  const Builder b("np::argsort", where);
  return b.wrap(sorting_positions(b, open_lines(b, xs, axis)));
}

// A line is cut into chunks, and one pass finds the best element of each. The k best elements all lie in the k chunks
// whose own best are highest, since each other chunk has k elements ahead of it. So only those chunks are sorted: for
// the top 100 of ten million, 25,600 elements.
Staged top_k(const Staged& xs, const Staged& k, Location where) {
  const Builder b("np::top_k", where);
  const Lines lines = open_lines(b, xs, -1);
  const std::size_t last = lines.axis;
  const Value length = lines.length();
  const Value given = open_count(b, k);
  const Value count = constrain(b, b.both(b.at_most(b.index(0), given), b.at_most(given, length)), {given},
                                "the last axis of shape {} does not have {} elements", {lines.array.extents, {given}})
                          .front();
  const auto with_length = [&](Value extent) { return with_axis(lines.array.extents, last, extent); };

  // The better an element, the lower its key, so that a stable ascending sort leaves ties in their order.
  const auto key_at = [&](const Values& at, Value position, std::optional<Value> guard) {
    const Value x = b.read(lines.array, with_axis(at, last, position), guard).front();
    return b.apply(Op::bit_not, {ordered_bits(b, x)});
  };
  const Value chunk = chunk_length(b, length, count);
  const Value chunks = quotient(b, b.plus(length, b.minus(chunk, b.index(1))), chunk);
  const Value worst = b.apply(Op::bit_not, {b.zero(b.type_of(ordered_bits(b, zeros_as(b, lines.array.fields)[0])))});
  const PortValues best = b.generate(with_length(chunks), [&](const Values& at) {
    const Value start = b.times(at[last], chunk);
    const auto key = [&](const Values& within) { return key_at(at, b.plus(start, within[0]), {}); };
    return Values{folded(b, {b.min(chunk, b.minus(length, start))}, Op::min, worst, key)};
  });

  // The chosen chunks go back into their order, again for the ties. The last may reach beyond the line.
  const Value kept = b.min(count, chunks);
  const PortValues leading = viewed(b, sorting_positions(b, {best, last}), with_length(kept), std::identity{});
  const PortValues chosen = sorted_lines(b, {leading, last});
  const auto position_of = [&](const Values& at, Value candidate) {
    const Value number = quotient(b, candidate, chunk);
    const Value start = b.times(b.read(chosen, with_axis(at, last, number), is_below(b, number, kept)).front(), chunk);
    return b.plus(start, b.apply(Op::modulo, {candidate, chunk}));
  };
  const PortValues candidates = b.generate(with_length(b.times(kept, chunk)), [&](const Values& at) {
    const Value position = position_of(at, at[last]);
    const Value exists = is_below(b, position, length);
    // All bits are set in `worst`. A `select` could throw away a fault in the data, which would then have to be
    // carried.
    return Values{b.apply(Op::bit_or, {key_at(at, position, exists), b.zero_unless(b.negation(exists), worst)})};
  });

  const PortValues ranking = sorting_positions(b, {candidates, last});
  const PortValues positions = b.generate(
      with_length(count), [&](const Values& at) { return Values{position_of(at, b.read(ranking, at).front())}; });
  const PortValues values = b.generate(positions.extents, [&](const Values& at) {
    const Value position = b.read(positions, at).front();
    return b.read(lines.array, with_axis(at, last, position), is_below(b, position, length));
  });
  return b.wrap(Ports{values, positions});
}

}  // namespace kiln::trace::numpy
