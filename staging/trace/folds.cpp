// Folds, the built-in reductions, and the matrix product.
#include <array>

#include "staging/trace/scalars.hpp"
#include "staging/trace/shapes.hpp"

namespace kiln::trace {
namespace {

struct Folder {
  Values init;
  Operator op;
  bool commutative = false;
  bool with_position = false;  ///< Whether each element gets its row-major position as a last field.
};

Values fold_over(const Builder& b, const Values& extents, const Folder& folder, const ElementFunction& element) {
  const ir::Region elements = b.region(extents, [&](const Values& at) {
    return folder.with_position ? joined(element(at), {b.flatten(at, extents)}) : element(at);
  });
  // The last position loses every tie, and keeps the result's bounds tight.
  Values init = folder.init;
  if (folder.with_position) init.push_back(b.apply(Op::subtract, {b.product(extents), b.index(1)}));
  Values results = b.fold({folder.commutative}, elements, init, b.combine(init, folder.op));
  return folder.with_position ? Values{results.back()} : results;
}

Values without(Values values, std::size_t axis) {
  values.erase(values.begin() + static_cast<std::ptrdiff_t>(axis));
  return values;
}

Staged fold_array(const Builder& b, const PortValues& xs, std::optional<int> axis, const Folder& folder) {
  if (!axis) return b.wrap_element(fold_over(b, xs.extents, folder, [&](const Values& at) { return b.read(xs, at); }));
  const std::size_t k = axis_of(b, xs, *axis);
  return b.wrap(b.generate(without(xs.extents, k), [&](const Values& outer) {
    return fold_over(b, {xs.extents[k]}, folder, [&](const Values& inner) {
      Values at = outer;
      at.insert(at.begin() + static_cast<std::ptrdiff_t>(k), inner.front());
      return b.read(xs, at);
    });
  }));
}

/// The array, constrained so that each result of a fold has an element to come from.
PortValues non_empty(const Builder& b, PortValues xs, std::optional<int> axis) {
  const std::size_t k = axis_of(b, xs, axis.value_or(0));
  Value condition = b.less(b.index(0), axis ? xs.extents[k] : b.product(xs.extents));
  if (axis) condition = b.either(condition, b.equal(b.product(without(xs.extents, k)), b.index(0)));
  xs.extents[k] =
      constrain(b, condition, {xs.extents[k]}, "an array of shape {} has no element to give", {xs.extents})[0];
  return xs;
}

/// Starts from `neutral`, which for a complex number is the real part.
Folder built_in(const Builder& b, Op op, const Values& like, double neutral) {
  Values init = {b.number(like.front(), neutral)};
  if (like.size() == 2) init.push_back(b.number(like.back(), 0));
  const auto apply = [&b, op](const Values& x, const Values& y) { return apply_to_elements(b, op, {x, y}); };
  return {.init = init, .op = apply, .commutative = true};
}

/// The least value of the field's type for `max`, and the greatest for `min`.
Folder extreme(const Builder& b, Op op, const Values& like) {
  const bool boolean = b.type_of(like.front()) == ScalarType::boolean;
  return built_in(b, op, like, op == Op::min ? infinity : boolean ? 0 : -infinity);
}

/// Ties go to the lower position, so the order of folding does not matter.
Folder position_of_extreme(const Builder& b, Op op, const Values& like) {
  const auto better = [&b, op](const Values& x, const Values& y) {
    // Whether one value wins over another that comes later.
    const auto holds = [&](Value first, Value later) {
      const Value ahead = b.apply(Op::less_equal, op == Op::min ? Values{first, later} : Values{later, first});
      return ir::is_floating(b.type_of(first)) ? b.either(b.apply(Op::not_equal, {first, first}), ahead) : ahead;
    };
    return b.select(b.select(b.less(x[1], y[1]), holds(x[0], y[0]), b.negation(holds(y[0], x[0]))), x, y);
  };
  return {.init = extreme(b, op, like).init, .op = better, .commutative = true, .with_position = true};
}

struct BuiltIn {
  std::string_view name;
  Op op;
};

// `all_of` and `any_of` use the operators that do not short-circuit, so the faults that they report have no order.
constexpr std::array built_ins = std::to_array<BuiltIn>({{"sum", Op::add},
                                                         {"product", Op::multiply},
                                                         {"minimum", Op::min},
                                                         {"maximum", Op::max},
                                                         {"all_of", Op::bit_and},
                                                         {"any_of", Op::bit_or},
                                                         {"argmin", Op::min},
                                                         {"argmax", Op::max}});

}  // namespace

Staged fold(const Staged& xs, std::optional<int> axis, const Staged& init, Body op, Location where) {
  const Builder b("fold", where);
  const PortValues source = b.open(xs);
  return fold_array(b, source, axis, {b.open(init).fields, b.users_operator(op)});
}

Staged reduce(Reduction kind, const Staged& xs, std::optional<int> axis, Location where) {
  const auto [name, op] = built_ins.at(static_cast<std::size_t>(kind));
  const Builder b(name, where);
  const PortValues source = b.open(xs);
  if (op != Op::min && op != Op::max) {
    return fold_array(b, source, axis, built_in(b, op, source.fields, op == Op::add || op == Op::bit_or ? 0 : 1));
  }
  const bool wants_position = kind == Reduction::argmin || kind == Reduction::argmax;
  const Folder folder = wants_position ? position_of_extreme(b, op, source.fields) : extreme(b, op, source.fields);
  return fold_array(b, non_empty(b, source, axis), axis, folder);
}

Staged matmul(const Staged& a, const Staged& b, Location where) {
  const Builder product("matmul", where);
  const PortValues left = product.open(a);
  const PortValues right = product.open(b);
  const Values inner = equate(product, {left.extents[1]}, {right.extents[0]},
                              "shapes {} and {} differ in their inner extents", {left.extents, right.extents});

  const Values extents = validate(product, {left.extents[0], right.extents[1]});
  return product.wrap(
      product.contract(Builder::contraction(ir::matrix_product(), joined(extents, inner), left.fields, right.fields)));
}

}  // namespace kiln::trace
