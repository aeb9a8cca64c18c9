// The less usual ways to write what the other files test: odd types, odd layouts, and plain values for staged ones.
#include <cstdint>

#include "tests/language/everywhere.hpp"

namespace spellings {

struct Point {
  BOOST_HANA_DEFINE_STRUCT(Point, (float, x), (float, y));
};

struct alignas(32) Padded {
  BOOST_HANA_DEFINE_STRUCT(Padded, (bool, live), (std::complex<float>, z), (std::tuple<char, double>, tagged),
                           (std::array<Point, 2>, ends));
};

struct Reordered {
  double weight = 1;
  std::uint8_t key = 7;
};

struct Single {
  BOOST_HANA_DEFINE_STRUCT(Single, (short, only));
};

}  // namespace spellings

BOOST_HANA_ADAPT_STRUCT(spellings::Reordered, key, weight);

namespace kiln::test {
namespace {

using ::spellings::Padded, ::spellings::Point, ::spellings::Reordered, ::spellings::Single;
using std::int8_t, std::uint64_t, std::uint8_t;
using Ints = Code<Vector<int>>;
using Bools = Vector<bool>;

BOOST_AUTO_TEST_SUITE(spelling)

BOOST_AUTO_TEST_CASE(any_integer_type_counts_and_indexes) {
  const auto xs = tabulate(300, [](Index i) { return static_cast<int>(i); });
  everywhere([](Ints xs, Code<uint8_t> byte, Code<int8_t> negative, Code<uint64_t> two, Code<long long> one) {
    const auto square = reshape(take(xs, two + two), shape(two, 2U));
    // 255 + 2 wraps in a byte, but no count or index that kiln derives from one may.
    return std::tuple{
        std::array{xs[byte], xs[byte + 2], xs[two], xs['a'], xs(one), square(one, two - 1), sum(drop(xs, byte)),
                   slice(square, one, all)[0ULL], for_loop(byte, 0, [](auto, auto k) { return k + 1; }),
                   for_loop(negative, 0, [](auto, auto k) { return k + 1; })},
        std::array{fill(shape(byte, byte), true).size(), take(xs, negative).size(), replicate(xs, byte, all).size(),
                   sum(iota(byte)), iota(short{3}).size(), xs.extent(std::size_t{0})},
        backpermute(xs, two, [&](auto i) { return byte - cast<uint8_t>(i); }),
        fold_segments(xs, concat(fill(one, byte), fill(1, uint8_t{45})), 0, ops::max),
        scan_segments(take(xs, 4), fill(two, two), std::plus{}),
        permute(fill(two, 0), xs, [&](auto i) { return select(i < 3, cast<uint64_t>(i) % two, ignore); }, std::plus{})};
  })
      .gives({{255, 1, 2, 97, 1, 3, 12465, 2, 255, 0},
              {65025, 0, 76500, 32385, 3, 300},
              vec({255, 254}),
              vec({254, 299}),
              vec({0, 1, 2, 5}),
              vec({2, 1})},
             xs, 255, -1, 2, 1);
  everywhere([](Ints xs, Code<Vector<uint64_t>> at) {
    return gather(xs, at);
  }).throws<EvaluationError>("out of range for extent 300", xs, vec({uint64_t{1} << 32}));
}

BOOST_AUTO_TEST_CASE(plain_values_stand_on_either_side) {
  using Complex = std::complex<float>;
  everywhere(
      [](Code<Vector<float>> xs, Code<Complex> z, Code<bool> yes) {
        const auto x = xs[0];
        return std::tuple{
            std::array{max(0, x), clamp(5, -x, x), fma(2, x, 1U), atan2(0, x), fmin(1.5, x), select(true, x, 0),
                       cond(
                           !yes, [] { return 1; }, [&] { return x; }),
                       ops::max(x, 7), floor_mod(-1, x)},
            std::array{2 * z, z / 2, 1 - z, z * Complex(0, 1), Complex(0, 1) + z, select(yes, 1, z),
                       fold(fill(2, z), 1, std::multiplies{})},
            pow(2, xs),
            xs + vec({1.0F, 1.0F}),
            select(xs > 2, 1, 0),
            stencil<3>(xs, boundary::constant(9), [](auto w) { return w(1L); }),
            map(xs, [](auto) { return Point{1, 2}; }),
            filter(xs, [](auto) { return false; }),
            fold(zip(xs, xs > 2), std::pair{1, false},
                 [](auto a, auto b) { return std::pair{get<0>(a) + get<0>(b), get<1>(a) || get<1>(b)}; })};
      },
      rounding)
      .gives({{2, 2, 5, 0, 1.5, 2, 2, 7, 1},
              {{{2, 4}, {0.5, 1}, {0, -2}, {-2, 1}, {1, 3}, {1, 0}, {-3, 4}}},
              vec<float>({4, 8}),
              vec<float>({3, 4}),
              vec({0, 1}),
              vec<float>({3, 9}),
              vec<Point>({{1, 2}, {1, 2}}),
              {},
              {6, true}},
             vec<float>({2, 3}), {1, 2}, true);
}

BOOST_AUTO_TEST_CASE(standard_function_objects_and_containers_take_codes) {
  everywhere([](Ints xs) {
    std::vector<Code<int>> names(2);
    names.back() = xs[0];
    std::swap(names[0], names[1]);
    auto [first, second] = lift(std::pair{names[0], names[1]});
    second += first;
    std::tie(first, second) = std::pair{first * 2, second};
    return std::tuple{std::array{first, second, fold(xs, 0, std::bit_xor{}), fold(xs, -1, std::bit_and{}),
                                 fold(xs, 0, std::plus<Code<int>>{})},
                      map(xs, std::negate{}),
                      map(xs, std::identity{}),
                      map(zip(xs, xs), std::multiplies{}),
                      zip_with(xs, reverse(xs), std::less{}),
                      map(xs > 5, std::logical_not{})};
  })
      .gives({{10, 5, 3, 4, 11}, vec({-5, -6}), vec({5, 6}), vec({25, 36}), vec({true, false}), vec({true, false})},
             vec({5, 6}));
}

BOOST_AUTO_TEST_CASE(truth_values_go_through_every_collective) {
  constexpr Index n = 301;
  const auto flags = tabulate(n, [](Index i) { return i % 3 == 1; });
  everywhere([](Code<Bools> bs) {
    const auto mod_three = [](auto i) { return i % 3; };
    return std::tuple{std::array{fold(bs, true, std::bit_xor{}), fold(bs, false, std::logical_or{}), minimum(bs)},
                      argmax(bs),
                      inclusive_scan(bs, std::not_equal_to{}),
                      filter(bs, std::identity{}),
                      permute(fill(4, false), bs, mod_three, std::logical_or{}),
                      stencil<3>(bs, boundary::constant(true), [](auto w) { return w(-1) | w(1); }),
                      fold_segments(bs, use(std::vector{1, 0, 300}), false, ops::max),
                      transpose(reshape(drop(bs, 1), shape(100, 3)))};
  })
      .gives({{true, true, false},
              1,
              tabulate(n, [](Index i) { return (i + 2) / 3 % 2 == 1; }),
              tabulate(100, [](Index) { return true; }),
              vec({false, true, false, false}),
              tabulate(n, [](Index i) { return i % 3 != 1; }),
              vec({false, false, true}),
              tabulate(3, 100, [](Index i, Index) { return i == 0; })},
             flags);
}

BOOST_AUTO_TEST_CASE(a_padded_struct_goes_through_every_collective) {
  constexpr Index n = 150;
  const auto numbered = [](Index i) {
    const auto x = static_cast<float>(i);
    return Padded{i % 2 == 0, {x, -x}, {static_cast<char>(i % 100), x / 2}, {{{x, 1}, {2, x}}}};
  };
  const auto from = [&](Index count, auto position) {
    return tabulate(count, [&](Index i) { return numbered(position(i)); });
  };
  everywhere([](Code<Vector<Padded>> ps) {
    const auto key = [](Code<Padded> p) { return imag(p[&Padded::z]); };
    const auto later = [&](auto a, auto b) { return select(key(a) < key(b), a, b); };
    return std::tuple{fold(ps, Padded{}, later),
                      inclusive_scan(ps, [](auto a, auto) { return a; }),
                      filter(ps, [](auto live, auto, auto, auto) { return live; }),
                      sort_by(ps, key),
                      permute(
                          take(ps, 2), ps, [](auto i) { return i % 2; }, later),
                      stencil<3>(ps, boundary::wrap, [](auto w) { return w(1); }),
                      flatten(transpose(reshape(ps, shape(50, 3)))),
                      ps[3][&Padded::ends][1][&Point::y]};
  })
      .gives({numbered(n - 1), from(n, [](Index) { return 0; }), from(n / 2, [](Index i) { return 2 * i; }),
              from(n, [](Index i) { return n - 1 - i; }), from(2, [](Index i) { return n - 2 + i; }),
              from(n, [](Index i) { return (i + 1) % n; }), from(n, [](Index i) { return i % 50 * 3 + i / 50; }), 3},
             from(n, std::identity{}));
}

BOOST_AUTO_TEST_CASE(parts_follow_the_macro_and_not_the_memory) {
  everywhere([](Code<Vector<Reordered>> rs, Code<Single> single, Code<std::tuple<int>> boxed) {
    const auto [key, weight] = rs[0];
    const auto [only] = single;
    const auto [keys, weights] = unzip(rs);
    return std::tuple{make<Reordered>(key + 1, weight),
                      keys,
                      with(rs, &Reordered::weight, weights * 2),
                      fill(1, make<Single>(only * 2)),
                      for_loop(2, boxed, [](auto, Code<int> k) { return std::tuple{k + 1}; }),
                      Code<Reordered>()};
  })
      .gives({{0.5, 4}, vec<uint8_t>({3}), vec<Reordered>({{1, 3}}), vec<Single>({{42}}), {7}, {1, 7}},
             vec<Reordered>({{0.5, 3}}), {21}, {5});
}

BOOST_AUTO_TEST_CASE(every_axis_operation_works_at_the_highest_rank) {
  using Deep = Array<int, 8>;
  const std::array<Index, 8> extents = {2, 1, 1, 3, 1, 1, 1, 2};
  const auto deep = [&](std::initializer_list<int> values) { return Deep(extents, values); };
  everywhere([](Code<Deep> a) {
    const auto turned = [](auto i, auto b, auto c, auto j, auto e, auto f, auto g, auto k) {
      return std::tuple{1 - i, b, c, j, e, f, g, 1 - k};
    };
    return std::tuple{
        flatten(sum(a, 3)),
        flatten(argmax(a, 7)),
        inclusive_scan(a, 3, std::plus{}),
        concat(drop(a, 1, 3), take(a, 1, 3), 3),
        backpermute(a, a.shape(), turned),
        permute(a, a, turned, std::plus{}),
        stencil<1, 1, 1, 3, 1, 1, 1, 3>(a, boundary::clamp, [](auto w) { return w(0, 0, 0, 1, 0, 0, 0, -1); }),
        replicate(slice(a, 0, 0, 0, all, 0, 0, 0, 1), 2, 1, 1, all, 1, 1, 1, 2)};
  })
      .gives({vec({6, 9, 24, 27}), vec<Index>({1, 1, 1, 1, 1, 1}), deep({0, 1, 2, 4, 6, 9, 6, 7, 14, 16, 24, 27}),
              deep({2, 3, 4, 5, 0, 1, 8, 9, 10, 11, 6, 7}), deep({7, 6, 9, 8, 11, 10, 1, 0, 3, 2, 5, 4}),
              deep({7, 7, 11, 11, 15, 15, 7, 7, 11, 11, 15, 15}), deep({2, 2, 4, 4, 4, 4, 8, 8, 10, 10, 10, 10}),
              deep({1, 1, 3, 3, 5, 5, 1, 1, 3, 3, 5, 5})},
             deep({0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}));
}

BOOST_AUTO_TEST_CASE(the_widest_element_compiles) {
  using Widest = std::array<uint8_t, trace::max_fields>;
  Widest first = {};
  first.back() = 1;
  const auto swapped = [](Code<Vector<Widest>> xs) { return reverse(xs); };
  everywhere(swapped).at_any_size_gives(vec<Widest>({{}, first}), vec<Widest>({first, {}}));
}

BOOST_AUTO_TEST_CASE(a_subroutine_serves_as_any_function) {
  const auto add = subroutine([](Code<int> a, Code<int> b) { return a + b; });
  const auto odd = subroutine([](auto x) { return x % 2 == 1; });
  const auto swap = subroutine([](Code<Point> p) { return make<Point>(p[&Point::y], p[&Point::x]); });
  const auto larger = foreign("larger", "__device__ int larger(int a, int b) { return a < b ? b : a; }",
                              [](Code<int> a, Code<int> b) { return max(a, b); });
  const auto step = reify([](Code<Index> i, Ints xs) { return xs + cast<int>(i); });
  everywhere([&](Ints xs, Code<Point> p) {
    return std::tuple{
        fold(xs, 0, add), inclusive_scan(xs, larger), map(zip(xs, xs), add),
        filter(xs, odd),  sort_by(xs, odd),           permute(fill(1, 0), xs, [](auto) { return 0; }, add),
        swap(p),          swap(std::pair{1, 2}),      for_loop(3, xs, step)};
  })
      .gives({9, vec({3, 4, 4}), vec({6, 8, 4}), vec({3}), vec({4, 2, 3}), vec({9}), {6, 5}, {2, 1}, vec({6, 7, 5})},
             vec({3, 4, 2}), {5, 6});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
