// Folds, scans, permutes, filters and sorts, over operators that are exactly associative.
#include <algorithm>
#include <array>

#include "tests/fuzz/grammar.hpp"

namespace kiln::fuzz {
namespace {

using enum ScalarType;
using ir::Domain;
using trace::Reduction;

struct Operator {
  Types types;
  std::function<Staged(const List& both)> combine;
  /// Brings any element of those types into the set on which `combine` is associative.
  std::function<Staged(const Staged& element)> admit = std::identity();

  [[nodiscard]] Staged element(const Staged& x) const { return admit(convert(x, types)); }
  [[nodiscard]] Array array(const Array& xs) const {
    return map(xs, [&](const Staged& x) { return element(x); });
  }
};

Staged odd(const Staged& x) { return compute(Op::bit_or, {x, number(type_of(x), 1)}); }

Operator built_in(Op op, ScalarType type) {
  Operator result = {{type}, [op](const List& both) { return compute(op, both); }};
  if (op == Op::add) result.admit = tame;
  if (op == Op::multiply) result.admit = odd;
  return result;
}

/// A product of odd numbers, which faults if it is ever given padding.
Operator fussy_product(ScalarType type) {
  const auto combine = [type](const List& both) {
    const Staged one = compute(Op::bit_and, {compute(Op::bit_and, both), number(type, 1)});
    return compute(Op::divide, {compute(Op::multiply, both), one});
  };
  return {{type}, combine, odd};
}

/// The pair that is greater by its first field, and then by its second.
Operator greater_pair(ScalarType first, ScalarType second) {
  return {{first, second}, [](const List& both) {
            const List a = fields_of(both[0]);
            const List b = fields_of(both[1]);
            const Staged tied = compute(Op::equal, {a[0], b[0]});
            return select(select(tied, compute(Op::less, {a[1], b[1]}), compute(Op::less, {a[0], b[0]})), both[1],
                          both[0]);
          }};
}

/// Composes the maps x -> a * x + b. An odd `a` keeps every element's mark on the result.
Operator affine(ScalarType type) {
  const auto combine = [](const List& both) {
    const List f = fields_of(both[0]);
    const List g = fields_of(both[1]);
    return join({compute(Op::multiply, {f[0], g[0]}), compute(Op::add, {compute(Op::multiply, {f[1], g[0]}), g[1]})});
  };
  return {{type, type}, combine, [](const Staged& x) { return join({odd(fields_of(x)[0]), fields_of(x)[1]}); }};
}

Operator side_by_side(const Operator& left, const Operator& right) {
  const auto first = [count = left.types.size()](const Staged& x) { return trace::fields(x, 0, count); };
  const auto second = [at = left.types.size(), count = right.types.size()](const Staged& x) {
    return trace::fields(x, at, count);
  };
  Types types = left.types;
  types.insert(types.end(), right.types.begin(), right.types.end());
  const auto combine = [=](const List& x) {
    return join({left.combine({first(x[0]), first(x[1])}), right.combine({second(x[0]), second(x[1])})});
  };
  return {types, combine, [=](const Staged& x) { return join({left.admit(first(x)), right.admit(second(x))}); }};
}

Operator any_commuting(Dice& dice) {
  switch (dice.below(9)) {
    case 1:
      return built_in(dice.pick({Op::min, Op::max}), any_type(dice, Domain::number));
    case 2:
      return built_in(dice.pick({Op::bit_xor, Op::bit_or, Op::bit_and, Op::multiply}), any_type(dice, Domain::integer));
    case 3:
      return built_in(dice.pick({Op::logical_or, Op::logical_and, Op::not_equal}), boolean);
    case 4:
      return fussy_product(any_type(dice, Domain::integer));
    case 5:
      return greater_pair(any_type(dice, Domain::integer), any_type(dice, Domain::integer));
    default:
      return built_in(Op::add, any_type(dice, Domain::number));
  }
}

Operator any_single_operator(Dice& dice, bool must_commute) {
  switch (must_commute ? 0 : dice.below(8)) {
    case 1:
    case 2:
      return affine(any_type(dice, Domain::integer));
    case 3:
      return {any_types(dice), [side = dice.below(2)](const List& both) { return both[side]; }};
    case 4:
      return {{any_type(dice)}, [](const List& both) { return select(cast(both[1], boolean), both[1], both[0]); }};
    default:
      return any_commuting(dice);
  }
}

Operator any_operator(Dice dice, bool must_commute = false) {
  const Operator first = any_single_operator(dice, must_commute);
  return dice.one_in(6) ? side_by_side(first, any_single_operator(dice, must_commute)) : first;
}

Staged any_start(Dice dice, const Context& context, const Operator& op) {
  return op.element(any_scalar(dice.scalar(), context));
}

/// A built-in reduction of all elements, or along an axis.
Staged reduce(Dice& dice, const Context& context, Array& xs, std::optional<int> axis) {
  const auto kind = static_cast<Reduction>(std::max<Index>(dice.below(11) - 3, 0));
  const bool logical = kind == Reduction::all_of || kind == Reduction::any_of;
  const ScalarType type = logical ? boolean : any_type(dice, Domain::number);
  xs = map(xs, [&](const Staged& element) {
    const Staged x = convert(element, {type});
    if (kind != Reduction::product) return kind == Reduction::sum ? tame(x) : x;
    return ir::is_floating(type) ? select(compute(Op::less, {x, number(type, 0)}), number(type, -1), number(type, 1))
                                 : odd(x);
  });
  const auto reduced = [&](const List& /*none*/) { return trace::reduce(kind, xs.value, axis, nowhere); };
  const bool may_be_empty = (axis ? xs.ranges[*axis] : xs.size()).low == 0;
  if (logical || kind < Reduction::minimum || !may_be_empty || (context.may_fail && dice.one_in(2))) return reduced({});
  if (axis) {
    xs = non_empty(xs, *axis);
    return reduced({});
  }
  const auto nothing = [&](const List& /*none*/) { return number(kind >= Reduction::argmin ? i64 : type, 1); };
  return trace::cond(is_positive(trace::size_of(xs.value, nowhere)), reduced, nothing, nowhere);
}

Array any_exclusive_scan(Dice dice, const Context& context) {
  const Operator op = any_operator(dice.part());
  const Array xs = op.array(any_array(dice.array(), context, 1));
  const Staged start = any_start(dice.part(), context, op);
  const Staged both = (dice.one_in(2) ? trace::scanr : trace::scanl)(xs.value, start, op.combine, nowhere);
  Array prefixes = {trace::ports(both, 0, 1), xs.ranges};
  if (!dice.one_in(2)) return prefixes;
  return map(prefixes, [&](const Staged& x) { return join({x, fields_of(trace::ports(both, 1, 1)).back()}); });
}

Array any_inclusive_scan(Dice dice, const Context& context) {
  const Operator op = any_operator(dice.part());
  const Array xs = op.array(any_array(dice.array(), context));
  return {trace::inclusive_scan(xs.value, static_cast<int>(dice.below(xs.rank())), op.combine, nowhere), xs.ranges};
}

/// Segment k of m starts at n * (k / m)^power, which gives even runs, or empty ones and then long ones.
Array any_lengths(Dice dice, const Context& context, const Staged& total) {
  Extent count = any_extent(dice.part(), context, std::min(context.work, most_elements));
  count = {compute(Op::add, {count.value, index(1)}), {count.range.low + 1, count.range.high + 1}};
  const Index power = dice.between(1, 3);
  const auto start = [&](const Staged& k) {
    Staged position = total;
    for (Index step = 0; step < power; ++step)
      position = compute(Op::divide, {compute(Op::multiply, {position, k}), count.value});
    return position;
  };
  return generate({count}, [&](const List& k) {
    const Staged length = compute(Op::subtract, {start(compute(Op::add, {k[0], index(1)})), start(k[0])});
    const bool wrong = context.may_fail && dice.one_in(3);
    return cast(wrong ? compute(Op::subtract, {length, index(1)}) : length, dice.pick({i32, i64, u16}));
  });
}

Array any_segmented(Dice dice, const Context& context) {
  const Operator op = any_operator(dice.part());
  const Array xs = op.array(any_array(dice.array(), context, 1));
  const Array lengths = any_lengths(dice.part(), context, xs.extent(0).value);
  if (dice.one_in(2)) return {trace::scan_segments(xs.value, lengths.value, op.combine, nowhere), xs.ranges};
  const Staged start = any_start(dice.part(), context, op);
  return {trace::fold_segments(xs.value, lengths.value, start, op.combine, nowhere), lengths.ranges};
}

Array any_permute(Dice dice, const Context& context) {
  const Operator op = any_operator(dice.part(), true);
  const Array defaults = op.array(any_array(dice.array(), context));
  const Array source = any_array(dice.array(), context);
  const auto destination = [&](const List& at) {
    const Index times = source.size().high;
    const Context at_index = context.at_index(times, at);
    const Context inner = at_index.in_element(1, {trace::element_at(source.value, join(at), nowhere)});
    List to;
    for (const Extent& extent : defaults.extents()) to.push_back(any_position(dice.part(), inner, extent.value));
    if (context.may_fail && dice.one_in(2)) to[0] = compute(Op::subtract, {to[0], index(1)});
    if (defaults.size().low > 0 && !dice.one_in(2)) return join(to);
    const Staged has_room = is_positive(trace::size_of(defaults.value, nowhere));
    const Staged keep = compute(Op::logical_and, {has_room, any_condition(dice.part(), inner)});
    return select(keep, join(to), join(List(to.size(), trace::ignored(i64, nowhere))));
  };
  return {trace::permute(defaults.value, op.array(source).value, destination, op.combine, nowhere), defaults.ranges};
}

Array any_filter(Dice dice, const Context& context) {
  const Array xs = any_array(dice.array(), context, 1);
  const auto keep = [&](const List& x) { return any_condition(dice.part(), context.in_element(xs.size().high, x)); };
  return {trace::filter(xs.value, keep, nowhere), {{0, xs.size().high}}};
}

Array any_sort(Dice dice, const Context& context) {
  const Array xs = any_array(dice.array(), context, 1);
  if (xs.types().size() == 1 && !dice.one_in(2)) return {trace::sort(xs.value, nowhere), xs.ranges};
  const auto key = [&, own = dice.scalar()](const List& x) {
    return any_scalar(own, context.in_element(xs.size().high, x));
  };
  return {trace::sort_by(xs.value, key, nowhere), xs.ranges};
}

}  // namespace

Staged any_fold(Dice dice, const Context& context) {
  const Operator op = any_operator(dice.part());
  const Array xs = op.array(any_array(dice.array(), context));
  return trace::fold(xs.value, {}, any_start(dice.part(), context, op), op.combine, nowhere);
}

Staged any_reduction(Dice dice, const Context& context) {
  Array xs = any_array(dice.array(), context);
  return reduce(dice, context, xs, {});
}

Array any_axis_fold(Dice dice, const Context& context) {
  const int rank = dice.pick({2, 2, 2, 3, most_axes});
  const auto axis = static_cast<int>(dice.below(rank));
  Array xs = any_array(dice.array(), context, rank);
  if (dice.one_in(2)) {
    const Operator op = any_operator(dice.part());
    const Staged start = any_start(dice.part(), context, op);
    xs.value = trace::fold(op.array(xs).value, axis, start, op.combine, nowhere);
  } else {
    xs.value = reduce(dice, context, xs, axis);
  }
  xs.ranges.erase(xs.ranges.begin() + axis);
  return xs;
}

Array any_matmul(Dice dice, const Context& context) {
  const Operator sum = built_in(Op::add, any_type(dice, Domain::number));
  Context small = context;
  small.work = std::min<Index>(context.work, 200);
  const Array a = sum.array(any_array(dice.array(), small, 2));
  const std::vector<Extent> shape = {a.extent(1), any_extent(dice.part(), context, std::min<Index>(small.work, 20))};
  const Array b = generate(shape, [&](const List& at) {
    return sum.element(any_scalar(dice.scalar(), context.at_index(most_elements, at)));
  });
  return {trace::matmul(a.value, b.value, nowhere), {a.ranges[0], b.ranges[1]}};
}

Array any_stored_array(Dice dice, const Context& context) {
  const auto make =
      dice.pick({any_inclusive_scan, any_exclusive_scan, any_segmented, any_permute, any_filter, any_sort});
  return make(dice, context);
}

}  // namespace kiln::fuzz
