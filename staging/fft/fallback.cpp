// The transform of n numbers is X[k] = the sum of x[j] w^(jk), where w turns by 1 / n of a circle.
//
// If n is a power of two, Stockham's algorithm computes it in log2(n) passes, each of which is one map. Any other n
// goes through Bluestein's. Since jk = (j^2 + k^2 - (k - j)^2) / 2, with the *chirp* c[k] = w^(k^2 / 2),
//
//   X[k] = c[k] * the sum of (x[j] c[j]) conj(c[k - j])
//
// That sum is a convolution. It can be padded to a power of two, and so takes three of Stockham's transforms.
//
// Often only the call knows n, so one program does both. Its first transform is of x itself or of x c, and the arrays
// of Bluestein's other steps are empty where they are not needed. For a fixed n, the passes remove what is unused.
#include "staging/fft/fallback.hpp"

#include <numbers>

namespace kiln::trace::fft {
namespace {

Values with_last(Values values, Value last) {
  values.back() = last;
  return values;
}

Values conjugate(const Builder& b, const Values& z) { return {z[0], b.apply(Op::negate, {z[1]})}; }

/// Transforms rows of complex numbers, of one type and in one direction.
class RowTransformer {
 public:
  RowTransformer(const Builder& b, const ir::FourierRoutine& routine)
      : b_(b), type_(routine.type), is_inverse_(routine.is_inverse) {}

  /// A function for the elements of the transform of an array, whose elements `signal` gives under a guard.
  template <class Signal>
  [[nodiscard]] ElementFunction transform(const Values& extents, Signal signal) const {
    const Value n = extents.back();
    const Value is_direct = b_.equal(masked(n, b_.minus(n, b_.index(1))), b_.index(0));
    const Value convolves = b_.negation(is_direct);
    const Value room = b_.apply(Op::shift_left, {b_.index(2), bit_width(b_.minus(n, b_.index(1)))});
    const Value m = b_.select(is_direct, n, room);
    const PortValues twiddles = b_.generate({m}, [&](const Values& k) { return turn(k[0], m); });
    const PortValues chirps =
        b_.generate({b_.zero_unless(convolves, n)}, [&](const Values& k) { return chirp(k[0], n); });

    const PortValues first = stockham(twiddles, b_.generate(with_last(extents, m), [&](const Values& at) {
      const Value is_inside = b_.less(at.back(), n);
      const Values x = signal(at, is_inside);
      return b_.select(is_direct, x, b_.plain_product(x, b_.read(chirps, {at.back()}, b_.both(convolves, is_inside))));
    }));

    const Value padded = b_.zero_unless(convolves, room);
    const PortValues filter = stockham(twiddles, b_.generate({padded}, [&](const Values& k) {
      const Value distance = b_.min(k[0], b_.minus(padded, k[0]));
      return conjugate(b_, b_.read(chirps, {distance}, b_.less(distance, n)));
    }));
    const Value share = b_.apply(Op::divide, {b_.cast(type_, b_.index(1)), b_.cast(type_, m)});
    const PortValues backwards = stockham(twiddles, b_.generate(with_last(extents, padded), [&](const Values& at) {
      return b_.plain_product(b_.read(first, at), b_.plain_product({share}, b_.read(filter, {at.back()})));
    }));

    // To transform twice is to reverse, so the convolution is read backwards.
    return [=, this](const Values& at) {
      const Value mirrored = masked(b_.minus(m, at.back()), b_.minus(m, b_.index(1)));
      const Values sum = b_.read(backwards, with_last(at, mirrored), convolves);
      const Values indirect = b_.plain_product(b_.read(chirps, {at.back()}, convolves), sum);
      return b_.select(is_direct, b_.read(first, at, is_direct), indirect);
    };
  }

 private:
  [[nodiscard]] Value masked(Value x, Value mask) const { return b_.apply(Op::bit_and, {x, mask}); }

  /// The count of bits that a number needs. It is 0 for one that is not positive.
  [[nodiscard]] Value bit_width(Value x) const {
    return b_.minus(b_.index(64), b_.cast(ScalarType::i64, b_.apply(Op::countl_zero, {b_.max(x, b_.index(0))})));
  }

  /// The complex number that turns by `parts / whole` of a circle, which is not negative. Whole quarters are taken out
  /// in integers, so that they are exact and the angle that is left is small. That is then worked on in `double`.
  [[nodiscard]] Values turn(Value parts, Value whole) const {
    const Value fourfold = b_.times(parts, b_.index(4));
    const Value quarters = b_.apply(Op::divide, {b_.plus(fourfold, b_.apply(Op::divide, {whole, b_.index(2)})), whole});
    const Value rest = b_.cast(ScalarType::f64, b_.minus(fourfold, b_.times(quarters, whole)));
    const Value share = b_.apply(Op::divide, {rest, b_.cast(ScalarType::f64, whole)});
    const Value angle = b_.times(share, b_.number(share, std::numbers::pi / 2));
    Values z = {b_.cast(type_, b_.apply(Op::cos, {angle})), b_.cast(type_, b_.apply(Op::sin, {angle}))};
    const auto minus = [&](Value x) { return b_.apply(Op::negate, {x}); };
    z = b_.select(b_.equal(masked(quarters, b_.index(1)), b_.index(0)), z, {minus(z[1]), z[0]});
    z = b_.select(b_.equal(masked(quarters, b_.index(2)), b_.index(0)), z, {minus(z[0]), minus(z[1])});
    return is_inverse_ ? z : conjugate(b_, z);
  }

  /// A turn by k^2 / 2n. The square may overflow, so nearly all of its whole circles are estimated in `double`, and are
  /// subtracted in integers that wrap. What is left is small, and so is exact.
  [[nodiscard]] Values chirp(Value k, Value n) const {
    const auto real = [&](Value x) { return b_.cast(ScalarType::f64, x); };
    const auto wrapping = [&](Value x) { return b_.cast(ScalarType::u64, x); };
    const Value whole = b_.times(n, b_.index(2));
    const Value estimate = b_.cast(ScalarType::i64, b_.apply(Op::divide, {b_.times(real(k), real(k)), real(whole)}));
    const Value circles = wrapping(b_.minus(estimate, b_.index(1)));
    const Value parts = b_.minus(b_.times(wrapping(k), wrapping(k)), b_.times(circles, wrapping(whole)));
    return turn(b_.cast(ScalarType::i64, parts), whole);
  }

  /// The transforms of rows whose length m is a power of two, or 0. `twiddles[t]` turns by t / m.
  ///
  /// Between passes a row is a table, with a column for each of several interleaved parts of the signal, which holds
  /// that part's transform. It starts as one line of m parts. A pass joins each column of the left half to its partner
  /// in the right half, into a transform that is twice as long, until one column is left.
  [[nodiscard]] PortValues stockham(const PortValues& twiddles, const PortValues& rows) const {
    const Value m = rows.extents.back();
    const Value last = b_.minus(m, b_.index(1));
    const auto pass = [&](const List& state) {
      const Value columns = b_.apply(Op::shift_right, {m, b_.plus(b_.open_scalar(state[0]), b_.index(1))});
      const PortValues before = b_.open(state[1]);
      return b_.wrap(b_.generate(rows.extents, [&](const Values& at) {
        const Value column = masked(at.back(), b_.minus(columns, b_.index(1)));
        const Value line_start = b_.minus(at.back(), column);
        const Value left = b_.plus(masked(b_.times(line_start, b_.index(2)), last), column);
        const Values even = b_.read(before, with_last(at, left));
        const Values odd = b_.read(before, with_last(at, b_.plus(left, columns)));
        const Values turned = b_.plain_product(odd, b_.read(twiddles, {line_start}));
        return Values{b_.plus(even[0], turned[0]), b_.plus(even[1], turned[1])};
      }));
    };
    return b_.open(trace::for_loop(b_.wrap_element({bit_width(last)}), b_.wrap(rows), pass, b_.scope().location));
  }

  const Builder& b_;
  ScalarType type_;
  bool is_inverse_;
};

}  // namespace

// A real routine is the complex one on the whole signal, or on the whole spectrum.
PortValues staged_fourier(const Builder& b, const ir::FourierRoutine& routine, const PortValues& xs, Value n,
                          const Values& extents) {
  const auto signal = [&](const Values& at, Value guard) -> Values {
    if (routine.takes_real()) return {b.read(xs, at, guard).front(), b.zero(routine.type)};
    if (!routine.gives_real()) return b.read(xs, at, guard);
    const Value mirrored = b.minus(n, at.back());
    const Values z = b.read(xs, with_last(at, b.min(at.back(), mirrored)), guard);
    return b.select(b.less(mirrored, at.back()), conjugate(b, z), z);
  };
  const RowTransformer transformer(b, routine);
  const ElementFunction element = transformer.transform(with_last(extents, n), signal);
  return b.generate(extents, [&](const Values& at) {
    const Values z = element(at);
    return routine.gives_real() ? Values{z[0]} : z;
  });
}

}  // namespace kiln::trace::fft
