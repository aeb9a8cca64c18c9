// `vmap`, `scan_loop`, and work on whole arrays inside element functions.
#include <algorithm>
#include <numeric>

#include <kiln/slices.hpp>

#include "tests/language/everywhere.hpp"

namespace kiln::test {
namespace {

BOOST_AUTO_TEST_SUITE(batches)

using namespace slices;
using Row = Code<Vector<int>>;
using Grid = Code<Matrix<int>>;

Matrix<int> scrambled(Index rows, Index columns) {
  return tabulate(rows, columns, [](Index i, Index j) { return static_cast<int>((i * 31 + j * j * 7 + j) % 19) - 6; });
}

/// The matrix after `change(first, last)` on each row.
template <class Change>
Matrix<int> by_rows(Matrix<int> m, Change change) {
  for (Index i = 0; i < m.extent(0); ++i) change(m.data() + i * m.extent(1), m.data() + (i + 1) * m.extent(1));
  return m;
}

BOOST_AUTO_TEST_CASE(elements_arrays_and_tuples_are_stacked) {
  auto program = everywhere([](Grid m, Row ks) {
    return vmap(m, ks,
                [&](auto row, auto k) { return std::tuple{sum(row) + ks[0], row * k, std::pair{k, take(row, 1)}}; });
  });
  program.gives({vec({5, 9}), mat({{2, 4}, {9, 12}}), {vec({2, 3}), mat({{1}, {3}})}}, mat({{1, 2}, {3, 4}}),
                vec({2, 3}));
  program.throws<ShapeError>("vmap: the lengths [1] and [2] along axis 0 differ", mat({{1, 2}}), vec({2, 3}));
}

BOOST_AUTO_TEST_CASE(rows_are_sorted_and_scanned) {
  auto program = everywhere([](Grid m) {
    return vmap(m, [](auto row) {
      const auto [prefixes, total] = scanr(row, 100, std::plus{});
      const auto by_size = sort_by(row, [](auto x) { return abs(x); });
      return std::tuple{inclusive_scan(by_size, std::plus{}), prefixes, total};
    });
  });
  for (const auto& [rows, columns] : {std::pair<Index, Index>{5, 9}, {3, 70}, {0, 2}, {2, 0}}) {
    const auto m = scrambled(rows, columns);
    const auto sorted = by_rows(m, [](int* first, int* last) {
      std::stable_sort(first, last, [](int a, int b) { return std::abs(a) < std::abs(b); });
      std::inclusive_scan(first, last, first);
    });
    const auto from_right = by_rows(m, [](int* first, int* last) {
      std::exclusive_scan(std::reverse_iterator(last), std::reverse_iterator(first), std::reverse_iterator(last), 100);
    });
    const auto totals = tabulate(
        rows, [&, n = columns](Index i) { return std::accumulate(m.data() + i * n, m.data() + (i + 1) * n, 100); });
    if (rows == 5) program.gives({sorted, from_right, totals}, m);
    program.at_any_size_gives({sorted, from_right, totals}, m);
  }
}

BOOST_AUTO_TEST_CASE(filters_permutes_and_segments) {
  everywhere([](Grid m, Row limits) {
    return vmap(m, limits, [](auto row, auto limit) {
      const auto kept = row[row > limit];
      const auto capped = [&](auto a, auto b) { return min(a + b, limit); };
      const auto counts = permute(fill(2, 0), abs(row), [&](auto i) { return row[i] & 1; }, capped);
      const auto lengths = generate(2, [&](auto k) { return select(k == 0, kept.size(), row.size() - kept.size()); });
      return std::tuple{sum(kept) + kept[end - 1], counts, fold_segments(row, lengths, 0, std::plus{})};
    });
  })
      .gives({vec({18, 39}), mat({{2, 5}, {10, 10}}), mat({{1, 11}, {19, 14}})}, mat({{1, 2, 9}, {8, 11, 14}}),
             vec({5, 10}));
}

BOOST_AUTO_TEST_CASE(loops_over_arrays_and_updates) {
  const auto m = scrambled(6, 5);
  const auto expected = by_rows(m, [](int* first, int* last) {
    for (int* x = first + 1; x != last; ++x) *x += x[-1];
    for (int steps = std::abs(first[1]) % 3; steps > 0; --steps) std::rotate(first, first + 1, last);
    while (*std::max_element(first, last) < 50) std::for_each(first, last, [](int& x) { x = std::abs(x) * 2 + 1; });
    std::fill(first, first + std::abs(first[0]) % 4, 0);
  });
  everywhere([](Grid rows) {
    return vmap(rows, [](auto row) {
      row = for_loop(row.size() - 1, row, [](auto i, auto x) {
        x.at(i + 1) += x[i];
        return x;
      });
      row = for_loop(abs(row[1]) % 3, row, [](auto, auto x) { return concat(drop(x, 1), take(x, 1)); });
      row = while_loop(row, [](auto x) { return maximum(x) < 50; }, [](auto x) { return abs(x) * 2 + 1; });
      row.at(range(0, abs(row[0]) % 4)) = 0;
      return row;
    });
  }).gives(expected, m);
}

BOOST_AUTO_TEST_CASE(any_element_function_may_do_the_same) {
  const auto middle = reify([](Row ys) { return for_loop(2, sort(ys), [](auto, auto x) { return x + 1; })[1]; });
  everywhere([&](Row xs) {
    const auto nearest = map(xs, [&](auto x) { return middle(abs(xs - x)); });
    const auto walked = map(xs, [&](auto x) {
      return for_loop(x % 3, x, [&](auto, auto y) { return inclusive_scan(xs + y, ops::max)[1]; });
    });
    return std::pair{nearest, walked};
  }).gives({vec({5, 4, 4}), vec({11, 14, 9})}, vec({4, 7, 9}));
}

BOOST_AUTO_TEST_CASE(nested_maps_and_products) {
  Array<int, 3> cube({2, 2, 2}, std::array{4, 3, 2, 1, 0, 5, 7, 6});
  everywhere([](Code<Array<int, 3>> t) {
    return vmap(t, [](auto m) { return matmul(vmap(m, [](auto row) { return sort(row); }), m); });
  }).gives(Array<int, 3>({2, 2, 2}, std::array{20, 13, 8, 5, 35, 30, 49, 72}), cube);
}

BOOST_AUTO_TEST_CASE(a_fault_spoils_only_its_own_slice) {
  auto program = everywhere([](Grid m, Row divisors, Code<int> k) {
    const auto least = vmap(m, divisors, [](auto row, auto d) { return sort(row / d)[0]; });
    return select(iota(least.size()) == cast<Index>(k), -1, least);
  });
  program.gives({vec({2, -1})}, mat({{8, 4}, {3, 1}}), vec({2, 0}), 1);
  program.throws<EvaluationError>("division by zero", mat({{8, 4}, {3, 1}}), vec({2, 0}), 0);
}

BOOST_AUTO_TEST_CASE(shapes_may_not_depend_on_the_slice) {
  const auto refusal = [](auto f) {
    return message_of<StagingError>([&] { reify([&](Grid m) { return vmap(m, f); }); });
  };
  BOOST_TEST(
      mentions(refusal([](auto row) { return row[row > 0]; }), "vmap: the shape of the result depends on the slice"));
  const std::string where = place(1);
  const auto uneven = [](auto row) { return sort(take(row, row[0]))[0]; };
  BOOST_TEST(mentions(refusal(uneven), where + "a sort inside an element function has a shape that depends on the"));
  const auto in_operator = [](auto row) { return fold(row, 0, [&](auto a, auto b) { return sort(row + a)[0] + b; }); };
  BOOST_TEST(mentions(refusal(in_operator), "depends on the parameters of an operator"));
  everywhere([](Grid m) {
    return vmap(m, [](auto row) { return for_loop(2, row, [](auto, auto x) { return concat(x, x); }); });
  }).throws<ShapeError>("the state must keep its shape here, but [2] becomes [4]", mat({{1, 2}}));
}

BOOST_AUTO_TEST_CASE(scan_loop_stacks_its_outputs) {
  auto program = everywhere([](Grid m, Row weights) {
    const auto [last, outputs] =
        scan_loop(std::pair{m, weights}, fill(m.extent(1), 1), [](auto state, auto row, auto w) {
          const auto next = state * w + row;
          return std::pair{next, std::pair{next, sum(state)}};
        });
    const auto [total, before] = scan_loop(weights, 0, [](auto s, auto w) { return std::pair{s * 10 + w, s}; });
    return std::tuple{last, outputs, total, before};
  });
  program.gives({vec({12, 16}), {mat({{3, 4}, {12, 16}}), vec({2, 7})}, 23, vec({0, 2})}, mat({{1, 2}, {3, 4}}),
                vec({2, 3}));
  program.at_any_size_gives({vec({1, 1}), {Matrix<int>({0, 2}), {}}, 0, {}}, Matrix<int>({0, 2}), {});
}

BOOST_AUTO_TEST_CASE(a_shape_that_is_only_checked_does_not_depend_on_the_slice) {
  auto program = everywhere([](Grid m, Row bias) {
    const auto f = [&](auto row) {
      return cond(
          row[0] > 1, [&] { return for_loop(2, row, [&](auto, auto x) { return bias + x; }); }, [&] { return row; });
    };
    const auto step = [&](auto state, auto row) { return std::pair{state, f(row)}; };
    return std::pair{vmap(m, [&](auto row) { return inclusive_scan(f(row), std::plus{}); }),
                     scan_loop(m, 0, step).second};
  });
  program.gives({mat({{1, 3}, {5, 13}}), mat({{1, 2}, {5, 8}})}, mat({{1, 2}, {3, 4}}), vec({1, 2}));
  program.at_any_size_gives({mat({{1, 3}}), mat({{1, 2}})}, mat({{1, 2}}), vec({1, 2, 3}));
  BOOST_CHECK_THROW(
      evaluate([](Grid m, Row bias) { return vmap(m, [&](auto row) { return bias + row; }); }, mat({{1, 2}}), vec({1})),
      ShapeError);
}

BOOST_AUTO_TEST_CASE(scan_loop_within_vmap) {
  everywhere([](Grid m) {
    return vmap(m, [](auto row) {
      return scan_loop(row, 0, [](auto s, auto x) { return std::pair{s * 2 + x, s * 2 + x}; }).second;
    });
  }).gives(mat({{1, 4, 11}, {4, 13, 32}}), mat({{1, 2, 3}, {4, 5, 6}}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
