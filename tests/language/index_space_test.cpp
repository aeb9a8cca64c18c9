// Making arrays, rearranging them, and stencils.
#include <algorithm>

#include "tests/language/everywhere.hpp"

namespace kiln::test {
namespace {

const auto cell = [](Index i, Index j) { return static_cast<int>(10 * i + j); };

/// Where a read at `i` lands, by stepping back inside one reflection or period at a time.
Index inside(Index i, Index n, trace::Boundary boundary) {
  if (boundary == trace::Boundary::clamp || n == 1) return std::clamp<Index>(i, 0, n - 1);
  const bool wraps = boundary == trace::Boundary::wrap;
  while (i < 0 || i >= n) i = i < 0 ? (wraps ? i + n : -i) : (wraps ? i - n : 2 * (n - 1) - i);
  return i;
}

BOOST_AUTO_TEST_SUITE(index_space)

BOOST_AUTO_TEST_CASE(extents_and_elements) {
  everywhere([](Code<Matrix<int>> a, Code<unsigned char> i, Code<std::size_t> j) {
    static_assert(a.rank == 2 && Matrix<int>::rank == 2);
    const auto [m, n] = a.shape();
    return std::tuple{
        m, n, a.extent(1), a.size(), a.shape(), a(i, j), a(1, short{0}), a[std::tuple{i, 0}], a.shape() == shape(2, n)};
  }).gives({2, 3, 3, 6, {2, 3}, 12, 10, 10, true}, tabulate(2, 3, cell), 1, 2);
}

BOOST_AUTO_TEST_CASE(new_arrays) {
  auto program = everywhere([](Code<Matrix<int>> a, Code<unsigned> n) {
    return std::tuple{generate(n, [](auto i) { return i * i; }),
                      generate(a.shape(), [](Code<Index> i, Code<Index> j) { return cast<int>(10 * i + j); }),
                      fill(shape(n, 2), std::pair{a.size(), true}), fill(std::size_t{1}, 0.5), iota(n)};
  });
  using Filled = Matrix<std::pair<Index, bool>>;
  program.gives({vec<Index>({0, 1, 4}), tabulate(2, 3, cell), Filled({3, 2}, std::vector(6, std::pair{Index{6}, true})),
                 vec({0.5}), vec<Index>({0, 1, 2})},
                Matrix<int>({2, 3}), 3);
  program.gives({{}, Matrix<int>({0, 3}), Filled({0, 2}), vec({0.5}), {}}, Matrix<int>({0, 3}), 0);
}

BOOST_AUTO_TEST_CASE(the_highest_rank) {
  const auto positions = tabulate(24, [](Index i) { return i; });
  everywhere([](Code<Array<Index, 8>> xs) {
    const auto digits = generate(xs.shape(), [](auto... at) { return (at + ...); });
    return std::tuple{slice(xs, 1, 0, all, 0, 0, 1, 0, all), sum(digits), xs(1, 0, 2, 0, 0, 1, 0, 0)};
  })
      .gives({Matrix<Index>({3, 2}, {14, 15, 18, 19, 22, 23}), 60, 22},
             Array<Index, 8>({2, 1, 3, 1, 1, 2, 1, 2}, positions));
}

BOOST_AUTO_TEST_CASE(zips_cover_the_intersection) {
  everywhere([](Code<Matrix<int>> a, Code<Matrix<int>> b, Code<Vector<float>> xs) {
    const auto [first, second, third] = unzip(zip(xs, iota(2), reverse(xs)));
    return std::tuple{zip_with(a, b, std::plus{}),
                      zip(xs, iota(1)),
                      first,
                      second,
                      third,
                      zip_with(xs, xs, first, [](auto x, auto y, auto z) { return x * y + z; })};
  })
      .gives({Matrix<int>({2, 2}, {0, 2, 20, 22}), vec<std::tuple<float, Index>>({{1, 0}}), vec<float>({1, 2}),
              vec<Index>({0, 1}), vec<float>({3, 2}), vec<float>({2, 6})},
             tabulate(2, 3, cell), tabulate(4, 2, cell), vec<float>({1, 2, 3}));
}

BOOST_AUTO_TEST_CASE(rearranging_elements) {
  auto program = everywhere([](Code<Matrix<int>> a, Code<int> k) {
    const auto [m, n] = a.shape();
    return std::tuple{reshape(a, shape(n, m)),
                      flatten(a),
                      slice(a, k, all),
                      slice(a, all, 2),
                      slice(a, k, 0),
                      replicate(slice(a, 0, all), k + 1, all),
                      transpose(a),
                      reverse(a),
                      reverse(a, 1),
                      replicate(k, 2),
                      replicate(a, all, 2, all)};
  });
  for (const auto& [m, n] : {std::pair<Index, Index>{2, 3}, {37, 70}}) {
    const auto flat = tabulate(m * n, [&](Index p) { return cell(p / n, p % n); });
    const auto doubled = tabulate(2 * m, n, [](Index i, Index j) { return cell(i / 2, j); });
    program.gives(
        {Matrix<int>({n, m}, flat), flat, tabulate(n, [](Index j) { return cell(1, j); }),
         tabulate(m, [](Index i) { return cell(i, 2); }), 10, tabulate(2, n, [](Index, Index j) { return cell(0, j); }),
         tabulate(n, m, [](Index j, Index i) { return cell(i, j); }),
         tabulate(m, n, [&](Index i, Index j) { return cell(m - 1 - i, j); }),
         tabulate(m, n, [&](Index i, Index j) { return cell(i, n - 1 - j); }), vec({1, 1}),
         Array<int, 3>({m, 2, n}, doubled)},
        tabulate(m, n, cell), 1);
  }
}

BOOST_AUTO_TEST_CASE(backpermute_and_gather) {
  using Cell = std::pair<short, unsigned>;
  everywhere([](Code<Matrix<int>> a, Code<Vector<Cell>> cells, Code<Matrix<char>> picks) {
    return std::tuple{backpermute(a, 2, [](auto i) { return std::tuple{i, cast<int>(i) + 1}; }),
                      backpermute(flatten(a), shape(1, 2), [](auto i, auto j) { return 5 - i - j; }), gather(a, cells),
                      gather(flatten(a), picks)};
  })
      .gives({vec({1, 12}), Matrix<int>({1, 2}, {12, 11}), vec({10, 2}), Matrix<int>({2, 1}, {11, 0})},
             tabulate(2, 3, cell), vec<Cell>({{1, 0}, {0, 2}}), Matrix<char>({2, 1}, {4, 0}));
}

BOOST_AUTO_TEST_CASE(take_and_drop_clamp_and_concat_joins) {
  auto program = everywhere([](Code<Matrix<int>> a, Code<Index> k) {
    return std::tuple{take(a, k), drop(a, k, 1), concat(drop(a, k), take(a, k)), concat(a, take(a, k, 1), 1),
                      take(a, ~std::size_t{0})};
  });
  for (const Index k : {-5, 0, 2, 3, 9}) {
    const Index rows = std::clamp<Index>(k, 0, 3);
    const Index columns = std::clamp<Index>(k, 0, 4);
    program.gives(
        {tabulate(rows, 4, cell), tabulate(3, 4 - columns, [&](Index i, Index j) { return cell(i, j + columns); }),
         tabulate(3, 4, [&](Index i, Index j) { return cell((i + rows) % 3, j); }),
         tabulate(3, 4 + columns, [](Index i, Index j) { return cell(i, j % 4); }), tabulate(3, 4, cell)},
        tabulate(3, 4, cell), k);
  }
}

BOOST_AUTO_TEST_CASE(a_scalar_condition_selects_a_whole_array) {
  auto program =
      everywhere([](Code<bool> first, Code<Vector<int>> xs, Code<Vector<int>> ys) { return select(first, xs, ys); });
  program.gives(vec({1}), true, vec({1}), vec({2, 3, 4}));
  program.gives(vec({2, 3, 4}), false, vec({1}), vec({2, 3, 4}));
}

BOOST_AUTO_TEST_CASE(stencils_at_every_boundary) {
  const auto weighted = [](auto w) { return w(-1, -2) + 3 * w(0, 0) + 5 * w(1, 2) + 7 * w(-1, 1) + 11 * w(1, -1); };
  auto program = everywhere([&](Code<Matrix<int>> a, Code<int> outside) {
    return std::tuple{stencil<3, 5>(a, boundary::clamp, weighted), stencil<3, 5>(a, boundary::mirror, weighted),
                      stencil<3, 5>(a, boundary::wrap, weighted),
                      stencil<3, 5>(a, boundary::constant(outside), weighted)};
  });
  const auto expected = [&](Index m, Index n) {
    const auto under = [&](trace::Boundary boundary) {
      return tabulate(m, n, [&](Index i, Index j) {
        return weighted([&](Index down, Index right) {
          const bool outside = i + down < 0 || i + down >= m || j + right < 0 || j + right >= n;
          if (boundary == trace::Boundary::constant && outside) return -9;
          return cell(inside(i + down, m, boundary), inside(j + right, n, boundary));
        });
      });
    };
    using enum trace::Boundary;
    return std::tuple{under(clamp), under(mirror), under(wrap), under(constant)};
  };
  for (const Index m : {0, 1, 2, 19}) {
    for (const Index n : {0, 1, 2, 3, 70}) program.at_any_size_gives(expected(m, n), tabulate(m, n, cell), -9);
  }
  program.gives(expected(9, 40), tabulate(9, 40, cell), -9);
}

BOOST_AUTO_TEST_CASE(each_array_of_a_stencil_has_its_own_edge) {
  everywhere([](Code<Vector<int>> xs, Code<Vector<Affine>> ys) {
    return stencil2<3>(xs, boundary::wrap, ys, boundary::constant(std::pair{8, 9}),
                       [](auto x, const Window<Affine, 1>& y) { return std::tuple{x(-1), x(1), get<1>(y(1))}; });
  }).gives(vec<std::tuple<int, int, unsigned>>({{3, 2, 7}, {1, 3, 9}}), vec({1, 2, 3}), vec<Affine>({{4, 5}, {6, 7}}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
