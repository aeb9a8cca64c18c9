// The distributions. Each is a `Generate` whose element turns a few random words into one number.
//
// A key's *stream* is the words of its blocks 0, 1, 2 and so on, four to a block. A distribution that needs w words for
// an element takes, for the element at row-major position p, the w words from p * w on:
//
//   block              0               1
//   words              a  b  c  d      e  f  g  h
//   uniform<float>     0  1  2  3      4  5  6  7
//   uniform<double>    0     1         2     3
//
// Every floating product that meets a sum here is exact. So the bits do not depend on whether a target rounds the two
// together. tests/random pins the results, which must stay the same in every release.
#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <numbers>

#include <kiln/detail/trace_random.hpp>

#include "staging/random/philox.hpp"
#include "staging/trace/shapes.hpp"

namespace kiln::trace::random {
namespace {

constexpr Index words_in_block = 4;

/// Makes the arrays of one call of a distribution.
class Sampler {
 public:
  Sampler(const Builder& b, const Draw& draw)
      : b_(b), key_(b.open(draw.key).fields), extents_(b.to_indices(b.open(draw.shape).fields)) {
    if (!extents_.empty()) extents_ = validate(b, extents_);
  }

  /// Run number `run` of the stream, when that is cut into runs of 1, 2 or 4 words.
  [[nodiscard]] Values words(Value run, Index length) const {
    const Index runs_in_block = words_in_block / length;
    Values words = random_block(b_, key_, detail::philox::Purpose::draw, quotient(run, runs_in_block));
    const Value within = remainder(run, runs_in_block);
    for (Index half = runs_in_block / 2; half > 0; half /= 2) {
      const auto middle = words.begin() + (half * length);
      const Value is_early = b_.less(remainder(within, 2 * half), b_.index(half));
      words = b_.select(is_early, Values(words.begin(), middle), Values(middle, words.end()));
    }
    return words;
  }

  /// The array of `f(position)`, or without a shape just `f(0)`.
  template <class F>
  [[nodiscard]] Staged each_position(F f) const {
    return b_.wrap(b_.generate(
        extents_, [&](const Values& at) { return Values{f(at.empty() ? b_.index(0) : b_.flatten(at, extents_))}; }));
  }

  [[nodiscard]] Value quotient(Value x, Index by) const { return b_.apply(Op::divide, {x, b_.index(by)}); }
  [[nodiscard]] Value remainder(Value x, Index by) const { return b_.apply(Op::modulo, {x, b_.index(by)}); }

 private:
  const Builder& b_;
  Values key_;
  Values extents_;
};

/// A type of 64 bits takes two words, the low one first. Any other takes one.
Index words_for(ScalarType type) { return ir::size_of(type) == 8 ? 2 : 1; }

Value scaled(const Builder& b, Value x, double factor) { return b.times(x, b.number(x, factor)); }

/// The number with these words as its digits, over 2^32 or 2^64, and rounded once. If the last word is signed, so is
/// the result. Each word is converted by itself, since most CPUs have no vector instruction that converts 64 bits.
Value fraction(const Builder& b, const Values& words) {
  if (words.size() == 1) return scaled(b, b.cast(ScalarType::f32, words[0]), 0x1p-32);
  const Value low = b.cast(ScalarType::f64, words[0]);
  return scaled(b, b.plus(low, scaled(b, b.cast(ScalarType::f64, words[1]), 0x1p32)), 0x1p-64);
}

Value masked(const Builder& b, Op op, Value word, std::uint32_t mask) {
  return b.apply(op, {word, b.graph().constant(ScalarType::u32, mask)});
}

/// In [0, 1). The bits that the type has no room for are cleared, since rounding could carry them up to 1.
Value uniform_from(const Builder& b, Values words, ScalarType type) {
  const int digits = ir::with_type(type, []<class T>(T) { return std::numeric_limits<T>::digits; });
  const int spare_bits = (32 * static_cast<int>(words.size())) - digits;
  words[0] = masked(b, Op::bit_and, words[0], ~0U << spare_bits);
  return fraction(b, words);
}

/// -log(u), for a uniform u. It keeps all the bits of a small u, which make the tail, and sets the last so that u > 0.
Value exponential_from(const Builder& b, Values words) {
  words[0] = masked(b, Op::bit_or, words[0], 1);
  return b.apply(Op::abs, {b.apply(Op::log, {fraction(b, words)})});
}

/// Box and Muller's method. A point at a uniform angle, whose squared distance from the origin is exponential with mean
/// 2, has two independent normal coordinates. Even positions take the sine's and odd ones the cosine's, which is the
/// sine a quarter of a turn further on.
Value normal_from(const Builder& b, const Values& words, Value is_odd) {
  const auto middle = words.begin() + (std::ssize(words) / 2);
  const Value radius = b.apply(Op::sqrt, {scaled(b, exponential_from(b, {words.begin(), middle}), 2)});
  Values turn(middle, words.end());
  const Value quarter = b.zero_unless(is_odd, b.graph().constant(ScalarType::u32, 1U << 30));
  turn.back() = b.cast(ScalarType::i32, b.plus(turn.back(), quarter));
  return b.times(radius, b.apply(Op::sin, {scaled(b, fraction(b, turn), 2 * std::numbers::pi)}));
}

/// Whether `x < y`, for integers of any two types.
Value is_below(const Builder& b, Value x, Value y) {
  const auto is_negative = [&](Value z) {
    return ir::is_signed_integer(b.type_of(z)) ? b.less(z, b.number(z, 0)) : b.boolean(false);
  };
  const Value by_bits = b.less(widened(b, x), widened(b, y));
  const Value x_is_negative = is_negative(x);
  return b.select(b.equal(x_is_negative, is_negative(y)), by_bits, x_is_negative);
}

/// `high - low - 1` as a u64, or poison unless there are numbers from `low` up to `high`, and all are of this type.
Value checked_span(const Builder& b, ScalarType type, Value low, Value high) {
  const ir::Interval range = ir::range_of(type);
  const Value least = b.graph().constant(type, static_cast<ir::Bits>(range.low));
  const Value most = b.graph().constant(type, static_cast<ir::Bits>(range.high));
  const Value last = b.minus(high, b.number(high, 1));
  const Value leaves_type = b.either(is_below(b, low, least), is_below(b, most, last));
  const auto check = [&](Value condition, Value value, std::string_view problem) {
    const std::string message = fmt::format("{}: {}", b.name(), problem);
    return b.check(b.site(ir::Site::Kind::fault, message), condition, value, {b.to_index(low), b.to_index(high)});
  };
  const Value is_empty = b.negation(is_below(b, low, high));
  const Value span = check(b.either(is_empty, b.negation(leaves_type)), b.minus(widened(b, last), widened(b, low)),
                           fmt::format("the numbers from {{}} up to {{}} do not all fit in {}", ir::name_of(type)));
  return check(b.negation(is_empty), span, "there is no number from {} up to {}, which is excluded");
}

/// The whole part of `x * (span + 1) / 2^128`, as words, where `x` is a block. Both are given as words, the low first.
///
/// Some results come from one more value of `x` than others do. That is one in 2^64 or more, so it needs no second try
/// as a narrower `x` would, and no loop. This is long multiplication, into a total that starts as `x`.
Values scaled_down(const Builder& b, const Values& x, const Values& span) {
  Values total = x;
  for (std::size_t row = 0; row < span.size(); ++row) {
    Value carry = b.zero(ScalarType::u32);
    for (std::size_t k = 0; k < x.size(); ++k) {
      const Value product = b.times(widened(b, x[k]), widened(b, span[row]));
      const Value sum = b.plus(b.plus(product, widened(b, total[row + k])), widened(b, carry));
      total[row + k] = low_word(b, sum);
      carry = high_word(b, sum);
    }
    total.push_back(carry);
  }
  return {total.begin() + std::ssize(x), total.end()};
}

Value integer_from(const Builder& b, const Values& words, ScalarType type) {
  return b.cast(type, words.size() == 1 ? words[0] : from_words(b, words[0], words[1]));
}

/// A distribution whose elements are each made from their own `words_for(type)` words. A half is made as a
/// `float`, and then rounded.
template <class F>
Staged draw_each(std::string_view name, const Draw& draw, ScalarType type, F from) {
  const Builder b(name, draw.where);
  const Sampler sampler(b, draw);
  return sampler.each_position(
      [&](Value position) { return b.cast(type, from(b, sampler.words(position, words_for(type)))); });
}

}  // namespace

Staged draw_bits(const Draw& draw, ScalarType type) {
  return draw_each("random::bits", draw, type,
                   [&](const Builder& b, const Values& words) { return integer_from(b, words, type); });
}

Staged draw_uniform(const Draw& draw, ScalarType type) {
  return draw_each("random::uniform", draw, type,
                   [&](const Builder& b, const Values& words) { return uniform_from(b, words, type); });
}

Staged draw_exponential(const Draw& draw, ScalarType type) {
  return draw_each("random::exponential", draw, type, exponential_from);
}

Staged draw_normal(const Draw& draw, ScalarType type) {
  const Builder b("random::normal", draw.where);
  const Sampler sampler(b, draw);
  return sampler.each_position([&](Value position) {
    const Values words = sampler.words(sampler.quotient(position, 2), 2 * words_for(type));
    return b.cast(type, normal_from(b, words, b.less(b.index(0), sampler.remainder(position, 2))));
  });
}

Staged draw_integers(const Draw& draw, ScalarType type, const Staged& low, const Staged& high) {
  const Builder b("random::integers", draw.where);
  const Sampler sampler(b, draw);
  const Value first = b.open_scalar(low);
  const Value span = checked_span(b, type, first, b.open_scalar(high));
  Values span_words = {low_word(b, span), high_word(b, span)};
  span_words.resize(words_for(type));
  return sampler.each_position([&](Value position) {
    const Values offset = scaled_down(b, sampler.words(position, words_in_block), span_words);
    return b.plus(b.cast(type, first), integer_from(b, offset, type));
  });
}

// Compares 63 random bits with `probability * 2^63`. The conversion saturates, so 1 or more is always true.
Staged draw_bernoulli(const Draw& draw, const Staged& probability) {
  if (ir::is_half(probability.field_types().front()))
    return draw_bernoulli(draw, cast(probability, ScalarType::f32, draw.where));
  const Staged bits = draw_each("random::bernoulli", draw, ScalarType::u64, [](const Builder& b, const Values& words) {
    return shifted_right(b, from_words(b, words[0], words[1]), 1);
  });
  const double scale = 0x1p63;
  const Staged factor = adopt(ScalarType::f64, &scale, probability.field_types().front(), draw.where);
  const Staged threshold = cast(apply(Op::multiply, {probability, factor}, draw.where), ScalarType::u64, draw.where);
  return apply(Op::less, {bits, threshold}, draw.where);
}

// Sorts the positions by 64 random bits each.
Staged draw_permutation(const Draw& draw) {
  const Builder b("random::permutation", draw.where);
  const Sampler sampler(b, draw);
  const auto rank = [&](const List& position) {
    return b.wrap_element({integer_from(b, sampler.words(b.open_scalar(position[0]), 2), ScalarType::u64)});
  };
  return sort_by(sampler.each_position(std::identity{}), rank, draw.where);
}

}  // namespace kiln::trace::random
