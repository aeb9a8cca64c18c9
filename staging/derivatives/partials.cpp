#include "staging/derivatives/partials.hpp"

#include <array>
#include <cmath>
#include <numbers>

#include "staging/derivatives/hints.hpp"
#include "staging/trace/scalars.hpp"

namespace kiln::trace::derivatives {
namespace {

/// A floating value with the usual operators, so that the rules can be written as a textbook has them.
struct Real {
  const Builder* b;
  Value value;

  [[nodiscard]] Real operator()(Op op) const { return {b, b->apply(op, {value})}; }
  [[nodiscard]] Real operator()(Op op, Real y) const { return {b, b->apply(op, {value, y.value})}; }
  [[nodiscard]] Real number(double x) const { return {b, b->number(value, x)}; }

  /// Zero where `x` is.
  [[nodiscard]] Real unless_zero(Real x) const { return {b, b->zero_unless(x(Op::not_equal, number(0)).value, value)}; }

  friend Real operator-(Real x) { return x(Op::negate); }
  friend Real operator+(Real x, Real y) { return x(Op::add, y); }
  friend Real operator-(Real x, Real y) { return x(Op::subtract, y); }
  friend Real operator*(Real x, Real y) { return x(Op::multiply, y); }
  friend Real operator/(Real x, Real y) { return x(Op::divide, y); }
  friend Real operator+(double x, Real y) { return y.number(x) + y; }
  friend Real operator-(double x, Real y) { return y.number(x) - y; }
  friend Real operator-(Real x, double y) { return x - x.number(y); }
  friend Real operator*(double x, Real y) { return y.number(x) * y; }
  friend Real operator/(double x, Real y) { return y.number(x) / y; }
};

/// The slope of `lgamma`. The argument is moved up by 10, where the asymptotic series has converged; and one below a
/// half is first reflected, by ψ(x) = ψ(1 - x) - π / tan(πx).
Real digamma(Real x) {
  constexpr int shift = 10;
  constexpr std::array series = {1. / 12, -691. / 32760, 1. / 132, -1. / 240, 1. / 252, -1. / 120, 1. / 12};
  const Builder& b = *x.b;
  const Value reflects = x(Op::less, x.number(0.5)).value;
  const Real start = {&b, b.select(reflects, (1 - x).value, x.value)};
  const Real far = shift + start;
  Real tail = x.number(0);
  for (const double coefficient : series) tail = (coefficient + tail) / (far * far);
  Real sum = far(Op::log) - 0.5 / far - tail;
  for (int k = 0; k < shift; ++k) sum = sum - 1 / (k + start);
  const Real reflection = std::numbers::pi / (std::numbers::pi * (x - x(Op::rint)))(Op::tan);
  return {&b, b.select(reflects, (sum - reflection).value, sum.value)};
}

/// The slope of a smooth operation `r = op(x)` or `r = op(x, y)`, by its first operand or else its second.
Real smooth_slope(Op op, Real x, Real y, Real r, bool by_first) {
  using std::numbers::ln10, std::numbers::ln2, std::numbers::inv_sqrtpi;
  // clang-format off
  switch (op) {
    case Op::divide: return by_first ? 1 / y : -(r * (1 / y));
    case Op::sqrt: return 0.5 / r;
    case Op::rsqrt: return -0.5 * r / x;
    case Op::cbrt: return 1 / (3 * r * r);
    case Op::exp: return r;
    case Op::exp2: return ln2 * r;
    case Op::expm1: return x(Op::exp);
    case Op::log: return 1 / x;
    case Op::log2: return (1 / ln2) / x;
    case Op::log10: return (1 / ln10) / x;
    case Op::log1p: return 1 / (1 + x);
    case Op::sin: return x(Op::cos);
    case Op::cos: return -x(Op::sin);
    case Op::tan: return 1 + r * r;
    case Op::asin: return 1 / ((1 - x) * (1 + x))(Op::sqrt);
    case Op::acos: return -1 / ((1 - x) * (1 + x))(Op::sqrt);
    case Op::atan: return 1 / (1 + x * x);
    case Op::sinh: return x(Op::cosh);
    case Op::cosh: return x(Op::sinh);
    case Op::tanh: return (1 - r) * (1 + r);
    case Op::asinh: return 1 / x(Op::hypot, x.number(1));
    case Op::acosh: return 1 / ((x - 1)(Op::sqrt) * (1 + x)(Op::sqrt));
    case Op::atanh: return 1 / ((1 - x) * (1 + x));
    case Op::erf: return 2 * inv_sqrtpi * (-(x * x))(Op::exp);
    case Op::erfc: return -2 * inv_sqrtpi * (-(x * x))(Op::exp);
    case Op::lgamma: return digamma(x);
    case Op::tgamma: return r * digamma(x);
    case Op::pow:
      if (by_first) return {x.b, protected_product(*x.b, y.value, x(Op::pow, y - 1).value)};
      return (r * x(Op::log)).unless_zero(x);
    case Op::atan2: return (by_first ? y : -x) / x(Op::hypot, y) / x(Op::hypot, y);
    case Op::hypot: return ((by_first ? x : y) / r).unless_zero(r);
    case Op::fmod:
    case Op::remainder: return by_first ? x.number(1) : ((r - x) / y)(Op::rint);
    default: x.b->reject(std::string(ir::describe(op).name) + " has no derivative");
  }
  // clang-format on
}

std::optional<double> known_number(const Graph& graph, Value x) {
  if (!graph[x].is<ir::Constant>()) return std::nullopt;
  const ir::Operands bits = {graph[x].as<ir::Constant>().bits};
  return ir::from_bits<double>(ir::describe(Op::cast).evaluate(graph.type_of(x), ScalarType::f64, bits));
}

Value is_zero(const Builder& b, Value x) { return b.equal(x, b.number(x, 0)); }

Value product_unless(const Builder& b, Value vanishes, Value amount, Value factor) {
  const Value product = b.select(vanishes, b.number(amount, 0), b.times(amount, factor));
  return hinted(b, ir::Hint::Role::product, {constant(b, product)}, {amount, factor}).front();
}

Value plain_product(const Builder& b, Value amount, Value factor) {
  if (known_number(b.graph(), amount) == 1) return factor;
  return known_number(b.graph(), factor) == 1 ? amount : b.times(amount, factor);
}

/// Where `min`, `max`, `fmin` or `fmax` gives its first operand, as it does in a tie.
Value takes_first(const Builder& b, Op op, Value x, Value y) {
  const Value ahead = op == Op::min || op == Op::fmin ? b.at_most(x, y) : b.at_most(y, x);
  return b.either(ahead, is_nan(b, op == Op::min || op == Op::max ? x : y));
}

}  // namespace

bool is_stepped(Op op) {
  return op == Op::floor || op == Op::ceil || op == Op::trunc || op == Op::round || op == Op::rint || op == Op::logb;
}

bool drops_operand(const Graph& graph, const Node& node) {
  if (!node.applies(Op::select)) return node.applies(Op::fmin) || node.applies(Op::fmax);
  const auto [condition, yes, no] = as_select(node);
  const auto is_guarded = [&, condition = condition](Value side, bool when) {
    if (!graph[side].is<ir::Read>()) return graph[side].is<ir::Constant>();
    const Value guard = as_read(graph[side]).guard;
    return when ? guard == condition
                : graph[guard].applies(Op::logical_not) && as_unary(graph[guard]).operand == condition;
  };
  const bool is_seam = graph[condition].applies(Op::less) && graph[as_binary(graph[condition]).left].is<ir::Counter>();
  return yes != no && !(is_seam && is_guarded(yes, true) && is_guarded(no, false));
}

Value protected_product(const Builder& b, Value amount, Value factor) {
  const std::optional<double> known_amount = known_number(b.graph(), amount);
  if (known_amount == 0) return amount;
  if (known_amount || std::isfinite(known_number(b.graph(), factor).value_or(infinity)))
    return plain_product(b, amount, factor);
  return product_unless(b, is_zero(b, amount), amount, factor);
}

Value doubly_protected_product(const Builder& b, Value amount, Value factor) {
  return product_unless(b, b.either(is_zero(b, amount), is_zero(b, factor)), amount, factor);
}

std::optional<Value> times_slope(const Builder& b, Value result, std::size_t operand, Value amount, bool is_chosen) {
  const Node& node = b.graph()[result];
  const Op op = node.as<ir::Apply>().op;
  const Value x = node.operands.front();
  const Value y = node.operands[std::min<std::size_t>(1, node.operands.size() - 1)];
  const bool by_first = operand == 0;
  const Value zero = b.number(amount, 0);
  const Value negated = b.apply(Op::negate, {amount});
  const auto one_side = [&](Value condition, bool when) {
    return when ? b.select(condition, amount, zero) : b.select(condition, zero, amount);
  };
  switch (op) {
    case Op::add:
    case Op::cast:
    case Op::bit_cast:
      return amount;
    case Op::subtract:
      return by_first ? amount : negated;
    case Op::negate:
      return negated;
    case Op::multiply:
    case Op::fma:
      if (operand == 2) return amount;
      return (is_chosen ? protected_product : plain_product)(b, amount, by_first ? y : x);
    case Op::select:
      return one_side(x, operand == 1);
    case Op::min:
    case Op::max:
    case Op::fmin:
    case Op::fmax:
      return one_side(takes_first(b, op, x, y), by_first);
    case Op::abs:
      return b.select(b.less(zero, x), amount, b.zero_unless(b.less(x, zero), negated));
    case Op::copysign: {
      const auto sign = [&](Value of) { return b.apply(Op::copysign, {b.number(of, 1), of}); };
      return by_first ? std::optional(b.select(b.equal(sign(x), sign(y)), amount, negated)) : std::nullopt;
    }
    case Op::fdim:
      return b.zero_unless(b.less(y, x), by_first ? amount : negated);
    case Op::nextafter:
      return by_first ? std::optional(amount) : std::nullopt;
    case Op::ldexp:
      return b.apply(Op::ldexp, {amount, y});
    default:
      return protected_product(b, amount, smooth_slope(op, {&b, x}, {&b, y}, {&b, result}, by_first).value);
  }
}

}  // namespace kiln::trace::derivatives
