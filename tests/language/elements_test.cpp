// Compound values: building them, opening them, and passing them in and out.
#include "tests/language/everywhere.hpp"

namespace elements {

struct Body {
  BOOST_HANA_DEFINE_STRUCT(Body, (char, tag), (std::array<float, 3>, position), (double, mass), (double, charge));
};

struct Extent {
  short low;
  int unlisted;
  long high;
};

// An operator of the user's own, with a plain number on one side.
kiln::Code<Body> operator*(const kiln::Code<Body>& body, const kiln::Code<double>& factor) {
  return with(body, &Body::mass, body[&Body::mass] * factor);
}

}  // namespace elements

BOOST_HANA_ADAPT_STRUCT(elements::Extent, low, high);

namespace kiln::test {
namespace {

using ::elements::Body, ::elements::Extent;

BOOST_AUTO_TEST_SUITE(compounds)

BOOST_AUTO_TEST_CASE(structs_open_and_rebuild) {
  const auto bodies = vec<Body>({{'a', {1, 2, 3}, 10, -1}, {'b', {4, 5, 6}, 20, 1}});
  everywhere([](Code<Vector<Body>> all, Code<Body> one, Code<int> axis) {
    const auto [tag, position, mass, charge] = one;
    const auto moved = map(all, [&](Code<Body> body) {
      return with(body * 2, &Body::position, std::array{position[0], body[&Body::position][axis], position[2]});
    });
    return std::tuple{
        moved,         all[&Body::charge], with(all, &Body::tag, tag), make<Extent>(1, cast<long>(mass + charge)),
        all[0] == one, get<1>(all[1])};
  })
      .gives({vec<Body>({{'a', {7, 2, 9}, 20, -1}, {'b', {7, 5, 9}, 40, 1}}),
              vec({-1.0, 1.0}),
              vec<Body>({{'z', {1, 2, 3}, 10, -1}, {'z', {4, 5, 6}, 20, 1}}),
              {1, 0, 5},
              false,
              {4, 5, 6}},
             bodies, {'z', {7, 8, 9}, 2, 3}, 1);
}

BOOST_AUTO_TEST_CASE(a_member_that_is_not_reflected_is_refused) {
  const auto unlisted = [](Code<Extent> extent) { return extent[&Extent::unlisted]; };
  BOOST_TEST(mentions(message_of<StagingError>([&] { reify(unlisted); }), "not reflected"));
}

BOOST_AUTO_TEST_CASE(a_staged_position_in_a_std_array_is_checked) {
  auto program = everywhere([](Code<std::array<Affine, 2>> maps, Code<unsigned char> k) { return maps[k]; });
  program.gives({3, 4}, {{{1, 2}, {3, 4}}}, 1);
  program.throws<EvaluationError>("index 2 is out of range for extent 2", {}, 2);
}

BOOST_AUTO_TEST_CASE(tuples_of_arrays_nest) {
  using Nested = std::pair<std::tuple<Vector<int>, std::pair<float, bool>>, Matrix<Affine>>;
  const Matrix<Affine> maps({1, 2}, {{1, 2}, {3, 4}});
  everywhere([](Code<Nested> nested) {
    const auto [inner, matrix] = unlift(nested);
    const Code<bool> flag = std::get<1>(inner).second;
    return std::tuple{lift(std::pair{matrix, inner}), select(flag, nested, Nested{}), select(!flag, nested, Nested{})};
  })
      .gives({{maps, {vec({5, 6}), {1.5F, true}}}, {{vec({5, 6}), {1.5F, true}}, maps}, {}},
             {{vec({5, 6}), {1.5F, true}}, maps});
}

BOOST_AUTO_TEST_CASE(pairs_of_staged_and_plain_values_stand_for_staged_pairs) {
  using Pair = std::pair<int, float>;
  const auto swapped = [](const std::pair<Code<int>, Code<float>>& p) -> Code<std::pair<float, int>> {
    return {p.second, p.first};
  };
  everywhere([&](Code<Pair> p, Code<Vector<Pair>> ps) {
    const auto [k, x] = p;
    const Code<Pair> mixed = std::pair{k, 1};
    return std::tuple{select(k > 0, std::pair{k, 0}, std::pair{0, x}),
                      swapped(mixed),
                      map(ps, [](Code<int> a, Code<float> b) { return cast<float>(a) + b; }),
                      map(ps, swapped),
                      map_first(p, [](auto a) { return a > 0; }),
                      map_second(std::pair{k, p}, [](auto a, auto /*b*/) { return a; }),
                      modify(p, mixed, [](auto a, auto b) { return std::pair{a.first + b.first, b.second}; }),
                      p == std::pair{2, x}};
  })
      .gives({{2, 0}, {1, 2}, vec({3.5F}), vec<std::pair<float, int>>({{0.5F, 3}}), {true, 8}, {2, 2}, {4, 1}, true},
             {2, 8}, vec<Pair>({{3, 0.5F}}));
}

BOOST_AUTO_TEST_CASE(empty_tuples) {
  using Unit = std::tuple<>;
  everywhere([](Code<Unit> unit, Code<Vector<Unit>> units, Code<Vector<int>> xs) {
    const auto nothing = [](auto... /*any*/) { return Unit{}; };
    return std::tuple{unit,
                      filter(zip(xs, units), [](auto x, auto /*unit*/) { return x > 1; }),
                      map(xs, nothing),
                      fold(units, unit, nothing),
                      for_loop(3, unit, nothing),
                      map(units, [] { return 7; })};
  })
      .gives({{}, vec<std::tuple<int, Unit>>({{2, {}}}), Vector<Unit>({3}), {}, {}, vec({7, 7})}, {}, Vector<Unit>({2}),
             vec({1, 2, 3}));
  everywhere([] { return Unit{}; }).gives({});
}

BOOST_AUTO_TEST_CASE(constants_are_snapshots_and_belong_to_no_trace) {
  std::vector<int> table = {1, 2, 3, 4};
  const Code<Vector<int>> snapshot = use(table);
  const Code<Matrix<int>> square = use(view(table, 2, 2));
  const Code<Vector<Affine>> converted = vec<Affine>({{1, 2}});
  const Code<float> six = constant(2.0F) * 3;
  table[0] = 100;
  everywhere([&](Code<int> k) {
    return std::tuple{snapshot[k],      transpose(square),         converted, six, use(std::vector{true, false}),
                      sum(vec({1, 2})), use(std::vector<double>{})};
  }).gives({1, Matrix<int>({2, 2}, {1, 3, 2, 4}), vec<Affine>({{1, 2}}), 6, vec({true, false}), 3, {}}, 0);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
