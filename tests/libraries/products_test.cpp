// The meaning of `np::dot`, `np::outer`, `np::matmul` and `np::einsum`, against plain loops.
#include <map>

#include <kiln/numpy/products.hpp>
#include <kiln/slices.hpp>

#include "staging/ir/program.hpp"
#include "tests/libraries/numbered.hpp"
#include "tests/runtime/fixtures.hpp"

namespace kiln::test {
namespace {

template <int Rank>
using Tensor = Code<Array<int, Rank>>;

/// An array of any rank, with a letter for each axis.
struct Lettered {
  template <int Rank>
  Lettered(const Array<int, Rank>& xs, std::string names) : numbers(xs.begin(), xs.end()), letters(std::move(names)) {
    for (const Index extent : xs.shape()) shape.push_back(extent);
  }
  Lettered(int x, std::string names) : numbers{x}, letters(std::move(names)) {}

  [[nodiscard]] Index position(const std::map<char, Index>& indices) const {
    Index at = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) at = at * shape[axis] + indices.at(letters[axis]);
    return at;
  }

  std::vector<int> numbers;
  std::vector<Index> shape;
  std::string letters;
};

/// Whether `result` is what one loop over all the letters of the factors adds up.
bool is_sum_of(const Lettered& result, const std::vector<Lettered>& factors) {
  std::map<char, Index> extents;
  for (const Lettered& factor : factors) {
    for (std::size_t axis = 0; axis < factor.shape.size(); ++axis) extents[factor.letters[axis]] = factor.shape[axis];
  }
  std::vector<Index> shape;
  for (const char letter : result.letters) shape.push_back(extents.at(letter));
  if (shape != result.shape) return false;
  Index steps = 1;
  for (const auto& entry : extents) steps *= entry.second;
  std::vector<int> sums(result.numbers.size());
  for (Index step = 0; step < steps; ++step) {
    std::map<char, Index> indices;
    for (Index rest = step; const auto& [letter, extent] : extents)
      indices[letter] = std::exchange(rest, rest / extent) % extent;
    int product = 1;
    for (const Lettered& factor : factors) product *= factor.numbers[factor.position(indices)];
    sums[result.position(indices)] += product;
  }
  return sums == result.numbers;
}

const Vector<int> four = numbered<int>(4);
const Vector<int> five = numbered<int>(5);
const Matrix<int> wide = numbered<int>(4, 5);
const Matrix<int> tall = numbered<int>(5, 4);
const Array<int, 3> pile = numbered<int>(3, 4, 5);
const Array<int, 3> squares = numbered<int>(3, 5, 5);

/// Calls `check` with the results of `f` for the arrays above, from each target.
template <class F, class Check>
void on_each_target(F f, Check check) {
  const auto program = reify(f);
  for_each(all_targets, [&](const Options& options) {
    std::apply(check, compile(program, options)(four, five, wide, tall, pile, squares));
  });
}

BOOST_AUTO_TEST_SUITE(products)

BOOST_AUTO_TEST_CASE(dot_and_outer) {
  on_each_target(
      [](Tensor<1> u, Tensor<1> v, Tensor<2> w, Tensor<2> t, Tensor<3> p, Tensor<3> s) {
        return std::tuple{np::dot(v, v), np::dot(w, v), np::dot(u, p),   np::dot(w, t),   np::dot(p, s),
                          np::dot(3, w), np::dot(2, 7), np::outer(u, v), np::outer(w, u), np::outer(u[1], v)};
      },
      [](auto vv, auto wv, auto up, auto wt, auto ps, auto thrice, auto plain, auto uv, auto wu, auto row) {
        BOOST_TEST(is_sum_of({vv, ""}, {{five, "k"}, {five, "k"}}));
        BOOST_TEST(is_sum_of({wv, "i"}, {{wide, "ik"}, {five, "k"}}));
        BOOST_TEST(is_sum_of({up, "bj"}, {{four, "k"}, {pile, "bkj"}}));
        BOOST_TEST(is_sum_of({wt, "ij"}, {{wide, "ik"}, {tall, "kj"}}));
        BOOST_TEST(is_sum_of({ps, "aibj"}, {{pile, "aik"}, {squares, "bkj"}}));
        BOOST_TEST(is_sum_of({thrice, "ij"}, {{3, ""}, {wide, "ij"}}));
        BOOST_TEST(plain == 14);
        BOOST_TEST(is_sum_of({uv, "ij"}, {{four, "i"}, {five, "j"}}));
        BOOST_TEST(is_sum_of({wu, "ij"}, {{Vector<int>({20}, wide), "i"}, {four, "j"}}));
        BOOST_TEST(is_sum_of({row, "ij"}, {{Vector<int>({1}, {four[1]}), "i"}, {five, "j"}}));
      });
}

BOOST_AUTO_TEST_CASE(matmul_takes_vectors_and_broadcasts_batches) {
  on_each_target(
      [](Tensor<1> u, Tensor<1> v, Tensor<2> w, Tensor<2> t, Tensor<3> p, Tensor<3> s) {
        using slices::newaxis;
        using np::matmul;  // It wins over the core's, which the arguments bring in sight.
        return std::tuple{matmul(v, v), matmul(u, w), matmul(p, v), matmul(u, p),
                          matmul(p, s), matmul(p, t), matmul(w, s), matmul(p(all, newaxis), s(newaxis))};
      },
      [](auto vv, auto uw, auto pv, auto up, auto ps, auto pt, auto ws, auto all_pairs) {
        BOOST_TEST(is_sum_of({vv, ""}, {{five, "k"}, {five, "k"}}));
        BOOST_TEST(is_sum_of({uw, "j"}, {{four, "k"}, {wide, "kj"}}));
        BOOST_TEST(is_sum_of({pv, "bi"}, {{pile, "bik"}, {five, "k"}}));
        BOOST_TEST(is_sum_of({up, "bj"}, {{four, "k"}, {pile, "bkj"}}));
        BOOST_TEST(is_sum_of({ps, "bij"}, {{pile, "bik"}, {squares, "bkj"}}));
        BOOST_TEST(is_sum_of({pt, "bij"}, {{pile, "bik"}, {tall, "kj"}}));
        BOOST_TEST(is_sum_of({ws, "bij"}, {{wide, "ik"}, {squares, "bkj"}}));
        BOOST_TEST(is_sum_of({all_pairs, "abij"}, {{pile, "aik"}, {squares, "bkj"}}));
      });
}

BOOST_AUTO_TEST_CASE(einsum_takes_diagonals_dots_and_any_number_of_operands) {
  on_each_target(
      [](Tensor<1> u, Tensor<1> v, Tensor<2> w, Tensor<2> t, Tensor<3> p, Tensor<3> s) {
        return std::tuple{np::einsum<"bii->ib">(s),
                          np::einsum<"...ii">(s),
                          np::einsum<"ijA">(p),
                          np::einsum<" b i k , b k k -> i b ">(p, s),
                          np::einsum<"aij,bkj->ik">(p, s),
                          np::einsum<"ij,ji,->ij">(w, t, 2),
                          np::einsum<"i,ij,j">(u, w, v),
                          np::einsum<"...k,...k->...">(p, v(slices::newaxis)),
                          np::einsum<"ij,bjk,kl,l,bm n->ni">(w, s, t, u, p)};
      },
      [](auto diagonals, auto traces, auto sorted, auto spaced, auto lone, auto scaled, auto form, auto dots,
         auto many) {
        BOOST_TEST(is_sum_of({diagonals, "ib"}, {{squares, "bii"}}));
        BOOST_TEST(is_sum_of({traces, "b"}, {{squares, "bii"}}));
        BOOST_TEST(is_sum_of({sorted, "Aij"}, {{pile, "ijA"}}));
        BOOST_TEST(is_sum_of({spaced, "ib"}, {{pile, "bik"}, {squares, "bkk"}}));
        BOOST_TEST(is_sum_of({lone, "ik"}, {{pile, "aij"}, {squares, "bkj"}}));
        BOOST_TEST(is_sum_of({scaled, "ij"}, {{wide, "ij"}, {tall, "ji"}, {2, ""}}));
        BOOST_TEST(is_sum_of({form, ""}, {{four, "i"}, {wide, "ij"}, {five, "j"}}));
        BOOST_TEST(is_sum_of({dots, "bi"}, {{pile, "bik"}, {five, "k"}}));
        BOOST_TEST(is_sum_of({many, "ni"}, {{wide, "ij"}, {squares, "bjk"}, {tall, "kl"}, {four, "l"}, {pile, "bmn"}}));
      });
}

BOOST_AUTO_TEST_CASE(products_work_inside_element_functions) {
  const auto f = [](Tensor<3> p, Tensor<2> t) {
    return generate(p.extent(0), [&](Code<Index> b) { return np::einsum<"ii">(np::matmul(p(b), t)); });
  };
  BOOST_TEST(is_sum_of({evaluate(f, pile, tall), "b"}, {{pile, "bik"}, {tall, "ki"}}));
  BOOST_TEST(compile(f, {.target = Target::cpu})(pile, tall) == evaluate(f, pile, tall));
}

BOOST_AUTO_TEST_CASE(einsum_starts_with_the_smallest_product) {
  const auto chain =
      reify([](Tensor<2> a, Tensor<2> b, Tensor<2> c, Tensor<1> x) { return np::einsum<"ij,jk,kl,l->i">(a, b, c, x); });
  const ir::Graph& graph = chain.ir()->graph;
  std::vector<std::size_t> ranks;
  for (const ir::Value value : graph.reachable(chain.ir()->roots())) {
    if (graph[value].is<ir::Contraction>()) ranks.push_back(graph[value].as<ir::Contraction>().rank);
  }
  BOOST_TEST(ranks == (std::vector<std::size_t>{1, 1, 1}));
}

BOOST_AUTO_TEST_CASE(shapes_that_do_not_fit_are_named_with_the_users_line) {
  const auto refuses = [](auto f, const std::string& words, const auto&... arguments) {
    BOOST_CHECK_EXCEPTION(evaluate(f, arguments...), ShapeError, says({"products_test.cpp:", words}));
    BOOST_CHECK_EXCEPTION(specialise(f, sizes_of(arguments...)), ShapeError, says({words}));
  };
  refuses([](Tensor<2> w, Tensor<1> u) { return np::dot(w, u); }, "dot: shapes [4, 5] and [4] differ", wide, four);
  refuses([](Tensor<3> p, Tensor<3> s) { return np::matmul(p, s); }, "matmul: shapes [3] and [1] differ", pile,
          numbered<int>(1, 5, 5));
  refuses([](Tensor<2> w, Tensor<1> u) { return np::matmul(w, u(slices::newaxis)); }, "in their inner extents", wide,
          four);
  refuses([](Tensor<2> w, Tensor<2> t) { return np::einsum<"ij,kj">(w, t); },
          "einsum: shapes [4, 5] and [5, 4] differ along j", wide, tall);
  refuses([](Tensor<1> u) { return np::einsum<"ii">(u(slices::newaxis)); }, "[1, 4] differ along i", four);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
