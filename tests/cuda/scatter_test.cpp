// The ways in which a permute updates its target: native atomics, swaps and locks, directly and through bins.
#include "tests/cuda/support.hpp"

namespace kiln::test {
namespace {

using Word = Code<std::uint32_t>;

/// Sends `element(x)` to a position that `x` decides, in a target as long as `defaults`, and drops some.
template <class Element, class Combine>
auto scatter_by(Element element, Combine combine) {
  return [=](Numbers defaults, Numbers xs) {
    const auto position = [&](Code<Index> i) {
      return select(xs[i] % 9U != 0U, cast<Index>(xs[i] >> 8) % defaults.size(), ignore);
    };
    return permute(map(defaults, element), map(xs, element), position, combine);
  };
}

/// With bins for every lane, for some, for one, and for none: because the target is large, or the source small.
template <class F>
void try_all_targets(const F& f) {
  const Trial trial(f);
  for (const auto& [size, count] : {std::pair{1, 0}, {1, 700}, {3, 3001}, {40, 3001}, {257, 3001}, {40, 30}}) {
    trial.any_size(numbers(size), numbers(count));
  }
}

BOOST_AUTO_TEST_SUITE(scatters)

BOOST_AUTO_TEST_CASE(native_atomics) {
  using Fields = std::tuple<std::int64_t, std::uint32_t, std::int32_t, double>;
  try_all_targets(scatter_by(
      [](Word x) { return make<Fields>(cast<std::int64_t>(x) - 5, x, cast<std::int32_t>(x), cast<double>(x)); },
      [](Code<Fields> a, Code<Fields> b) {
        return make<Fields>(get<0>(a) + get<0>(b), get<1>(a) ^ get<1>(b), min(get<2>(a), get<2>(b)),
                            get<3>(a) + get<3>(b));
      }));
  const Trial counts(scatter_by([](Word x) { return x; }, std::plus{}));
  counts.fixed("bins", numbers(256), numbers(3001));
  counts.fixed("direct", numbers(257), numbers(3001));
}

BOOST_AUTO_TEST_CASE(swaps_of_narrow_and_floating_fields) {
  using Fields = std::tuple<std::int8_t, std::uint16_t, float, bool>;
  try_all_targets(scatter_by(
      [](Word x) { return make<Fields>(cast<std::int8_t>(x), cast<std::uint16_t>(x), cast<float>(x), x % 64U == 1U); },
      [](Code<Fields> a, Code<Fields> b) {
        return make<Fields>(get<0>(a) + get<0>(b), max(get<1>(a), get<1>(b)), max(get<2>(a), get<2>(b)),
                            get<3>(a) || get<3>(b));
      }));
}

BOOST_AUTO_TEST_CASE(an_operator_of_the_users) {
  using Half = Code<std::uint16_t>;
  try_all_targets(
      scatter_by([](Word x) { return cast<std::uint16_t>(x * 2U); }, [](Half a, Half b) { return a + b + a * b; }));
}

BOOST_AUTO_TEST_CASE(records_are_never_torn) {
  using Pair = std::pair<std::uint32_t, double>;
  try_all_targets(scatter_by([](Word x) { return make<Pair>(x, -cast<double>(x)); },
                             [](Code<Pair> a, Code<Pair> b) { return select(get<0>(a) > get<0>(b), a, b); }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
