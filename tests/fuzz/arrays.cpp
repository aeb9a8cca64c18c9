// Array expressions: producers, changes of index space, stencils, and control flow over arrays.
#include <algorithm>
#include <array>
#include <numeric>

#include "tests/fuzz/grammar.hpp"

namespace kiln::fuzz {
namespace {

using enum ScalarType;
using Shape = std::vector<Extent>;

int any_axis(Dice& dice, const Array& xs) { return static_cast<int>(dice.below(xs.rank())); }
int any_rank(Dice& dice) { return dice.pick({1, 1, 1, 2, 2, 2, 3, most_axes}); }
Index room(const Context& context) { return std::min(context.work, most_elements); }
Extent fixed(Index length) { return {index(length), {length, length}}; }
Range smaller(Range a, Range b) { return {std::min(a.low, b.low), std::min(a.high, b.high)}; }
Range either(Range a, Range b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

Staged shape_value(const Shape& shape) {
  List values;
  for (const Extent& extent : shape) values.push_back(extent.value);
  return join(values);
}

Array with_shape(const Staged& value, const Shape& shape) {
  Array xs = {value, {}};
  for (const Extent& extent : shape) xs.ranges.push_back(extent.range);
  return xs;
}

Index most_of(const Shape& shape) { return with_shape({}, shape).size().high; }

Array take(Array xs, const Extent& count, int axis) {
  xs.value = trace::take(xs.value, count.value, axis, nowhere);
  xs.ranges[axis] = smaller(xs.ranges[axis], count.range);
  return xs;
}

/// Cuts the longest axes until no choice of them has more than `most` positions, even beside an empty one.
Array fit(Array xs, Index most) {
  std::vector<Index> lengths;
  for (const Range& range : xs.ranges) lengths.push_back(std::max<Index>(range.high, 1));
  while (std::reduce(lengths.begin(), lengths.end(), Index{1}, std::multiplies()) > most) {
    Index& longest = *std::ranges::max_element(lengths);
    longest = longest * 2 / 3;
  }
  for (int axis = 0; axis < xs.rank(); ++axis) {
    if (lengths[axis] < xs.ranges[axis].high) xs = take(xs, fixed(lengths[axis]), axis);
  }
  return xs;
}

Array replicate(const Array& xs, int axis, const Extent& count) {
  trace::Axes axes(xs.ranges.size() + 1);
  axes[axis] = count.value;
  Array result = {trace::replicate(xs.value, axes, nowhere), xs.ranges};
  result.ranges.insert(result.ranges.begin() + axis, count.range);
  return result;
}

Array slice(const Array& xs, int axis, const Staged& position) {
  trace::Axes axes(xs.ranges.size());
  axes[axis] = position;
  Array result = {trace::slice(xs.value, axes, nowhere), xs.ranges};
  result.ranges.erase(result.ranges.begin() + axis);
  return result;
}

Array concat(Array xs, const Array& ys, int axis) {
  xs.value = trace::concat(xs.value, ys.value, axis, nowhere);
  xs.ranges[axis] = {xs.ranges[axis].low + ys.ranges[axis].low, xs.ranges[axis].high + ys.ranges[axis].high};
  return xs;
}

/// Mostly the latest, so that statements build on each other.
Array any_known(Dice dice, const Context& context) {
  return dice.one_in(2) ? dice.pick(context.arrays) : context.arrays.back();
}

Array any_generate(Dice dice, const Context& context) {
  const Shape shape = any_shape(dice.part(), context, any_rank(dice));
  return generate(shape,
                  [&](const List& at) { return any_element(dice.part(), context.at_index(most_of(shape), at)); });
}

Array any_simple(Dice dice, const Context& context) {
  const Shape shape = any_shape(dice.part(), context, 1);
  if (dice.one_in(2)) return with_shape(trace::fill(shape[0].value, any_element(dice.part(), context), nowhere), shape);
  return with_shape(trace::iota(shape[0].value, nowhere), shape);
}

Array any_literal(Dice dice, const Context& /*context*/) {
  std::vector<std::int16_t> values(dice.below(9));
  for (std::int16_t& value : values) value = static_cast<std::int16_t>(dice.below(20));
  const Index count = std::ssize(values);
  const ir::Field field = {i16, 0};
  return {trace::constant({1, sizeof(std::int16_t), &field, 1}, {&count, 1}, values.data()), {{count, count}}};
}

Array any_map(Dice dice, const Context& context) {
  const Array xs = any_array(dice.array(), context);
  return map(xs, [&](const Staged& x) { return any_element(dice.part(), context.in_element(xs.size().high, {x})); });
}

Array any_zip(Dice dice, const Context& context) {
  Array xs = any_array(dice.array(), context);
  const Array ys = any_array(dice.array(), context, xs.rank());
  const auto f = [&](const List& both) { return any_element(dice.part(), context.in_element(xs.size().high, both)); };
  xs.value = trace::zip_with({xs.value, ys.value}, f, nowhere);
  std::ranges::transform(xs.ranges, ys.ranges, xs.ranges.begin(), smaller);
  return xs;
}

/// An operator on whole arrays, whose shapes must agree.
Array any_whole_operation(Dice dice, const Context& context) {
  const Types types = {any_type(dice, ir::Domain::number)};
  const Array xs = convert(any_array(dice.array(), context), types);
  Staged other = trace::reverse(xs.value, any_axis(dice, xs), nowhere);
  if (dice.one_in(3)) other = any_scalar(dice.scalar(), context, types[0]);
  if (context.may_fail && dice.one_in(2)) other = convert(any_array(dice.array(), context, xs.rank()), types).value;
  const Staged result = compute(dice.pick({Op::add, Op::subtract, Op::max}), {xs.value, other});
  return {dice.one_in(3) ? select(compute(Op::less, {xs.value, other}), result, xs.value) : result, xs.ranges};
}

/// Runs over an array's leading axes, or all, with its row and its element at hand: the form of a nested fold.
Array any_over_rows(Dice dice, const Context& context) {
  const Array xs = any_array(dice.array(), context);
  Shape shape = xs.extents();
  const Index row_axes = std::max<Index>(xs.rank() - 1, 1);
  shape.resize(dice.between(row_axes, xs.rank()));
  return generate(shape, [&](const List& at) {
    Context inner = context.at_index(most_of(shape), at);
    Array row = xs;
    for (Index axis = 0; row.rank() > 1; ++axis) row = slice(row, 0, at[axis]);
    inner.arrays.push_back(row);
    const bool has_element = std::ssize(at) == xs.rank();
    const Staged folded = any_fold(dice.child(Sort::part, -1), inner);
    const List parts = has_element ? List{folded, trace::element_at(xs.value, join(at), nowhere)} : List{folded};
    return join({any_element(dice.part(), inner.in_element(1, parts)), fields_of(folded)[0]});
  });
}

Array any_reshape(Dice dice, const Context& context) {
  const Array xs = any_array(dice.array(), context);
  Shape shape = xs.extents();
  if (xs.rank() == 1) shape.push_back(fixed(1));
  if (xs.rank() == 1 && xs.size().low == xs.size().high && xs.size().low % 2 == 0) {
    shape = {fixed(2), {compute(Op::divide, {shape[0].value, index(2)}), {xs.size().low / 2, xs.size().low / 2}}};
  }
  std::rotate(shape.begin(), shape.begin() + dice.between(1, std::ssize(shape)), shape.end());
  return with_shape(trace::reshape(xs.value, shape_value(shape), nowhere), shape);
}

Array any_other_rank(Dice dice, const Context& context) { return any_array(dice.array(), context, any_rank(dice)); }

Array any_rearrangement(Dice dice, const Context& context) {
  Array xs = any_array(dice.array(), context);
  const int axis = any_axis(dice, xs);
  const Index kind = dice.below(4);
  if (kind == 0) return {trace::reverse(xs.value, axis, nowhere), xs.ranges};
  Extent count = any_extent(dice.part(), context, xs.ranges[axis].high + 2);
  if (kind == 1) return take(xs, count, axis);
  if (kind == 2) {
    const Range before = xs.ranges[axis];
    xs.ranges[axis] = {std::max<Index>(before.low - count.range.high, 0), before.high};
    return {trace::drop(xs.value, compute(Op::subtract, {count.value, index(1)}), axis, nowhere), xs.ranges};
  }
  if (dice.one_in(2)) return concat(xs, {trace::reverse(xs.value, axis, nowhere), xs.ranges}, axis);
  Shape shape = xs.extents();
  shape[axis] = count;
  const auto f = [&](const List& at) {
    return any_element(dice.part(), context.at_index(most_of(shape), at), xs.types());
  };
  return concat(xs, generate(shape, f), axis);
}

Array any_transpose(Dice dice, const Context& context) {
  const Array xs = any_array(dice.array(), context, 2);
  return {trace::transpose(xs.value, nowhere), {xs.ranges[1], xs.ranges[0]}};
}

Array any_backpermute(Dice dice, const Context& context) {
  Array xs = any_array(dice.array(), context);
  Shape shape = xs.extents();
  if (dice.one_in(3)) {
    std::rotate(shape.begin(), shape.begin() + 1, shape.end());
    const auto rotated = [](List at) {
      std::rotate(at.begin(), at.end() - 1, at.end());
      return join(at);
    };
    return with_shape(trace::backpermute(xs.value, shape_value(shape), rotated, nowhere), shape);
  }
  for (int axis = 0; axis < xs.rank() && !context.may_fail; ++axis) xs = non_empty(xs, axis);
  shape = any_shape(dice.part(), context, any_rank(dice));
  const auto source = [&](const List& at) {
    List from;
    for (const Extent& extent : xs.extents()) {
      from.push_back(any_position(dice.part(), context.at_index(most_of(shape), at), extent.value));
    }
    return join(from);
  };
  return with_shape(xs.rank() == 1 && dice.one_in(2)
                        ? trace::gather(xs.value, generate(shape, source).value, nowhere)
                        : trace::backpermute(xs.value, shape_value(shape), source, nowhere),
                    shape);
}

/// Some neighbours of the centre, under any boundary.
List any_neighbours(Dice dice, const Context& context, const Array& xs, const Staged& centre) {
  trace::Window window = {xs.value, centre, std::vector<Index>(xs.ranges.size())};
  for (Index& extent : window.extents) extent = dice.pick({3, 3, 1, 5, 7});
  window.boundary = static_cast<trace::Boundary>(dice.below(4));
  if (window.boundary == trace::Boundary::constant) window.outside = any_element(dice.part(), context, xs.types());
  List neighbours(dice.between(1, 4));
  for (Staged& neighbour : neighbours) {
    std::vector<Index> offsets = window.extents;
    for (Index& offset : offsets) offset = dice.below(offset) - offset / 2;
    neighbour = trace::read_window(window, offsets, nowhere);
  }
  return neighbours;
}

Array any_stencil(Dice dice, const Context& context) {
  std::vector<Array> arrays = {any_array(dice.array(), context)};
  if (dice.one_in(4)) arrays.push_back(any_array(dice.array(), context, arrays[0].rank()));
  Array result = arrays[0];
  std::ranges::transform(result.ranges, arrays.back().ranges, result.ranges.begin(), smaller);
  const auto f = [&](const List& at) {
    const Context inner = context.in_element(result.size().high, {});
    Staged total = index(0);
    for (const Array& xs : arrays) {
      for (const Staged& x : any_neighbours(dice.part(), inner, xs, join(at))) {
        total = compute(Op::add, {compute(Op::multiply, {total, index(5)}), cast(fields_of(x).back(), i64)});
      }
    }
    return cast(total, dice.pick({i32, i64, f32, u8}));
  };
  result.value =
      trace::stencil(arrays.size() == 1 ? List{arrays[0].value} : List{arrays[0].value, arrays[1].value}, f, nowhere);
  return result;
}

Array any_like(Dice dice, const Context& context, const Array& like) {
  return convert(any_array(dice, context, like.rank()), like.types());
}

Array any_branch(Dice dice, const Context& context) {
  const Staged condition = any_condition(dice.part(), context);
  Array first;
  Array second;
  const auto then = [&](const List& /*none*/) { return (first = any_array(dice.array(), context)).value; };
  const auto otherwise = [&](const List& /*none*/) { return (second = any_like(dice.array(), context, first)).value; };
  Array result;
  if (dice.one_in(3)) {
    const Staged a = then({});
    result.value = select(condition, a, otherwise({}));
  } else {
    result.value = trace::cond(condition, then, otherwise, nowhere);
  }
  std::ranges::transform(first.ranges, second.ranges, std::back_inserter(result.ranges), either);
  return result;
}

/// The state is a count of steps and an array, whose shape may change but never outgrows its first.
Array any_array_loop(Dice dice, const Context& context) {
  const Context each = context.repeated(4);
  const Extent count = any_extent(dice.part(), context, 4);
  const Array start = any_array(dice.array(), each);
  const bool keeps_shape = !dice.one_in(2);
  Array bounds = start;
  for (Range& range : bounds.ranges) range.low = keeps_shape ? range.low : 0;
  const auto step = [&](const List& parameters) {
    const Staged steps = trace::ports(parameters.back(), 0, 1);
    const Array now = {trace::ports(parameters.back(), 1, 1), bounds.ranges};
    Context inner = each;
    inner.arrays.push_back(now);
    inner.scalars.push_back(parameters.size() == 2 ? parameters[0] : steps);
    Array next = now;
    if (keeps_shape) {
      next.value = trace::reverse(now.value, any_axis(dice, now), nowhere);
      if (dice.one_in(2)) next = now;
      next = map(next, [&](const Staged& x) {
        return any_element(dice.part(), inner.in_element(now.size().high, {x}), now.types());
      });
    } else {
      next = any_like(dice.array(), inner, now);
      for (int axis = 0; axis < now.rank(); ++axis) {
        if (next.ranges[axis].high > now.ranges[axis].high) next = take(next, fixed(now.ranges[axis].high), axis);
      }
    }
    return trace::join_ports({compute(Op::add, {steps, index(1)}), next.value}, nowhere);
  };
  const auto keep_going = [&](const List& state) {
    return compute(Op::less, {trace::ports(state[0], 0, 1), count.value});
  };
  const Staged state = trace::join_ports({index(0), start.value}, nowhere);
  const Staged last = dice.one_in(2) ? trace::while_loop(state, keep_going, step, nowhere)
                                     : trace::for_loop(count.value, state, step, nowhere);
  return {trace::ports(last, 1, 1), bounds.ranges};
}

/// Inside an element function, it uses only what is the same for all elements.
template <Array (*Make)(Dice, const Context&)>
Array outside_elements(Dice dice, const Context& context) {
  return Make(dice, context.outside == nullptr ? context : *context.outside);
}

constexpr std::array<Rule<Array>, 21> rules = {{
    {12, any_known},
    {7, any_generate},
    {2, any_simple},
    {1, any_literal},
    {10, any_map},
    {5, any_zip},
    {3, any_whole_operation},
    {6, any_over_rows},
    {3, any_reshape},
    {4, any_other_rank},
    {7, any_rearrangement},
    {3, any_transpose},
    {4, any_backpermute},
    {5, any_stencil},
    {8, any_axis_fold},
    {1, any_matmul},
    {3, any_branch},
    {4, any_part},
    {16, outside_elements<any_steps>},
    {3, outside_elements<any_array_loop>},
    {20, outside_elements<any_stored_array>},
}};

}  // namespace

Array any_array(Dice dice, const Context& context) {
  const auto& rule = dice.rule(rules);
  return fit(rule.make(dice, context), room(context));
}

Array any_array(Dice dice, const Context& context, int rank) {
  Dice own = dice.part();
  Array xs = any_array(dice, context);
  if (rank == 1 && xs.rank() > 1 && !own.one_in(3)) return {trace::flatten(xs.value, nowhere), {xs.size()}};
  while (xs.rank() > rank) {
    const int axis = any_axis(own, xs);
    xs = non_empty(xs, axis);
    xs = slice(xs, axis, any_position(own.part(), context, xs.extent(axis).value));
  }
  while (xs.rank() < rank) {
    const Extent count = any_extent(own.part(), context, room(context) / std::max<Index>(xs.size().high, 1));
    xs = replicate(xs, static_cast<int>(own.below(xs.rank() + 1)), count);
  }
  return fit(xs, room(context));
}

Extent any_extent(Dice dice, const Context& context, Index most) {
  const Index kind = dice.below(4);
  if (kind == 1 || kind == 2) {
    const Array xs = dice.pick(context.arrays);
    if (Extent known = xs.extent(any_axis(dice, xs)); known.range.high <= most) return known;
  }
  const Index length = any_length(dice, most);
  if (kind != 3) return fixed(length);
  return {any_position(dice.part(), context, index(length + 1)), {0, length}};
}

std::vector<Extent> any_shape(Dice dice, const Context& context, int rank) {
  Shape shape;
  for (Index left = room(context); std::ssize(shape) < rank; left /= std::max<Index>(shape.back().range.high, 1)) {
    shape.push_back(any_extent(dice.part(), context, left));
  }
  std::rotate(shape.begin(), shape.begin() + dice.below(rank), shape.end());
  return shape;
}

Array generate(const Shape& shape, const std::function<Staged(const List& index)>& f) {
  return with_shape(trace::generate(shape_value(shape), f, nowhere), shape);
}

Array map(const Array& xs, const std::function<Staged(const Staged& element)>& f) {
  return {trace::zip_with({xs.value}, [&](const List& x) { return f(x[0]); }, nowhere), xs.ranges};
}

Array convert(const Array& xs, const Types& types) {
  return xs.types() == types ? xs : map(xs, [&](const Staged& x) { return convert(x, types); });
}

Array non_empty(const Array& xs, int axis) {
  if (xs.ranges[axis].low > 0) return xs;
  Shape shape = xs.extents();
  shape[axis] = fixed(1);
  return concat(xs, with_shape(trace::fill(shape_value(shape), convert(index(2), xs.types()), nowhere), shape), axis);
}

}  // namespace kiln::fuzz
