// Parts of arrays, updates, broadcasting, and functions of slices.
#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "tests/fuzz/grammar.hpp"

namespace kiln::fuzz {
namespace {

using enum ScalarType;
using trace::Bound;
using trace::Entry;

/// Entries for an array, and the part that they choose.
struct Part {
  trace::Entries entries;
  bool may_repeat = false;
  std::vector<Range> ranges = {};
};

Bound any_bound(Dice& dice, const Context& context, const Extent& extent) {
  const Index reach = extent.range.high + 2;
  const Staged offset =
      dice.one_in(3) ? compute(Op::subtract, {any_position(dice.part(), context, index(2 * reach)), index(reach)})
                     : index(dice.pick<Index>({0, 1, -1, 2, reach / 2, -reach}));
  return {dice.pick({Bound::From::start, Bound::From::start, Bound::From::end, Bound::From::omitted}), offset};
}

Part any_entries(Dice dice, const Context& context, const Array& xs) {
  Part part;
  bool has_array = false;
  for (const Extent& extent : xs.extents()) {
    Dice own = dice.part();
    const Index kind = own.below(8);
    const bool has_positions = extent.range.low > 0 || context.may_fail;
    const Context each = context.repeated(std::max<Index>(xs.size().high, 8));
    if (kind == 0) {
      part.entries.emplace_back();
      part.ranges.push_back(extent.range);
    } else if (kind <= 2 && has_positions) {
      part.entries.push_back({Entry::Kind::position, {{}, any_position(own.part(), each, extent.value)}});
    } else if (kind == 3 && has_positions && !std::exchange(has_array, true)) {
      const Extent count = any_extent(own.part(), each, std::max<Index>(extent.range.high, 1));
      const auto position = [&](const List& at) {
        return any_position(own.part(), each.at_index(1, at), extent.value);
      };
      part.entries.push_back({Entry::Kind::array, {{}, generate({count}, position).value}});
      part.ranges.push_back(count.range);
      part.may_repeat = true;
    } else if (kind == 4 && context.outside == nullptr && !std::exchange(has_array, true)) {
      const auto keep = [&](const List& at) { return any_condition(own.part(), each.at_index(1, at)); };
      part.entries.push_back({Entry::Kind::array, {{}, generate({extent}, keep).value}});
      part.ranges.push_back({0, extent.range.high});
    } else {
      part.entries.push_back({Entry::Kind::range, any_bound(own, each, extent), any_bound(own, each, extent),
                              own.pick<Index>({1, 1, 1, -1, 2, -3})});
      part.ranges.push_back({0, extent.range.high});
    }
  }
  return part;
}

/// The same shape and types, after an update whose value may read the old array.
Array updated(Dice dice, const Context& context, const Array& xs) {
  const Part part = any_entries(dice.part(), context, xs);
  Context inner = context.repeated(2);
  inner.arrays.push_back(xs);
  const bool has_arithmetic = xs.types().size() == 1 && ir::is_integer(xs.types()[0]);
  const auto op = has_arithmetic && !dice.one_in(3)
                      ? std::optional(dice.pick({Op::add, Op::subtract, Op::multiply, Op::divide}))
                      : std::nullopt;
  const auto element = [&](const Context& where) {
    const Staged x = any_element(dice.part(), where, xs.types());
    return op == Op::divide ? compute(Op::bit_or, {x, number(xs.types()[0], 1)}) : x;
  };
  // Which of several values a repeated position keeps is open, so there all are the same.
  if (part.ranges.empty() || (part.may_repeat && !op) || dice.one_in(4))
    return {trace::update(xs.value, part.entries, op, element(inner), nowhere), xs.ranges};
  Array old = {trace::subscript(xs.value, part.entries, nowhere), part.ranges};
  if (dice.one_in(2)) old.value = trace::reverse(old.value, -1, nowhere);
  const Array value = map(old, [&](const Staged& x) { return element(inner.in_element(xs.size().high, {x})); });
  return {trace::update(xs.value, part.entries, op, value.value, nowhere), xs.ranges};
}

constexpr auto added = [](const List& both) { return compute(Op::add, both); };
Staged sum_of(const Staged& xs) { return trace::reduce(trace::Reduction::sum, xs, {}, nowhere); }
Array as_indices(const Array& xs) { return convert(xs, {i64}); }

/// The elements of `xs`, each with a number mixed into it. `numbers` broadcasts.
Array mixed(const Array& xs, const Staged& numbers) {
  return convert({added({as_indices(xs).value, numbers}), xs.ranges}, xs.types());
}

Array any_step(Dice dice, const Context& context, const Array& xs);

Array stepped_by_map(Dice dice, const Context& context, const Array& xs) {
  return map(xs, [&](const Staged& x) {
    return any_element(dice.part(), context.in_element(xs.size().high, {x}), xs.types());
  });
}

Array stepped_by_update(Dice dice, const Context& context, const Array& xs) {
  return updated(dice.part(), context, any_step(dice.array(), context, xs));
}

/// Reads a part before an update, and uses it after.
Array stepped_with_old_part(Dice dice, const Context& context, const Array& xs) {
  const Part part = any_entries(dice.part(), context, xs);
  const Staged old = trace::subscript(xs.value, part.entries, nowhere);
  const Array changed = updated(dice.part(), context, xs);
  return {trace::update(changed.value, part.entries, {}, old, nowhere), xs.ranges};
}

Array stepped_by_collective(Dice dice, const Context& context, const Array& xs) {
  const Array ys = as_indices(any_step(dice.array(), context, xs));
  const Staged flat = trace::flatten(ys.value, nowhere);
  const auto shaped = [&](const Staged& vector) {
    return trace::reshape(vector, trace::shape_of(xs.value, nowhere), nowhere);
  };
  const Staged cap = cast(cast(any_scalar(dice.scalar(), context), u8), i64);
  const auto capped_max = [&](const List& both) { return compute(Op::max, {compute(Op::max, both), cap}); };
  const auto is_odd = [](const List& x) { return cast(compute(Op::bit_and, {x[0], index(1)}), boolean); };
  switch (dice.below(6)) {
    case 0:
      return mixed(xs, trace::inclusive_scan(ys.value, -1 - static_cast<int>(dice.below(xs.rank())), added, nowhere));
    case 1: {
      const Staged both = (dice.one_in(2) ? trace::scanl : trace::scanr)(flat, cap, capped_max, nowhere);
      return mixed(xs, added({shaped(trace::ports(both, 0, 1)), trace::ports(both, 1, 1)}));
    }
    case 2:
      return mixed(xs, shaped(trace::sort_by(flat, [](const List& x) { return cast(x[0], i8); }, nowhere)));
    case 3: {
      const Staged kept = trace::filter(flat, is_odd, nowhere);
      const Staged places = trace::iota(trace::size_of(kept, nowhere), nowhere);
      return mixed(xs, sum_of(compute(Op::bit_xor, {kept, places})));
    }
    case 4: {
      const auto to = [&](const List& at) { return compute(Op::divide, {at[0], index(3)}); };
      return mixed(xs, shaped(trace::permute(flat, flat, to, capped_max, nowhere)));
    }
    default: {
      const Staged count = trace::size_of(flat, nowhere);
      const Staged some = compute(Op::min, {cap, count});
      const Array lengths = generate({{index(2), {2, 2}}}, [&](const List& k) {
        return select(is_positive(k[0]), some, compute(Op::subtract, {count, some}));
      });
      return mixed(
          xs, trace::element_at(trace::fold_segments(flat, lengths.value, cap, added, nowhere), index(1), nowhere));
    }
  }
}

Array stepped_by_branch(Dice dice, const Context& context, const Array& xs) {
  const Staged condition = any_condition(dice.part(), context);
  const auto then = [&](const List& /*none*/) { return any_step(dice.array(), context, xs).value; };
  const auto otherwise = [&](const List& /*none*/) { return any_step(dice.array(), context, xs).value; };
  return {trace::cond(condition, then, otherwise, nowhere), xs.ranges};
}

Array stepped_by_loop(Dice dice, const Context& context, const Array& xs) {
  const Staged count = dice.one_in(2) ? index(3) : any_position(dice.part(), context, index(4));
  const auto step = [&](const List& parameters) {
    const Staged steps = trace::ports(parameters.back(), 0, 1);
    Context inner = context.repeated(3);
    inner.scalars.push_back(steps);
    if (parameters.size() == 2) inner.counters.push_back(parameters[0]);
    const Array next = any_step(dice.array(), inner, {trace::ports(parameters.back(), 1, 1), xs.ranges});
    return trace::join_ports({added({steps, index(1)}), next.value}, nowhere);
  };
  const auto keep_going = [&](const List& state) { return compute(Op::less, {trace::ports(state[0], 0, 1), count}); };
  const Staged state = trace::join_ports({index(0), xs.value}, nowhere);
  const Staged last = dice.one_in(3) ? trace::while_loop(state, keep_going, step, nowhere)
                                     : trace::for_loop(count, state, step, nowhere);
  return {trace::ports(last, 1, 1), xs.ranges};
}

/// Each slice takes a step, side by side or in a `scan_loop`.
Array stepped_by_slices(Dice dice, const Context& context, const Array& xs) {
  if (xs.rank() == 1) return stepped_by_collective(dice, context, xs);
  const auto stepped = [&](const Staged& value, const Context& around) {
    const Array slice = {value, {xs.ranges.begin() + 1, xs.ranges.end()}};
    Context inner = around;
    inner.scalars.push_back(sum_of(as_indices(slice).value));
    inner.arrays.push_back(slice);
    return any_step(dice.array(), inner, slice);
  };
  if (!dice.one_in(4)) {
    const auto f = [&](const List& slice) {
      const Array result = stepped(slice[0], context.in_element(xs.ranges[0].high, {}));
      return trace::join_ports({result.value, sum_of(as_indices(result).value)}, nowhere);
    };
    const Staged both = trace::vmap({xs.value}, f, nowhere);
    const Array result = {trace::ports(both, 0, 1), xs.ranges};
    return dice.one_in(3) ? mixed(result, sum_of(trace::ports(both, 1, 1))) : result;
  }
  const auto step = [&](const List& x) {
    const Array output = mixed(stepped(x[1], context.repeated(xs.ranges[0].high)), x[0]);
    return trace::join_ports({sum_of(as_indices(output).value), output.value}, nowhere);
  };
  return xs.ranges[0].high > 40
             ? xs
             : Array{trace::ports(trace::scan_loop(xs.value, index(1), step, nowhere), 1, 1), xs.ranges};
}

/// Adds the sums along an axis, which stretch over it.
Array stepped_by_broadcast(Dice dice, const Context& /*context*/, const Array& xs) {
  const auto axis = static_cast<int>(dice.below(xs.rank()));
  const Staged sums = trace::reduce(trace::Reduction::sum, as_indices(xs).value, axis, nowhere);
  trace::Entries entries(axis);
  entries.push_back({Entry::Kind::new_axis});
  return mixed(xs, axis == 0 ? sums : trace::subscript(sums, entries, nowhere));
}

struct StepRule {
  std::uint64_t weight;
  Array (*make)(Dice, const Context&, const Array&);
};

/// An array of the same shape and types. It may stand in an element function, if that shape is the same for all.
Array any_step(Dice dice, const Context& context, const Array& xs) {
  static constexpr std::array<StepRule, 9> steps = {{
      {2, [](Dice, const Context&, const Array& same) { return same; }},
      {2, stepped_by_map},
      {8, stepped_by_update},
      {2, stepped_with_old_part},
      {5, stepped_by_collective},
      {2, stepped_by_branch},
      {5, stepped_by_loop},
      {5, stepped_by_slices},
      {1, stepped_by_broadcast},
  }};
  return dice.rule(steps).make(dice, context, xs);
}

}  // namespace

Array any_part(Dice dice, const Context& context) {
  Array xs = any_array(dice.array(), context);
  Part part = any_entries(dice.part(), context, xs);
  if (part.ranges.empty()) {
    part.entries.push_back({Entry::Kind::new_axis});
    part.ranges.push_back({1, 1});
  }
  return {trace::subscript(xs.value, part.entries, nowhere), part.ranges};
}

Array any_steps(Dice dice, const Context& context) {
  const Context each = context.repeated(8);
  Array xs = any_array(dice.array(), each, dice.pick({1, 2, 2, 3}));
  if (!dice.one_in(3)) xs = convert(xs, {any_type(dice, ir::Domain::integer)});
  return dice.one_in(2) ? stepped_by_slices(dice.part(), each, xs) : any_step(dice.part(), each, xs);
}

}  // namespace kiln::fuzz
