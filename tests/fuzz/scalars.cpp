// Scalar expressions: variables, reads under each kind of guard, control flow and calls.
#include <algorithm>
#include <array>

#include "tests/fuzz/grammar.hpp"

namespace kiln::fuzz {
namespace {

using enum ScalarType;

constexpr Index most_steps = 4;

Staged any_constant(Dice dice, const Context& /*context*/) {
  const ScalarType type = any_type(dice);
  return trace::constant(type, any_bits(type, static_cast<std::uint64_t>(dice.below(1 << 30))));
}

/// Mostly one of the latest, which are the parameters of the innermost function.
Staged any_variable(Dice dice, const Context& context) {
  const Index count = std::ssize(context.scalars);
  if (count == 0 || dice.one_in(6)) return any_constant(dice, context);
  const Index among = dice.one_in(3) ? count : std::min<Index>(count, 2);
  return context.scalars[count - 1 - dice.below(among)];
}

/// The kind of expression that index algebra and interval analysis work on.
Staged any_index_arithmetic(Dice dice, const Context& context) {
  if (context.counters.empty()) return any_scalar(dice.scalar(), context, i64);
  Staged x = dice.pick(context.counters);
  for (Index steps = dice.below(4); steps > 0; --steps) {
    const Staged constant = index(dice.pick({1, 2, 3, 4, 7, 32, -1, -2}));
    switch (dice.below(5)) {
      case 0:
        x = compute(dice.pick({Op::add, Op::subtract, Op::min, Op::max}), {x, constant});
        break;
      case 1:
        x = compute(dice.pick({Op::add, Op::subtract, Op::multiply}), {dice.pick(context.counters), x});
        break;
      case 2:
        x = compute(dice.pick({Op::multiply, Op::divide, Op::modulo}), {x, constant});
        break;
      case 3:
        x = compute(dice.pick({Derived::floor_div, Derived::floor_mod}), {x, constant});
        break;
      default:
        const Array xs = dice.pick(context.arrays);
        x = compute(Op::subtract, {xs.extent(static_cast<int>(dice.below(xs.rank()))).value, x});
    }
  }
  return x;
}

Staged any_read(Dice dice, const Context& context) {
  const Array xs = dice.one_in(3) ? any_array(dice.array(), context) : dice.pick(context.arrays);
  List at;
  Staged inside = number(boolean, 1);
  for (const Extent& extent : xs.extents()) {
    at.push_back(dice.one_in(2) ? any_position(dice.part(), context, extent.value)
                                : any_index_arithmetic(dice.part(), context));
    const Staged within = compute(Op::logical_and, {compute(Op::less_equal, {index(0), at.back()}),
                                                    compute(Op::less, {at.back(), extent.value})});
    inside = compute(Op::logical_and, {inside, compute(Op::logical_and, {is_positive(extent.value), within})});
  }
  const Index field = dice.below(std::ssize(xs.types()));
  const auto read = [&](const List& /*none*/) {
    return fields_of(trace::element_at(xs.value, join(at), nowhere))[field];
  };
  const auto otherwise = [&](const List& /*none*/) { return number(xs.types()[field], 1); };
  if (context.may_fail && dice.one_in(2)) return read({});
  switch (dice.below(6)) {
    case 1:
      return trace::cond(inside, read, otherwise, nowhere);
    case 2:
      return compute(Op::logical_and, {inside, cast(read({}), boolean)});
    case 3:
      return compute(Op::logical_or, {compute(Op::logical_not, {inside}), cast(read({}), boolean)});
    case 4:
      return trace::for_loop(cast(inside, i32), otherwise({}), read, nowhere);
    default:
      return select(inside, read({}), otherwise({}));
  }
}

Staged any_size(Dice dice, const Context& context) {
  const Array xs = any_array(dice.array(), context);
  return dice.one_in(2) ? trace::size_of(xs.value, nowhere) : dice.pick(xs.extents()).value;
}

/// Keeps every field in use.
Staged mixed(const Staged& element) {
  const List fields = fields_of(element);
  Staged result = fields[0];
  for (std::size_t k = 1; k < fields.size(); ++k) {
    result = compute(Op::add, {compute(Op::multiply, {cast(result, i64), index(31)}), cast(fields[k], i64)});
  }
  return result;
}

Staged any_choice(Dice dice, const Context& context) {
  const Staged condition = any_condition(dice.part(), context);
  const Types types = any_types(dice);
  const auto branch = [&] {
    return [&, own = dice.part()](const List& /*none*/) { return any_element(own, context, types); };
  };
  const auto then = branch();
  const auto otherwise = branch();
  return mixed(dice.one_in(2) ? trace::cond(condition, then, otherwise, nowhere)
                              : select(condition, then({}), otherwise({})));
}

Context in_loop(const Context& context, const Staged& state) {
  Context inner = context.repeated(most_steps);
  std::ranges::copy(fields_of(state), std::back_inserter(inner.scalars));
  return inner;
}

Staged any_for_loop(Dice dice, const Context& context) {
  const Extent count = any_extent(dice.part(), context, most_steps);
  const Staged state = any_element(dice.part(), context);
  const auto step = [&, own = dice.part()](const List& parameters) {
    Context inner = in_loop(context, join(parameters));
    inner.counters.push_back(parameters[0]);
    return any_element(own, inner, state.field_types());
  };
  return mixed(trace::for_loop(compute(Op::subtract, {count.value, index(dice.below(2))}), state, step, nowhere));
}

/// The state's first field counts down, so that the loop ends.
Staged any_while_loop(Dice dice, const Context& context) {
  const Extent count = any_extent(dice.part(), context, most_steps);
  const Staged state = any_element(dice.part(), context);
  const auto keep_going = [&, own = dice.part(), may_stop_early = dice.one_in(2)](const List& now) {
    const Staged left = is_positive(fields_of(now[0])[0]);
    return may_stop_early ? compute(Op::logical_and, {left, any_condition(own, in_loop(context, now[0]))}) : left;
  };
  const auto step = [&, own = dice.part()](const List& now) {
    return join({compute(Op::subtract, {fields_of(now[0])[0], index(1)}),
                 any_element(own, in_loop(context, now[0]), state.field_types())});
  };
  return mixed(trace::while_loop(join({count.value, state}), keep_going, step, nowhere));
}

Staged any_subroutine(Dice dice, const Context& context) {
  const Types types = any_types(dice);
  const trace::FunctionKey key = {.serial = trace::fresh_serial()};
  const auto body = [&, own = dice.part()](const List& parameters) {
    // It sees no variable but its own, and one constant array.
    const std::array<int, 3> table = {4, -1, 7};
    const ir::Field field = {i32, 0};
    const Array constant = {trace::constant({1, sizeof(int), &field, 1}, std::array<Index, 1>{3}, table.data()),
                            {{3, 3}}};
    Context inner = {
        .scalars = fields_of(parameters[0]), .arrays = {constant}, .work = 4, .may_fail = context.may_fail};
    const Context around = {.arrays = {constant}, .work = 4};
    inner.outside = &around;
    return any_element(own, inner);
  };
  const auto call = [&] {
    return trace::call_subroutine(key, body, {any_element(dice.part(), context, types)}, nowhere);
  };
  return mixed(join({call(), call()}));
}

Staged any_foreign_call(Dice dice, const Context& context) {
  static const trace::FunctionKey key = {.serial = trace::fresh_serial()};
  constexpr std::string_view source = "__device__ unsigned mix(unsigned a, unsigned b) { return a * 3 ^ b; }";
  const auto fallback = [](const List& x) {
    return compute(Op::bit_xor, {compute(Op::multiply, {x[0], number(u32, 3)}), x[1]});
  };
  const List arguments = {any_scalar(dice.scalar(), context, u32), any_scalar(dice.scalar(), context, u32)};
  return trace::call_foreign(key, "mix", source, fallback, arguments, nowhere);
}

Staged any_pick(Dice dice, const Context& context) {
  const Staged options = any_element(dice.part(), context, Types(3, any_type(dice)));
  return trace::pick(options, 3, any_position(dice.part(), context, index(3)), nowhere);
}

Staged any_mixed_fold(Dice dice, const Context& context) { return mixed(any_fold(dice, context)); }

constexpr std::array<Rule<Staged>, 15> scalar_rules = {{
    {22, any_variable},
    {3, any_constant},
    {30, any_table_operation},
    {7, any_derived_operation},
    {6, any_index_arithmetic},
    {9, any_read},
    {2, any_size},
    {5, any_choice},
    {5, any_mixed_fold},
    {5, any_reduction},
    {2, any_for_loop},
    {2, any_while_loop},
    {1, any_subroutine},
    {1, any_foreign_call},
    {1, any_pick},
}};

}  // namespace

Staged any_scalar(Dice dice, const Context& context) {
  const auto& rule = dice.rule(scalar_rules);
  return rule.make(dice, context);
}

Staged any_scalar(Dice dice, const Context& context, ScalarType type) { return cast(any_scalar(dice, context), type); }

Staged any_condition(Dice dice, const Context& context) {
  const Staged x = any_scalar(dice.scalar(), context);
  if (type_of(x) == boolean) return x;
  if (dice.one_in(3)) return compute(Derived::test_bit, {cast(x, i32), index(0)});
  return compute(Op::less,
                 {x, dice.one_in(3) ? any_scalar(dice.scalar(), context, type_of(x)) : number(type_of(x), 4)});
}

Staged any_element(Dice dice, const Context& context) {
  List fields(dice.pick<std::size_t>({1, 1, 1, 1, 2, 2, 3}));
  for (Staged& field : fields) field = any_scalar(dice.scalar(), context);
  return join(fields);
}

Staged any_element(Dice dice, const Context& context, const Types& types) {
  List fields;
  for (const ScalarType type : types) fields.push_back(any_scalar(dice.scalar(), context, type));
  return join(fields);
}

Staged any_position(Dice dice, const Context& context, const Staged& extent) {
  const Staged x =
      dice.one_in(2) ? any_index_arithmetic(dice.part(), context) : any_scalar(dice.scalar(), context, i64);
  if (dice.one_in(4))
    return compute(Op::min, {compute(Op::max, {x, index(0)}), compute(Op::subtract, {extent, index(1)})});
  return compute(Derived::floor_mod, {x, extent});
}

}  // namespace kiln::fuzz
