// The simplifier against plain evaluation.
#include "staging/simplify/simplify.hpp"

#include <boost/test/unit_test.hpp>
#include <limits>
#include <random>
#include <unordered_map>

#include "specialise/kernels/interior.hpp"
#include "specialise/kernels/operators.hpp"
#include "staging/ir/operations.hpp"

namespace kiln::test {
namespace {

using ir::Op;
using ir::ScalarType;
using ir::Value;

using Assignment = std::unordered_map<Value, ir::Bits>;

Index evaluate(const ir::Graph& graph, Value root, Assignment values) {
  for (const Value value : graph.reachable({&root, 1})) {
    const ir::Node& node = graph[value];
    if (node.is<ir::Constant>()) values[value] = node.as<ir::Constant>().bits;
    if (!node.is<ir::Apply>()) continue;
    ir::Operands operands = {};
    for (std::size_t k = 0; k < node.operands.size(); ++k) operands.at(k) = values.at(node.operands[k]);
    values[value] =
        ir::describe(node.as<ir::Apply>().op).evaluate(graph.type_of(node.operands[0]), node.type.scalar, operands);
  }
  return static_cast<Index>(values.at(root));
}

/// Random index arithmetic, built twice in one graph: as it is written, and simplified.
class RandomIndices {
 public:
  explicit RandomIndices(unsigned seed) : random_(seed) {
    for (const Value leaf : {n, any, i, j, i, j}) pool_.push_back({leaf, leaf});
    for (const Index constant : {Index{-1}, Index{0}, Index{1}, Index{2}, Index{3}, Index{4}, Index{1} << 62}) {
      pool_.push_back({graph.index(constant), graph.index(constant)});
    }
  }

  struct Twins {
    Value plain;
    Value simple;
  };

  Twins next() {
    static constexpr std::array arithmetic = {Op::add,    Op::add, Op::subtract, Op::multiply, Op::divide,
                                              Op::modulo, Op::min, Op::max,      Op::bit_and};
    static constexpr std::array comparisons = {Op::less, Op::less_equal, Op::equal, Op::not_equal};
    const auto comparison = [&] { return make(pick(comparisons), {pick(pool_), pick(pool_)}); };
    if (random_() % 4 > 0) return pool_.emplace_back(make(pick(arithmetic), {pick(pool_), pick(pool_)}));
    const Twins condition = make(Op::logical_and, {comparison(), make(Op::logical_not, {comparison()})});
    return pool_.emplace_back(make(Op::select, {condition, pick(pool_), pick(pool_)}));
  }

  Assignment point() {
    const Index extent = pick(std::array{Index{1}, Index{2}, Index{7}, ir::max_size});
    return {{n, extent},
            {any, pick(std::array{Index{-3}, Index{5}, std::numeric_limits<Index>::min(),
                                  std::numeric_limits<Index>::max()})},
            {i, pick(std::array{Index{0}, extent / 2, extent - 1})},
            {j, random_() % 4}};
  }

  ir::Graph graph;
  Value n = graph.add({ir::Argument{0, true}, {ScalarType::i64}});
  Value any = graph.add({ir::Argument{1, false}, {ScalarType::i64}});
  Value i = graph.counter(n);
  Value j = graph.counter(graph.index(4));

 private:
  template <class Range>
  typename Range::value_type pick(const Range& choices) {
    return choices[random_() % choices.size()];
  }

  Twins make(Op op, std::initializer_list<Twins> operands) {
    ir::Values plain;
    ir::Values simple;
    for (const Twins& operand : operands) {
      plain.push_back(operand.plain);
      simple.push_back(operand.simple);
    }
    return {graph.add(graph.application(op, plain)), simplify::Builder(graph).apply(op, simple)};
  }

  std::mt19937 random_;
  std::vector<Twins> pool_;
};

BOOST_AUTO_TEST_SUITE(simplifier)

BOOST_AUTO_TEST_CASE(simplifying_keeps_values_and_bounds_hold) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    RandomIndices random(seed);
    for (int step = 0; step < 24; ++step) {
      const auto [plain, simple] = random.next();
      for (int trial = 0; trial < 4; ++trial) {
        const Assignment point = random.point();
        const Index expected = evaluate(random.graph, plain, point);
        const bool bounded = ir::Interval{expected, expected}.within(random.graph.bounds(simple));
        BOOST_TEST_REQUIRE((bounded && evaluate(random.graph, simple, point) == expected),
                           "seed " << seed << ", step " << step);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(the_interior_has_the_same_values) {
  std::size_t compared = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    RandomIndices random(seed);
    for (int step = 0; step < 16; ++step) {
      const Value value = random.next().simple;
      const auto interior = kernels::find_interior(random.graph, {&value, 1}, random.i);
      const Assignment point = random.point();
      const auto at = [&](Value x) { return evaluate(random.graph, x, point); };
      if (!interior || at(random.i) < at(interior->begin) || at(random.i) >= at(interior->end)) continue;
      BOOST_TEST_REQUIRE(at(interior->values[0]) == at(value), "seed " << seed << ", step " << step);
      ++compared;
    }
  }
  BOOST_TEST(compared > 50U);
}

BOOST_AUTO_TEST_CASE(a_position_taken_apart_and_put_together_is_itself) {
  ir::Graph graph;
  ir::Values extents;
  for (std::size_t axis = 0; axis < 3; ++axis)
    extents.push_back(graph.add({ir::Argument{axis, true}, {ScalarType::i64}}));
  extents.push_back(graph.index(5));
  const Value position = graph.counter(simplify::Builder(graph).product(extents));
  BOOST_TEST(
      (simplify::Builder(graph).flatten(simplify::Builder(graph).unflatten(position, extents), extents) == position));
}

BOOST_AUTO_TEST_CASE(an_operator_commutes_only_if_it_shows_it) {
  ir::Graph graph;
  ir::Values x;
  for (int k = 0; k < 4; ++k) x.push_back(graph.variable(ScalarType::i32));
  const auto times = [&](int a, int b) { return simplify::Builder(graph).apply(Op::multiply, {x[a], x[b]}); };
  const ir::Region affine = {x, {times(0, 2), simplify::Builder(graph).apply(Op::add, {times(1, 2), x[3]})}};
  const ir::Region dual = {x, {times(0, 2), simplify::Builder(graph).apply(Op::add, {times(1, 2), times(0, 3)})}};
  const ir::Region separate = {x, {times(0, 2), simplify::Builder(graph).apply(Op::max, {x[1], x[3]})}};
  BOOST_TEST(!kernels::laws_of(graph, affine).commutative);
  BOOST_TEST(kernels::laws_of(graph, dual).commutative);
  BOOST_TEST(!kernels::laws_of(graph, dual).identity);
  const std::vector<ir::Bits> identity = {1, ir::to_bits(std::numeric_limits<int>::min())};
  BOOST_TEST((kernels::laws_of(graph, separate).identity == identity));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
