// `xs.at(...) = v` and its kin. tests/planning/updates_test.cpp checks that they copy nothing.
#include <complex>

#include <kiln/slices.hpp>

#include "tests/language/everywhere.hpp"

namespace kiln::test {
namespace {

BOOST_AUTO_TEST_SUITE(updates)

using namespace slices;
using Row = Code<Vector<int>>;
using Grid = Code<Matrix<int>>;

BOOST_AUTO_TEST_CASE(copies_keep_their_values) {
  auto program = everywhere([](Row xs, Code<int> k) {
    auto ys = xs;
    ys.at(k) = -1;
    auto zs = ys;
    zs.at(end - 1) *= 10;
    zs.at(range(0, 2)) += xs(range(1, 3));
    return std::tuple{xs, ys, zs};
  });
  program.gives({vec({1, 2, 3, 4}), vec({1, -1, 3, 4}), vec({3, 2, 3, 40})}, vec({1, 2, 3, 4}), 1);
  program.throws<EvaluationError>(place(-7) + "index 4 is out of range for extent 4", vec({1, 2, 3, 4}), 4);
}

BOOST_AUTO_TEST_CASE(a_value_is_read_before_anything_is_written) {
  const auto xs = tabulate(5000, [](Index i) { return static_cast<int>(i * i % 97); });
  auto expected = xs;
  for (int step = 0; step < 3; ++step) {
    const auto old = expected;
    for (Index i = 1; i < old.size(); ++i) expected[i] += old[i - 1];
    for (Index i = 0; i < old.size(); i += 2) expected[i] -= 7;
  }
  everywhere([](Row first) {
    return for_loop(3, first, [](auto /*step*/, auto x) {
      x.at(range(1, end)) += x(range(0, -1));
      x.at(range(0, end, 2)) -= 7;
      return x;
    });
  }).gives(expected, xs);
}

BOOST_AUTO_TEST_CASE(swapping_rows_and_elements) {
  everywhere([](Grid first, Row partners) {
    return for_loop(partners.size(), first, [&](auto i, auto m) {
      const auto row = m[i];
      m.at(i) = m[partners[i]];
      m.at(partners[i]) = row;
      const auto corner = m(0, 0);
      m.at(0, 0) = m.at(0, 1);
      m.at(0, 1) = corner;
      return m;
    });
  }).gives(mat({{6, 5}, {1, 2}, {3, 4}}), mat({{1, 2}, {3, 4}, {5, 6}}), vec({2, 2, 2}));
}

BOOST_AUTO_TEST_CASE(a_value_broadcasts_and_must_fit) {
  auto program = everywhere([](Grid m, Row xs) {
    m.at(range(1, end)) = xs;
    m.at(all, range(0, 1)) -= sum(m, 1)(all, newaxis);
    return m;
  });
  program.gives(mat({{-2, 2}, {-8, 8}, {-8, 8}}), mat({{1, 2}, {3, 4}, {5, 6}}), vec({7, 8}));
  program.throws<ShapeError>("at: an array of shape [3] does not stretch to [0, 2]", mat({{1, 2}}), vec({7, 8, 9}));
}

BOOST_AUTO_TEST_CASE(repeated_positions_all_count) {
  auto program = everywhere([](Row xs, Row ks, Row vs) {
    std::tuple results = {xs, xs, xs, xs, xs};
    get<0>(results).at(ks) += vs;
    get<1>(results).at(ks) -= 1;
    get<2>(results).at(ks) *= vs;
    get<3>(results).at(ks) /= vs;
    get<4>(results).at(ks) = ks;
    return results;
  });
  program.gives({vec({107, 50, 131072 + 9}), vec({98, 50, 7}), vec({1000, 50, 0}), vec({10, 50, 0}), vec({0, 50, 2})},
                vec({100, 50, 9}), vec({0, 2, 0, 2}), vec({2, 65536, 5, 65536}));
  program.throws<EvaluationError>("index 3 is out of range", vec({1, 2, 3}), vec({3}), vec({1}));
  program.throws<EvaluationError>("division by zero", vec({1, 2, 3}), vec({1}), vec({0}));
}

BOOST_AUTO_TEST_CASE(masks_and_compound_elements) {
  using Complex = std::complex<float>;
  everywhere([](Grid m, Code<Vector<Complex>> zs) {
    m.at(m < 0) = 0;
    m.at(m > 3) += m[m > 3] * 10;
    m.at(m(all, 0) == 0, 1) = -5;
    zs.at(range(1, end)) *= Complex(0, 1);
    zs.at(use(vec({0, 0}))) += real(zs[2]);
    return std::pair{m, zs};
  })
      .gives({mat({{0, -5}, {44, 0}}), vec<Complex>({{-7, 0}, {0, 2}, {-4, 3}})}, mat({{-1, 2}, {4, -3}}),
             vec<Complex>({{1, 0}, {2, 0}, {3, 4}}));
}

BOOST_AUTO_TEST_CASE(lu_decomposition) {
  constexpr Index n = 19;
  const auto a =
      tabulate(n, n, [](Index i, Index j) { return 1.0 / static_cast<double>(1 + i + 2 * j) + (i == j ? 2 : 0); });
  auto expected = a;
  for (Index k = 0; k < n; ++k) {
    for (Index i = k + 1; i < n; ++i) {
      expected(i, k) /= expected(k, k);
      for (Index j = k + 1; j < n; ++j) expected(i, j) -= expected(i, k) * expected(k, j);
    }
  }
  const auto lu = [](Code<Matrix<double>> first) {
    return for_loop(first.extent(0), first, [](auto k, auto m) {
      const auto rest = range(k + 1, end);
      m.at(rest, k) /= m(k, k);
      m.at(rest, rest) -= m(rest, k, newaxis) * m(k, rest);
      return m;
    });
  };
  everywhere(lu, 1e-12).gives(expected, a);
}

BOOST_AUTO_TEST_CASE(in_branches_and_nested_loops) {
  everywhere([](Row first) {
    return for_loop(first.size(), first, [](auto pass, auto outer) {
      return for_loop(outer.size() - 1 - pass, outer, [](auto i, auto x) {
        const auto swapped = [&] {
          auto y = x;
          y.at(i) = x[i + 1];
          y.at(i + 1) = x[i];
          return y;
        };
        return cond(x[i] > x[i + 1], swapped, [&] { return x; });
      });
    });
  }).gives(vec({1, 2, 3, 5, 8, 9}), vec({5, 9, 1, 8, 3, 2}));
}

BOOST_AUTO_TEST_CASE(arrays_that_share_a_loop_stay_apart) {
  everywhere([](Row xs) {
    const auto start = xs * 2;
    const auto [a, b] = for_loop(3, std::pair{start, start}, [&](auto i, auto x, auto y) {
      const auto before = x;
      x.at(i) = y[i + 1] + start[0];
      return std::pair{x, before};
    });
    return std::tuple{a, b, start};
  }).gives({vec({6, 8, 10, 8}), vec({6, 8, 6, 8}), vec({2, 4, 6, 8})}, vec({1, 2, 3, 4}));
}

BOOST_AUTO_TEST_CASE(into_an_argument) {
  const auto running = [](Row first) {
    return for_loop(first.size() - 1, first, [](auto i, auto x) {
      x.at(i + 1) += x[i];
      return x;
    });
  };
  const auto with_old_values = [](Row first) {
    return for_loop(first.size() - 1, first, [&](auto i, auto x) {
      x.at(i + 1) += first[i];
      return x;
    });
  };
  const auto shifted = [](Row xs) {
    xs.at(range(1, end)) = xs(range(0, -1));
    return xs;
  };
  const auto in_place = [](auto f, const Options& options) {
    auto xs = vec({1, 2, 3, 4});
    compile(f, options).into(xs, xs);
    return xs;
  };
  for_each(all_targets, [&](const Options& options) {
    BOOST_TEST(in_place(running, options) == vec({1, 3, 6, 10}));
    BOOST_TEST(in_place(with_old_values, options) == vec({1, 3, 5, 7}));
    BOOST_TEST(in_place(shifted, options) == vec({1, 1, 2, 3}));
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
