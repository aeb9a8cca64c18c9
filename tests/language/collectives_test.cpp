// Folds, scans, permutations, filters and sorts, against plain loops.
#include <algorithm>
#include <numeric>

#include "tests/language/everywhere.hpp"

namespace kiln::test {
namespace {

constexpr std::array<Index, 7> lengths = {0, 1, 2, 33, 257, 5000, 70001};
constexpr Affine start = {3, 4};

Affine composed(const Affine* first, const Affine* last, Affine init = start) {
  return std::accumulate(first, last, init, compose);
}

BOOST_AUTO_TEST_SUITE(collectives)

BOOST_AUTO_TEST_CASE(folds_keep_the_order_on_every_axis) {
  auto program = everywhere([](Code<Matrix<Affine>> a) {
    return std::tuple{fold(a, start, compose), fold(a, 0, start, compose), fold(a, 1, start, compose)};
  });
  const auto check = [&](Index m, Index n, auto gives) {
    const auto a = tabulate(m, n, [&](Index i, Index j) { return some_affine(i * n + j); });
    const auto columns = tabulate(n, [&](Index j) {
      const auto column = tabulate(m, [&](Index i) { return a(i, j); });
      return composed(column.begin(), column.end());
    });
    const auto rows = tabulate(m, [&](Index i) { return composed(a.data() + i * n, a.data() + (i + 1) * n); });
    (program.*gives)({composed(a.begin(), a.end()), columns, rows}, a);
  };
  for (const auto& [m, n] : {std::pair{0, 0}, {1, 1}, {3, 5000}, {5000, 3}, {130, 70}}) {
    check(m, n, &decltype(program)::at_any_size_gives);
  }
  check(67, 45, &decltype(program)::gives);
}

BOOST_AUTO_TEST_CASE(built_in_reductions) {
  everywhere([](Code<Matrix<int>> a) {
    return std::tuple{std::tuple{sum(a), product(a), minimum(a), maximum(a), argmin(a), argmax(a)},
                      std::tuple{all_of(a > -9), all_of(a > 0), any_of(a > 6), any_of(a > 7), maximum(a > 7)},
                      sum(a, 0),
                      product(a, 1),
                      minimum(a, 1),
                      maximum(a, 0),
                      argmin(a, 0),
                      argmax(a, 1),
                      all_of(a > 0, 0),
                      any_of(a < 0, 1),
                      sum(flatten(a), 0)};
  })
      .gives({{16, 1764, -2, 7, 2, 1},
              {true, false, true, false, false},
              vec({6, 14, -4}),
              vec({-42, -42}),
              vec({-2, -2}),
              vec({3, 7, -2}),
              vec<Index>({0, 0, 0}),
              vec<Index>({1, 1}),
              vec({true, true, false}),
              vec({true, true}),
              16},
             Matrix<int>({2, 3}, {3, 7, -2, 3, 7, -2}));
}

BOOST_AUTO_TEST_CASE(extremes_with_nans_and_infinities) {
  auto program =
      everywhere([](Code<Vector<float>> xs) { return std::tuple{minimum(xs), maximum(xs), argmin(xs), argmax(xs)}; });
  program.gives({nan, nan, 1, 1}, vec({-inf, nan, inf, nan}));
  program.at_any_size_gives({inf, inf, 0, 0}, vec({inf, inf}));
  program.at_any_size_gives({-inf, -inf, 0, 0}, vec({-inf}));
  program.at_any_size_gives({-0.0F, 0.0F, 0, 0}, vec({0.0F, -0.0F}));
  program.at_any_size_gives({0, 999, 0, 999}, tabulate(70001, [](Index i) { return static_cast<float>(i % 1000); }));
  program.throws<ShapeError>("shape [0] has no element", {});
}

BOOST_AUTO_TEST_CASE(an_extreme_needs_elements_only_if_it_has_results) {
  auto program = everywhere([](Code<Matrix<int>> a) { return argmax(a, 1); });
  program.gives({}, Matrix<int>({0, 3}));
  program.gives({}, Matrix<int>({0, 0}));
  program.throws<ShapeError>("argmax: an array of shape [3, 0]", Matrix<int>({3, 0}));
}

BOOST_AUTO_TEST_CASE(the_interpreter_sums_pairwise) {
  const auto tenths = [] { return sum(fill(1 << 18, 0.1F)); };
  BOOST_TEST(evaluate(tenths) == 0.1F * (1 << 18));
}

BOOST_AUTO_TEST_CASE(scans_from_both_sides) {
  auto program = everywhere([](Code<Vector<Affine>> xs) {
    return std::tuple{scanl(xs, start, compose), scanr(xs, start, compose), inclusive_scan(xs, compose)};
  });
  for (const Index n : lengths) {
    const auto xs = tabulate(n, some_affine);
    Vector<Affine> left({n});
    Vector<Affine> right({n});
    Vector<Affine> inclusive({n});
    std::exclusive_scan(xs.begin(), xs.end(), left.begin(), start, compose);
    std::partial_sum(xs.begin(), xs.end(), inclusive.begin(), compose);
    Affine suffix = start;
    for (Index i = n - 1; i >= 0; --i) suffix = compose(xs[i], right[i] = suffix);
    const std::tuple expected = {std::pair{left, composed(xs.begin(), xs.end())}, std::pair{right, suffix}, inclusive};
    n == 257 ? program.gives(expected, xs) : program.at_any_size_gives(expected, xs);
  }
}

BOOST_AUTO_TEST_CASE(scans_along_each_axis) {
  using Cube = Array<int, 3>;
  everywhere([](Code<Cube> a) {
    return std::tuple{inclusive_scan(a, 0, std::plus{}), inclusive_scan(a, 1, std::plus{}),
                      inclusive_scan(a, 2, std::plus{}), inclusive_scan(a, std::plus{})};
  })
      .gives({Cube({2, 2, 2}, {1, 2, 3, 4, 6, 8, 10, 12}), Cube({2, 2, 2}, {1, 2, 4, 6, 5, 6, 12, 14}),
              Cube({2, 2, 2}, {1, 3, 3, 7, 5, 11, 7, 15}), Cube({2, 2, 2}, {1, 3, 6, 10, 15, 21, 28, 36})},
             Cube({2, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8}));
}

BOOST_AUTO_TEST_CASE(segmented_folds_and_scans) {
  auto program = everywhere([](Code<Vector<Affine>> xs, Code<Vector<short>> runs) {
    return std::pair{fold_segments(xs, runs, start, compose), scan_segments(xs, runs, compose)};
  });
  for (const Index count : {0, 1, 7, 400}) {
    const auto runs = tabulate(count, [](Index k) { return static_cast<short>(k == 300 ? 9000 : k * k % 6 % 4 * 3); });
    const auto xs = tabulate(std::accumulate(runs.begin(), runs.end(), Index{0}), some_affine);
    Vector<Affine> scanned({xs.size()});
    Index next = 0;
    const auto folded = tabulate(count, [&](Index k) {
      const Index first = std::exchange(next, next + runs[k]);
      std::partial_sum(xs.data() + first, xs.data() + next, scanned.data() + first, compose);
      return composed(xs.data() + first, xs.data() + next);
    });
    count == 7 ? program.gives({folded, scanned}, xs, runs) : program.at_any_size_gives({folded, scanned}, xs, runs);
  }
}

BOOST_AUTO_TEST_CASE(segments_must_cover_the_elements) {
  const auto faults = [](auto program) {
    program.template throws<EvaluationError>("length -1", vec({1, 2}), vec<Index>({2, 1, -1}));
    program.template throws<EvaluationError>("add up to 1, but there are 2", vec({1, 2}), vec<Index>({0, 1, 0}));
    program.template throws<EvaluationError>("add up to 6, but there are 2", vec({1, 2}), vec<Index>({2, 2, 2}));
    program.template throws<EvaluationError>("a segment has length", vec({1, 2}),
                                             vec<Index>({INT64_MAX, INT64_MAX, 4}));
    program.template throws<EvaluationError>("add up to 0, but there are 1", vec({1}), {});
  };
  using Values = Code<Vector<int>>;
  using Runs = Code<Vector<Index>>;
  faults(everywhere([](Values xs, Runs runs) { return fold_segments(xs, runs, 0, std::plus{}); }));
  faults(everywhere([](Values xs, Runs runs) { return scan_segments(xs, runs, std::plus{}); }));
}

BOOST_AUTO_TEST_CASE(permute_and_ignore) {
  auto program = everywhere([](Code<Vector<int>> to, Code<Matrix<int>> a) {
    const auto xs = flatten(a);
    const auto scatter = [&](auto f) { return permute(fill(3, 100), xs, f, std::plus{}); };
    return std::tuple{
        scatter([&](auto i) { return select(to[i] != 9, to[i], ignore); }), scatter([&](auto i) -> Code<Index> {
          return select(i == 0, ignore, select(i == 1, 2, select(i == 2, ignore, i - 3)));
        }),
        scatter([&](auto i) { return cond(i < 3, [&] { return i; }, [] { return ignore; }); }),
        scatter([](auto /*i*/) { return ignore; }),
        permute(a, a, [](auto i, auto j) { return select(i == j, std::tuple{1 - i, j}, ignore); }, std::multiplies{})};
  });
  const Matrix<int> a({2, 2}, {1, 2, 4, 8});
  program.gives({vec({104, 100, 109}), vec({108, 100, 102}), vec({101, 102, 104}), vec({100, 100, 100}),
                 Matrix<int>({2, 2}, {1, 16, 4, 8})},
                vec({2, 9, 0, 2}), a);
  program.throws<EvaluationError>("index -1 is out of range for extent 3", vec({2, -1, 0, 2}), a);
}

BOOST_AUTO_TEST_CASE(no_number_stands_for_ignore) {
  auto program = everywhere([](Code<Vector<Index>> to) {
    return permute(fill(1, Index{0}), to, [&](auto i) { return select(i > 0, to[i], ignore); }, std::plus{});
  });
  program.throws<EvaluationError>("out of range", vec<Index>({0, INT64_MIN}));
  everywhere([](Code<int> k) { return select(k > 0, k, ignore) + 1; }).throws<EvaluationError>("`ignore`", 0);
}

BOOST_AUTO_TEST_CASE(the_new_element_of_a_permute_is_on_the_left) {
  everywhere([](Code<Vector<Affine>> defaults, Code<Vector<Affine>> xs) {
    return permute(defaults, xs, [](auto i) { return 1 - i; }, compose);
  }).gives(vec<Affine>({{14, 19}, {20, 29}}), vec<Affine>({{2, 3}, {4, 5}}), vec<Affine>({{5, 6}, {7, 8}}));
}

BOOST_AUTO_TEST_CASE(filters_keep_the_order_and_decide_a_size) {
  auto program = everywhere([](Code<Vector<Affine>> xs) {
    const auto kept = filter(xs, [](auto scale, auto shift) { return scale > shift; });
    return std::tuple{kept, kept.size(), fold(reverse(kept), start, compose)};
  });
  for (const Index n : lengths) {
    const auto xs = tabulate(n, some_affine);
    std::vector<Affine> kept;
    std::ranges::copy_if(xs, std::back_inserter(kept), [](Affine x) { return x.first > x.second; });
    const std::tuple expected = {Vector<Affine>({kept.size()}, kept), std::ssize(kept),
                                 std::accumulate(kept.rbegin(), kept.rend(), start, compose)};
    n == 257 ? program.gives(expected, xs) : program.at_any_size_gives(expected, xs);
  }
}

BOOST_AUTO_TEST_CASE(sorts_are_stable) {
  using Wide = std::tuple<double, Index>;
  auto program = everywhere([](Code<Vector<Affine>> small, Code<Vector<Wide>> wide) {
    return std::pair{sort_by(small, [](auto x) { return 3 - cast<signed char>(get<0>(x)); }),
                     sort_by(wide, [](auto key, auto /*payload*/) { return key; })};
  });
  for (const Index n : {0, 1, 257, 5000}) {
    const auto small = tabulate(n, some_affine);
    const auto wide = tabulate(n, [](Index i) { return Wide{static_cast<double>(i * 37 % 19) - 9.5, i}; });
    std::pair expected = {small, wide};
    std::ranges::stable_sort(expected.first, std::greater{}, &Affine::first);
    std::ranges::sort(expected.second);
    n == 257 ? program.gives(expected, small, wide) : program.at_any_size_gives(expected, small, wide);
  }
}

BOOST_AUTO_TEST_CASE(a_sort_puts_nans_last_and_holds_zeros_equal) {
  everywhere([](Code<Vector<float>> xs) { return std::pair{sort(xs), sort(xs > 0)}; })
      .gives({vec<float>({-inf, -1e-45F, 0.0F, -0.0F, 0.0F, 2, inf, nan, nan}),
              vec({false, false, false, false, false, false, false, true, true})},
             vec<float>({-nan, 0.0F, inf, -0.0F, 2, nan, -1e-45F, 0.0F, -inf}));
}

BOOST_AUTO_TEST_CASE(matrix_products) {
  using Complex = std::complex<float>;
  auto program = everywhere([](Code<Matrix<int>> a, Code<Matrix<int>> b) {
    const auto imaginary = [](auto x) { return make<Complex>(0, cast<float>(x)); };
    return std::tuple{matmul(a, b), matmul(cast<double>(a), cast<double>(b)),
                      real(matmul(map(a, imaginary), map(b, imaginary)))};
  });
  program.gives(
      {Matrix<int>({2, 1}, {14, 32}), Matrix<double>({2, 1}, {14.0, 32.0}), Matrix<float>({2, 1}, {-14.0F, -32.0F})},
      Matrix<int>({2, 3}, {1, 2, 3, 4, 5, 6}), Matrix<int>({3, 1}, {1, 2, 3}));
  program.at_any_size_gives({Matrix<int>({2, 1}), Matrix<double>({2, 1}), Matrix<float>({2, 1})}, Matrix<int>({2, 0}),
                            Matrix<int>({0, 1}));
  program.throws<ShapeError>("matmul: shapes [2, 3] and [2, 3]", Matrix<int>({2, 3}), Matrix<int>({2, 3}));
}

BOOST_AUTO_TEST_CASE(arrays_nest_inside_element_functions) {
  everywhere([](Code<Matrix<Index>> a, Code<Vector<Index>> x) {
    return generate(a.extent(0), [&](Code<Index> i) {
      const auto row = slice(a, i, all);
      const auto chosen = cond(i == 0, [&] { return x; }, [&] { return take(row, i); });
      return std::tuple{sum(row * x), sum(iota(row[0])), argmax(row - sum(row)), sum(chosen), sort(-x)[i]};
    });
  })
      .gives(vec<std::tuple<Index, Index, Index, Index, Index>>({{14, 0, 2, 6, -3}, {31, 6, 1, 4, -2}}),
             Matrix<Index>({2, 3}, {1, 2, 3, 4, 6, 5}), vec<Index>({1, 2, 3}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
