// Programs as values: tracing, printing, identity, the verifier, and the limits.
#include <sstream>
#include <thread>

#include "staging/ir/identity.hpp"
#include "staging/ir/verifier.hpp"
#include "tests/language/everywhere.hpp"

namespace kiln::test {
namespace {

using Ints = Code<Vector<int>>;

Code<int> doubled(const Code<int>& x) noexcept { return x + x; }

template <class F>
ir::Identity identity(F f) {
  return ir::identity_of(*reify(f).ir());
}

/// What the verifier says of a sum whose result has been replaced.
std::string complaint(const std::function<ir::Value(ir::Graph&, ir::Value fold)>& replacement) {
  ir::Program program = *reify([](Ints xs) { return sum(xs); }).ir();
  ir::Value& result = program.results[0].fields[0];
  result = replacement(program.graph, program.graph[result].operands[0]);
  return message_of<InternalError>([&] { ir::verify(program); });
}

Code<int> nested(int depth, const Code<int>& x) {
  return depth == 0 ? x : cond(x > depth, [&] { return nested(depth - 1, x) + 1; }, [] { return 0; });
}

BOOST_AUTO_TEST_SUITE(programs)

BOOST_AUTO_TEST_CASE(any_callable_with_fixed_parameters_is_traced_once) {
  int traces = 0;
  const Program<int(int)> program =
      reify([&traces, factor = 2](const Code<int>& x) mutable { return ++traces, x * ++factor; });
  BOOST_TEST(evaluate(program, 1) + evaluate(reify(program), 2) == 9);
  BOOST_TEST(traces == 1);
  BOOST_TEST(evaluate(doubled, 4) + evaluate(&doubled, 4) + evaluate(std::function(doubled), 4) == 24);
}

BOOST_AUTO_TEST_CASE(traces_nest_and_threads_trace_at_once) {
  const auto outer = [](int k) {
    return [k](Ints xs) {
      const Code<int> step = k;
      return sum(map(xs, [&](auto x) { return x * evaluate([&](Code<int> y) { return y + step; }, 1); }));
    };
  };
  std::array<int, 8> results = {};
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (int k = 0; k < 8; ++k) threads.emplace_back([&, k] { results.at(k) = evaluate(outer(k), vec({1, 2})); });
  }
  BOOST_TEST(results == (std::array{3, 6, 9, 12, 15, 18, 21, 24}));
}

BOOST_AUTO_TEST_CASE(a_program_prints) {
  std::ostringstream text;
  text << reify([](Ints xs, Code<int> k) { return sum(map(xs, [&](auto x) { return x * (k + 1); })); });
  BOOST_TEST(text.str() == R"(program (%0: i64, %1: i32[%0], %2: i32) {
  %3: i32 = add %2, 1
  %4 = generate %0 (%5 < %0) {
    %6: i32 = read %1, true, %5
    %7: i32 = multiply %6, %3
    yield %7
  }
  %8: i32[%0] = project.0 %4
  %9 = fold.commutative %0, 0 (%10 < %0) {
    %11: i32 = read %8, true, %10
    yield %11
  } (%12: i32, %13: i32) {
    %14: i32 = add %12, %13
    yield %14
  }
  %15: i32 = project.0 %9
  return %15
}
)");
}

BOOST_AUTO_TEST_CASE(a_shape_is_checked_once) {
  const auto program =
      reify([](Ints x, Ints y) { return sum((x * y + x) * y) + sum(y - x) + sum(fill(x.shape(), 1) + y); });
  BOOST_TEST(program.ir()->requirements.size() == 1U);
}

BOOST_AUTO_TEST_CASE(identity_is_content) {
  const auto scaled = [](float k) { return identity([k](Code<float> x) { return x * k; }); };
  const auto table = [](int last) { return identity([last] { return use(std::vector{1, last}); }); };
  const auto in_order = [](Code<int> x) {
    const auto a = x + 1;
    return a * (x + 2);
  };
  const auto reordered = [](Code<int> x) {
    const auto b = (x - 7, x + 2);
    return (x + 1) * b;
  };
  BOOST_TEST((identity(in_order) == identity(reordered)));
  BOOST_TEST((scaled(2) == scaled(2) && table(2) == table(2)));
  BOOST_TEST((scaled(0.0F) != scaled(-0.0F) && table(2) != table(3)));
  BOOST_TEST(
      (identity([](Code<int> x, Code<int>) { return x; }) != identity([](Code<int>, Code<int> y) { return y; })));
  BOOST_TEST((identity([](Code<std::pair<int, int>> x) { return x; }) !=
              identity([](Code<std::tuple<int, int>> x) { return x; })));

  const auto on_one_line = identity([](Ints xs) { return xs[0]; });
  const auto on_another = identity([](Ints xs) { return xs[0]; });
  BOOST_TEST((on_one_line != on_another));
}

BOOST_AUTO_TEST_CASE(the_verifier_finds_broken_rules) {
  using ir::ScalarType, ir::Graph, ir::Value;
  BOOST_TEST(mentions(complaint([](Graph& g, Value fold) { return g.project(fold, 0, ScalarType::i32); }), "nothing"));
  BOOST_TEST(
      mentions(complaint([](Graph& g, Value fold) { return g.project(fold, 1, ScalarType::i32); }), "projection"));
  BOOST_TEST(
      mentions(complaint([](Graph& g, Value fold) { return g[fold].regions[0].results[0]; }), "within its region"));
  BOOST_TEST(mentions(complaint([](Graph& g, Value /*fold*/) { return g.index(0); }), "types of the signature"));
  const auto mixed = [](Graph& g, Value fold) {
    return g.add(g.application(ir::Op::add, {g[fold].operands[1], g.index(0)}));
  };
  BOOST_TEST(mentions(complaint(mixed), "operands of its kind"));
  const auto bound_twice = [](Graph& g, Value fold) {
    ir::Node twin = g[fold];
    twin.operands[1] = g.project(fold, 0, ScalarType::i32);
    return g.project(g.add(twin), 0, ScalarType::i32);
  };
  BOOST_TEST(mentions(complaint(bound_twice), "one region"));
}

BOOST_AUTO_TEST_CASE(long_chains_need_no_deep_stack) {
  const auto chain = reify([](Code<int> x, Ints xs) {
    for (int k = 0; k < 100'000; ++k) x += 1;
    for (int k = 0; k < 10'000; ++k) xs += 1;
    return x + sum(xs);
  });
  ir::verify(*chain.ir());
  BOOST_TEST(ir::identity_of(*chain.ir()).low != 0U);
  BOOST_TEST(evaluate(chain, 1, vec({1, 2})) == 120'004);
}

BOOST_AUTO_TEST_CASE(limits_are_refused_clearly) {
  constexpr int deepest = trace::max_nesting;
  BOOST_TEST(evaluate([](Code<int> x) { return nested(deepest, x); }, 1000) == 1000 + deepest);
  const auto too_deep = [](Code<int> x) { return nested(deepest + 1, x); };
  BOOST_TEST(mentions(message_of<StagingError>([&] { reify(too_deep); }), "limit of 128"));

  using Widest = std::array<int, trace::max_fields>;
  BOOST_TEST(evaluate([](Code<Widest> x) { return get<1023>(x) + 1; }, Widest{}) == 1);
  const auto too_wide = [](Code<Widest> x) { return std::pair{x, 1}; };
  BOOST_TEST(mentions(message_of<StagingError>([&] { reify(too_wide); }), "1025 fields, and the limit is 1024"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
