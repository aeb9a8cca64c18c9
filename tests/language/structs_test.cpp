// Structs whose members are arrays: they serve wherever a tuple of those members does.
#include "tests/language/everywhere.hpp"

namespace kiln::test {
namespace {

struct Rates {
  BOOST_HANA_DEFINE_STRUCT(Rates, (int, step), (double, decay));
};

struct Layer {
  BOOST_HANA_DEFINE_STRUCT(Layer, (Matrix<int>, weights), (Vector<int>, bias));
};

/// It has each kind of member: an element, another such struct, a tuple with an array, and an array of structs.
struct Network {
  using Tally = std::pair<Vector<int>, char>;
  BOOST_HANA_DEFINE_STRUCT(Network, (Rates, rates), (Layer, first), (Tally, tally), (Vector<Rates>, history));
};

static_assert(!Element<Layer> && detail::Stageable<Network> && !detail::Stageable<Vector<Layer>>);

Layer some_layer() { return {Matrix<int>({2, 2}, {1, 2, 3, 4}), vec({10, 20})}; }

Network some_network() { return {{3, 0.5}, some_layer(), {vec({7}), 'a'}, vec<Rates>({{1, 2}, {3, 4}, {5, 6}})}; }

constexpr auto add_to_bias = [](Code<Layer> layer, Code<int> by) {
  return with(layer, &Layer::bias, layer[&Layer::bias] + by);
};

BOOST_AUTO_TEST_SUITE(structs_of_arrays)

BOOST_AUTO_TEST_CASE(members_are_read_replaced_and_bound) {
  Network expected = some_network();
  expected.first.bias = vec({13, 23});
  expected.tally.second = 'b';
  const Layer made = {Matrix<int>({2, 2}, {1, 3, 2, 4}), vec({1, 3, 5})};
  everywhere([](Code<Network> net) {
    const auto [rates, first, tally, history] = net;
    const auto changed = with(net, &Network::first, add_to_bias(first, net[&Network::rates][&Rates::step]));
    return std::tuple{with(changed, &Network::tally, {get<0>(tally), 'b'}),
                      make<Layer>(transpose(net[&Network::first][&Layer::weights]), history[&Rates::step]),
                      constant(some_layer()), Code<Layer>()};
  }).gives({expected, made, some_layer(), Layer{}}, some_network());
}

BOOST_AUTO_TEST_CASE(they_are_the_state_of_loops_and_the_results_of_choices) {
  auto program = everywhere([](Code<Layer> start, Code<bool> flag) {
    const auto stepped = for_loop(3, start, [](Code<Index>, auto weights, auto bias) -> Code<Layer> {
      return {weights * 2, bias + sum(weights, 1)};
    });
    const auto grown = while_loop(
        start, [](Code<Layer> now) { return now[&Layer::bias].size() < 5; },
        [](Code<Layer> now) { return with(now, &Layer::bias, concat(now[&Layer::bias], fill(2, 0))); });
    return std::pair{select(flag, stepped, some_layer()), cond(flag, [&] { return start; }, [&] { return grown; })};
  });
  const Layer stepped = {Matrix<int>({2, 2}, {8, 16, 24, 32}), vec({31, 69})};
  program.gives({stepped, some_layer()}, some_layer(), true);
  program.gives({some_layer(), {some_layer().weights, vec({10, 20, 0, 0, 0, 0})}}, some_layer(), false);
}

BOOST_AUTO_TEST_CASE(they_are_the_state_of_a_scan_loop) {
  everywhere([](Code<Vector<int>> xs, Code<Layer> start) {
    return scan_loop(
        xs, start, [](Code<Layer> now, Code<int> x) { return std::pair{add_to_bias(now, x), sum(now[&Layer::bias])}; });
  }).gives({{some_layer().weights, vec({13, 23})}, vec({30, 32})}, vec({1, 2}), some_layer());
}

BOOST_AUTO_TEST_CASE(their_sizes_are_those_of_their_arrays) {
  BOOST_TEST(sizes_of(some_network(), 1).arrays == (std::vector<std::vector<Index>>{{2, 2}, {2}, {1}, {3}}));
  const auto kernel = specialise(add_to_bias, {{2, 2}, 3}, {.target = Target::reference});
  BOOST_CHECK_THROW(kernel(some_layer(), 1), ShapeError);
}

BOOST_AUTO_TEST_CASE(into_writes_their_members_in_place) {
  for_each(all_targets, [](const Options& options) {
    const auto kernel = compile(add_to_bias, options);
    Layer layer = some_layer();
    const int* const before = layer.bias.data();
    kernel.into(layer, layer, 1);
    BOOST_TEST(layer.bias.data() == before);
    BOOST_TEST(agrees(layer, {some_layer().weights, vec({11, 21})}));

    std::vector bias = {0, 0};
    kernel.into(std::tie(layer.weights, bias), std::pair(layer.weights, std::array{5, 6}), 1);
    BOOST_TEST(bias == (std::vector{6, 7}));
  });
}

BOOST_AUTO_TEST_CASE(on_a_device_they_are_the_tuples_of_their_members) {
  const auto f = [](Code<Network> net) { return with(net, &Network::first, add_to_bias(net[&Network::first], 1)); };
  Network expected = some_network();
  expected.first.bias = vec({13, 23});
  for_each(all_targets, [&](const Options& options) {
    const auto kernel = compile(f, options);
    const auto there = to_device(some_network(), options.target);
    kernel.into(there, there);
    const auto twice = kernel(there);
    static_assert(std::is_same_v<std::tuple_element_t<1, decltype(twice)>,
                                 const std::tuple<DeviceMatrix<int>, DeviceVector<int>>>);
    BOOST_TEST(agrees(to_host<Network>(kernel(twice)), expected));
  });
}

BOOST_AUTO_TEST_CASE(the_testing_header_compares_them) {
  BOOST_TEST(testing::matches_interpreter(add_to_bias, some_layer(), 4));
  Network other = some_network();
  other.history[2].decay = 7;
  BOOST_TEST(!agrees(other, some_network()));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
