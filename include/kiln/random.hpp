// Random numbers without state. A *key* stands for an endless sequence of random bits, and a *draw* is an array whose
// element at each position is computed from that key and that position alone. So a draw is the same on every target,
// and fuses into what uses it like any other map.
//
//   const auto [across, up] = random::split<2>(key);  // One key gives the same numbers each time, so use each once
//   const auto x = random::uniform<float>(across, n), y = random::uniform<float>(up, n);
//   const auto hits = sum(cast<Index>(x * x + y * y < 1));
#pragma once

#include <kiln/detail/trace_random.hpp>
#include <kiln/index_space.hpp>

namespace kiln {

namespace random {

/// An element type, so it can be an argument, a result or a part of a loop's state.
struct Key {
  BOOST_HANA_DEFINE_STRUCT(Key, (std::uint32_t, low), (std::uint32_t, high));

  friend constexpr bool operator==(const Key&, const Key&) = default;
};

/// Four words: what Philox takes as its counter, and what it gives.
using Block = std::array<std::uint32_t, 4>;

/// Philox 4x32-10: a function that scrambles a counter, and differently for each key.
constexpr Block philox(Block counter, Key key) {
  using detail::philox::key_steps, detail::philox::multipliers, std::uint32_t, std::uint64_t;
  for (int round = 0; round < detail::philox::rounds; ++round) {
    const uint64_t first = uint64_t{multipliers[0]} * counter[0];
    const uint64_t second = uint64_t{multipliers[1]} * counter[2];
    counter = {static_cast<uint32_t>(second >> 32) ^ counter[1] ^ key.low, static_cast<uint32_t>(second),
               static_cast<uint32_t>(first >> 32) ^ counter[3] ^ key.high, static_cast<uint32_t>(first)};
    key = {key.low + key_steps[0], key.high + key_steps[1]};
  }
  return counter;
}

}  // namespace random

namespace detail {

/// Whether no part of an `X` is staged.
template <class X>
concept Unstaged = std::is_same_v<X, Lifted<X>>;

template <class K>
Staged random_key(const K& key, Location where) {
  static_assert(std::is_same_v<Lifted<K>, random::Key>,
                "kiln: this takes one key first; make it with random::key(seed), and index or map an array of keys");
  return erased(key, where);
}

template <class X>
Staged random_integer(const X& x, Location where) {
  static_assert(Integer<Lifted<X>>,
                "kiln: a seed, a bound of random::integers or what fold_in takes must be one integer; use "
                "kiln::cast<Index>(x), or map over an array");
  return erased(x, where);
}

constexpr random::Key derived_key(random::Key key, philox::Purpose purpose, std::uint64_t number) {
  const auto word = [](auto x) { return static_cast<std::uint32_t>(x); };
  const random::Block block = random::philox({word(number), word(number >> 32), 0, word(purpose)}, key);
  return {block[0], block[1]};
}

/// One extent of a shape in braces, such as `{m, 3}`.
struct DrawnExtent {
  template <Liftable X>
  DrawnExtent(const X& x, Location where = here()) : staged(integer(x, where)) {}

  Staged staged;
};

/// A draw whose rank is known.
template <int Rank>
struct RankedDraw : trace::random::Draw {};

template <class K>
RankedDraw<0> draw_of(const K& key, Location where) {
  return {{random_key(key, where), {}, where}};
}

template <class K, Liftable Shape>
auto draw_of(const K& key, const Shape& shape, Location where) {
  return RankedDraw<shape_rank<Shape>()>{{random_key(key, where), erased(shape, where), where}};
}

template <class K, std::size_t Rank>
RankedDraw<Rank> draw_of(const K& key, const DrawnExtent (&shape)[Rank], Location where) {
  trace::List extents;
  for (const DrawnExtent& extent : shape) extents.push_back(extent.staged);
  return {{random_key(key, where), trace::join_fields(extents, where), where}};
}

/// Calls `trace::random::draw_uniform` or one of its like.
template <class T, Domain D, int Rank, class Distribution, class... Parameters>
auto drawn(const RankedDraw<Rank>& draw, Distribution distribution, const Parameters&... parameters) {
  constexpr bool suits = D == Domain::floating ? Floating<T> : Integer<T>;
  static_assert(suits || D != Domain::floating,
                "kiln: this distribution gives float or double; for whole numbers, use random::integers");
  static_assert(suits || D != Domain::integer,
                "kiln: random::bits and random::integers give integers; use random::uniform or random::bernoulli");
  using Result = std::conditional_t<suits, T, Index>;
  return Code<ArrayOrElement<Result, Rank>>(distribution(draw, scalar_type<Result>, parameters...));
}

template <class T, int Rank, class Low, class High>
auto drawn_integers(const RankedDraw<Rank>& draw, const Low& low, const High& high) {
  return drawn<T, Domain::integer>(draw, trace::random::draw_integers, random_integer(low, draw.where),
                                   random_integer(high, draw.where));
}

template <int Rank, class P>
auto drawn_bernoulli(const RankedDraw<Rank>& draw, const P& probability) {
  using T = std::conditional_t<Scalar<P>, double, LiftedElement<P>>;
  require_domain<Domain::floating, T>();
  static_assert(lifted_rank<P> <= Rank,
                "kiln: wrong rank; give bernoulli the probabilities' shape, as in bernoulli(key, ps.shape(), ps)");
  return Code<ArrayOrElement<bool, Rank>>(trace::random::draw_bernoulli(draw, operand<T>(probability, draw.where)));
}

}  // namespace detail

namespace random {

// ---- Keys. Each of these gives a plain value, and so works on the host, unless an argument is staged. ----

/// The key may also be a `std::array` of its two words.
template <detail::Liftable Counter, detail::Liftable K>
constexpr auto philox(const Counter& counter, const K& key, trace::Location where = trace::here()) {
  using Words = std::array<std::uint32_t, 2>;
  static_assert(std::is_same_v<detail::Lifted<Counter>, Block> && detail::OneOf<detail::Lifted<K>, Key, Words>,
                "kiln: philox takes a std::array of four std::uint32_t, and then a random::Key");
  if constexpr (detail::Unstaged<Counter> && detail::Unstaged<K>) {
    const auto [low, high] = key;
    return philox(counter, Key{low, high});
  } else {
    return Code<Block>(trace::random::philox_block(detail::erased(counter, where), detail::erased(key, where), where));
  }
}

/// The key for an integer. Equal numbers give equal keys, whatever their types.
template <detail::Liftable Seed>
constexpr auto key(const Seed& seed, trace::Location where = trace::here()) {
  if constexpr (detail::Integer<Seed>) {
    const auto bits = static_cast<std::uint64_t>(seed);  // NOLINT(bugprone-signed-char-misuse): it is a number.
    return Key{static_cast<std::uint32_t>(bits), static_cast<std::uint32_t>(bits >> 32)};
  } else {
    return Code<Key>(trace::random::key_from_seed(detail::random_integer(seed, where), where));
  }
}

/// A new key for each integer, such as the counter of a loop or the index of an element.
template <detail::Liftable K, detail::Liftable Number>
constexpr auto fold_in(const K& key, const Number& number, trace::Location where = trace::here()) {
  constexpr auto purpose = detail::philox::Purpose::fold_in;
  if constexpr (std::is_same_v<K, Key> && detail::Integer<Number>) {
    return detail::derived_key(key, purpose, static_cast<std::uint64_t>(number));
  } else {
    return Code<Key>(trace::random::derived_key(detail::random_key(key, where), purpose,
                                                detail::random_integer(number, where), where));
  }
}

/// A `std::array` of `N` new keys. None is one that `fold_in` gives.
template <std::size_t N = 2, detail::Liftable K>
constexpr auto split(const K& key, trace::Location where = trace::here()) {
  constexpr auto purpose = detail::philox::Purpose::split;
  if constexpr (std::is_same_v<K, Key>) {
    std::array<Key, N> keys = {};
    for (std::size_t k = 0; k != N; ++k) keys[k] = detail::derived_key(key, purpose, k);
    return keys;
  } else {
    trace::List keys;
    for (std::size_t k = 0; k != N; ++k) {
      keys.push_back(
          trace::random::derived_key(detail::random_key(key, where), purpose, detail::erased(k, where), where));
    }
    return Code<std::array<Key, N>>(trace::join_fields(keys, where));
  }
}

// ---- Draws. A shape is an integer, `shape(m, n)`, `xs.shape()` or `{m, n}`. Without one, a draw is one element. ----

// NOLINTBEGIN(bugprone-macro-parentheses): `Default` is a type.
#define KILN_DISTRIBUTION(name, Default, domain)                                                                     \
  template <class T = Default, detail::Liftable K>                                                                   \
  auto name(const K& key, trace::Location where = trace::here()) {                                                   \
    return detail::drawn<T, detail::Domain::domain>(detail::draw_of(key, where), trace::random::draw_##name);        \
  }                                                                                                                  \
  template <class T = Default, detail::Liftable K, detail::Liftable Shape>                                           \
  auto name(const K& key, const Shape& shape, trace::Location where = trace::here()) {                               \
    return detail::drawn<T, detail::Domain::domain>(detail::draw_of(key, shape, where), trace::random::draw_##name); \
  }                                                                                                                  \
  template <class T = Default, detail::Liftable K, std::size_t Rank>                                                 \
  auto name(const K& key, const detail::DrawnExtent(&shape)[Rank], trace::Location where = trace::here()) {          \
    return detail::drawn<T, detail::Domain::domain>(detail::draw_of(key, shape, where), trace::random::draw_##name); \
  }
// NOLINTEND(bugprone-macro-parentheses)

/// `bits<T>(key, shape)`: integers in which every bit is random.
KILN_DISTRIBUTION(bits, std::uint32_t, integer)

/// `uniform<T>(key, shape)`: from 0 up to 1, exclusive.
KILN_DISTRIBUTION(uniform, float, floating)

/// `normal<T>(key, shape)`: with mean 0 and variance 1.
KILN_DISTRIBUTION(normal, float, floating)

/// `exponential<T>(key, shape)`: with mean 1.
KILN_DISTRIBUTION(exponential, float, floating)
#undef KILN_DISTRIBUTION

/// From `low` up to `high`, exclusive. The bounds may be of any integer types. It is a fault if there is no such
/// number, or if one of them is not a `T`.
template <class T = Index, detail::Liftable K, detail::Liftable Low, detail::Liftable High>
auto integers(const K& key, const Low& low, const High& high, trace::Location where = trace::here()) {
  return detail::drawn_integers<T>(detail::draw_of(key, where), low, high);
}

template <class T = Index, detail::Liftable K, detail::Liftable Shape, detail::Liftable Low, detail::Liftable High>
auto integers(const K& key, const Shape& shape, const Low& low, const High& high,
              trace::Location where = trace::here()) {
  return detail::drawn_integers<T>(detail::draw_of(key, shape, where), low, high);
}

template <class T = Index, detail::Liftable K, std::size_t Rank, detail::Liftable Low, detail::Liftable High>
auto integers(const K& key, const detail::DrawnExtent (&shape)[Rank], const Low& low, const High& high,
              trace::Location where = trace::here()) {
  return detail::drawn_integers<T>(detail::draw_of(key, shape, where), low, high);
}

/// True with this probability, which is a number or an array.
template <detail::Liftable K, detail::Liftable P>
auto bernoulli(const K& key, const P& probability, trace::Location where = trace::here()) {
  return detail::drawn_bernoulli(detail::draw_of(key, where), probability);
}

template <detail::Liftable K, detail::Liftable Shape, detail::Liftable P>
auto bernoulli(const K& key, const Shape& shape, const P& probability, trace::Location where = trace::here()) {
  return detail::drawn_bernoulli(detail::draw_of(key, shape, where), probability);
}

template <detail::Liftable K, std::size_t Rank, detail::Liftable P>
auto bernoulli(const K& key, const detail::DrawnExtent (&shape)[Rank], const P& probability,
               trace::Location where = trace::here()) {
  return detail::drawn_bernoulli(detail::draw_of(key, shape, where), probability);
}

/// 0, 1, ..., `count - 1` in a random order.
template <detail::Liftable K, detail::Liftable Count>
Code<Vector<Index>> permutation(const K& key, const Count& count, trace::Location where = trace::here()) {
  static_assert(detail::Integer<detail::Lifted<Count>>,
                "kiln: permutation takes a count; to shuffle xs, write gather(xs, permutation(key, xs.size()))");
  return Code<Vector<Index>>(
      trace::random::draw_permutation({detail::random_key(key, where), detail::erased(count, where), where}));
}

}  // namespace random
}  // namespace kiln
