// Checks derivatives against differences, for `testing::matches_finite_differences`.
//
// One parameter moves along a random direction v, and the results are weighted by random numbers u. That makes a
// function of one number, whose slope can be had in three ways: from two values close together, as <u, Jv> in forward
// mode, and as <Jᵀu, v> in reverse mode. A wrong entry anywhere in the Jacobian J makes them differ.
#include <cmath>
#include <range/v3/view/zip.hpp>

#include <kiln/detail/trace_derivatives.hpp>

#include "staging/derivatives/copying.hpp"
#include "staging/trace/scalars.hpp"

namespace kiln::trace::derivatives {
namespace {

/// The gap between 1 and the next number of a floating type.
double epsilon_of(const Builder& b, Value like) {
  const Value one = b.number(like, 1);
  const Value gap = b.cast(ScalarType::f64, b.minus(b.apply(Op::nextafter, {one, b.number(like, 2)}), one));
  return ir::from_bits<double>(b.graph()[gap].as<ir::Constant>().bits);
}

class Prober {
 public:
  Prober(const Builder& b, std::uint64_t seed) : b_(b), seed_(seed) {}

  /// Each floating field of some ports becomes an array of `f(element, weight)`, where a field's weights are the same
  /// in each call. They have a size between ½ and 1, and either sign.
  [[nodiscard]] Ports weighted(Ports ports, const std::function<Value(Value, Value)>& f) const {
    for (std::uint64_t salt = seed_ << 16; PortValues & port : ports) {
      for (Value& field : port.fields) {
        if (!ir::is_floating(b_.type_of(field))) continue;
        ++salt;
        field = tabulated(b_, port.extents, [&](const Values& at) {
          return f(element_at(b_, field, at), b_.cast(b_.type_of(field), weight(b_.flatten(at, port.extents), salt)));
        });
      }
    }
    return ports;
  }

  /// The sum of `f(x, y)`, in `double`, over the floating fields of two values of one shape.
  [[nodiscard]] Value summed(const Ports& xs, const Ports& ys, const std::function<Value(Value, Value)>& f) const {
    Value sum = b_.zero(ScalarType::f64);
    for (const auto& [first, second] : ranges::views::zip(xs, ys)) {
      for (const auto& [x, y] : ranges::views::zip(first.fields, second.fields)) {
        if (!ir::is_floating(b_.type_of(x))) continue;
        const Region terms = b_.region(first.extents, [&, x = x, y = y](const Values& at) {
          return Values{
              f(b_.cast(ScalarType::f64, element_at(b_, x, at)), b_.cast(ScalarType::f64, element_at(b_, y, at)))};
        });
        sum = b_.plus(sum, (first.extents.empty() ? terms.results : reduced(b_, Op::add, terms)).front());
      }
    }
    return sum;
  }

 private:
  [[nodiscard]] Value weight(Value position, std::uint64_t salt) const {
    const auto word = [&](std::uint64_t bits) { return b_.graph().constant(ScalarType::u64, bits); };
    constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
    Value bits = b_.plus(b_.cast(ScalarType::u64, position), word(salt * golden_ratio));
    for (int round = 0; round < 3; ++round)
      bits =
          b_.times(b_.apply(Op::bit_xor, {bits, b_.apply(Op::shift_right, {bits, b_.index(31)})}), word(golden_ratio));
    const Value share = b_.apply(Op::ldexp, {b_.cast(ScalarType::f64, b_.cast(ScalarType::i64, bits)), b_.index(-64)});
    return b_.plus(share, b_.apply(Op::copysign, {b_.number(share, 0.5), share}));
  }

  const Builder& b_;
  std::uint64_t seed_;
};

Values slopes(const Builder& b, const ir::Program& f, const List& arguments, std::size_t moved, std::uint64_t seed) {
  const Location where = b.scope().location;
  const auto of_one = [&](const List& own) {
    List all = arguments;
    all[moved] = own.front();
    return call_program(f, all, where);
  };
  const Ports x = b.open_all(arguments[moved]);
  const Ports y = b.open_all(of_one({arguments[moved]}));
  double epsilon = 0;
  for (const Value field : joined(flattened(x), flattened(y))) {
    if (ir::is_floating(b.type_of(field))) epsilon = std::max(epsilon, epsilon_of(b, field));
  }
  const double step = std::cbrt(epsilon);
  const Prober along(b, 2 * seed);
  const Prober across(b, (2 * seed) + 1);
  const auto direction = [&](Value at, Value weight) {
    return b.times(weight, b.max(magnitude(b, at), b.number(at, 1)));
  };
  const auto weights_for = [&](const Ports& results) {
    return across.weighted(results, [](Value, Value weight) { return weight; });
  };
  const auto product = [&](Value p, Value q) { return b.times(p, q); };
  const auto size = [&](Value p, Value q) { return magnitude(b, b.times(p, q)); };
  const auto value_at = [&](double distance) {
    const auto move = [&](Value at, Value weight) {
      return b.plus(at, b.times(b.number(at, distance), direction(at, weight)));
    };
    const Ports results = b.open_all(of_one({b.wrap(along.weighted(x, move))}));
    return across.summed(results, weights_for(results), product);
  };
  const auto second_half = [&](const Staged& both) {
    return b.open_all(ports(both, y.size(), both.port_count() - y.size()));
  };

  const Ports v = along.weighted(x, direction);
  const Ports u = weights_for(y);
  const Ports pushed = second_half(jvp(of_one, {arguments[moved]}, {b.wrap(v)}, where));
  const Ports pulled = second_half(vjp("vjp", of_one, {arguments[moved]}, {true}, b.wrap(u), where));
  const Value scale = b.plus(across.summed(pushed, u, size), along.summed(pulled, v, size));
  const auto times = [&](double factor, Value value) { return b.times(b.number(value, factor), value); };
  const auto difference_over = [&](double distance) {
    const Value ahead = value_at(distance);
    return times(0.5 / distance, b.minus(ahead, value_at(-distance)));
  };
  // A difference loses digits to rounding. It is also off because the function curves, which a longer step shows.
  constexpr double margin = 16;
  const Value difference = difference_over(step);
  const Value noise = b.plus(times(margin * epsilon / step, b.plus(across.summed(y, u, size), scale)),
                             magnitude(b, b.minus(difference, difference_over(2 * step))));
  return {difference, across.summed(pushed, u, product), along.summed(pulled, v, product), scale, noise};
}

}  // namespace

std::shared_ptr<const ir::Program> three_slopes(const ir::Program& f, std::size_t port, std::uint64_t seed) {
  const auto body = [&](const List& arguments) {
    const Builder b("matches_finite_differences", {});
    return b.wrap_element(slopes(b, f, arguments, port, seed));
  };
  return reify({f.signature.parameters, {}}, body, {});
}

}  // namespace kiln::trace::derivatives
