// The shapes of maps.
#include <array>

#include "tests/cuda/support.hpp"

namespace kiln::test {
namespace {

using Word = Code<std::uint32_t>;

BOOST_AUTO_TEST_SUITE(maps)

BOOST_AUTO_TEST_CASE(whole_tiles_and_tails) {
  const Trial trial([](Numbers xs) { return std::pair{xs * 3U + reverse(xs), cast<std::uint8_t>(xs)}; });
  for (const int n : {3, 1024, 1027}) trial.fixed("flat", numbers(n));
  for (const int n : {0, 1, 3, 4, 255, 256, 257, 260, 1024, 2051}) trial.any_size(numbers(n));
}

BOOST_AUTO_TEST_CASE(records_with_gaps) {
  using Mixed = std::tuple<std::uint8_t, double, std::int16_t, bool>;
  using Triple = std::array<float, 3>;
  const auto pack = [](Numbers xs) {
    return std::pair{
        map(xs,
            [](Word x) { return make<Mixed>(cast<std::uint8_t>(x), cast<double>(x), cast<std::int16_t>(x), x > 9U); }),
        map(xs, [](Word x) { return make<Triple>(cast<float>(x), cast<float>(x % 7U), 1.0F); })};
  };
  Trial(pack).any_size(numbers(1001));
  const auto [mixed, triples] = evaluate(pack, numbers(1001));
  Trial([](Code<Vector<Mixed>> xs) {
    return map(xs, [](Code<Mixed> x) { return get<1>(x) + cast<double>(get<2>(x)); });
  }).any_size(mixed);
  Trial([](Code<Vector<Triple>> xs) {
    return map(xs, [](Code<Triple> x) { return get<0>(x) - get<2>(x); });
  }).any_size(triples);
}

BOOST_AUTO_TEST_CASE(bytes_join_too) {
  const Trial trial([](Code<Vector<std::int8_t>> xs) { return std::pair{xs * 3, xs < 0}; });
  for (const int n : {15, 16, 3000}) trial.any_size(random_below<std::int8_t>(256, n));
}

BOOST_AUTO_TEST_CASE(rows_of_any_length) {
  const Trial trial([](Table xs) { return xs + reverse(xs, 0) * reverse(xs, 1); });
  for (const int columns : {3, 8, 9, 12}) trial.fixed("flat", numbers(101, columns));
  for (const int columns : {0, 1, 4, 6, 36}) trial.any_size(numbers(37, columns));
}

BOOST_AUTO_TEST_CASE(stencils_match_the_interpreter) {
  const Trial trial([](Table xs) {
    const auto weigh = [](auto w) { return w(-1, -2) + 2U * w(0, 0) + 3U * w(1, 2) + 5U * w(0, -1) + 7U * w(1, 0); };
    return stencil<3, 5>(xs, boundary::clamp, weigh) + 11U * stencil<3, 5>(xs, boundary::constant(9U), weigh);
  });
  trial.fixed("stencil", numbers(64, 32));
  trial.fixed("stencil", numbers(67, 20));
  trial.fixed("narrow_stencil", numbers(67, 21));
  for (const auto& [rows, columns] :
       {std::pair{0, 4}, {4, 0}, {1, 1}, {3, 4}, {70, 36}, {70, 37}, {2, 600}, {600, 2}}) {
    trial.any_size(numbers(rows, columns));
  }
}

BOOST_AUTO_TEST_CASE(stencils_of_three_axes) {
  const Trial trial([](Code<Array<std::uint32_t, 3>> xs) {
    return stencil<3, 3, 3>(xs, boundary::wrap,
                            [](auto w) { return w(-1, 0, 0) + 2U * w(0, 0, 0) + 3U * w(0, 1, -1); });
  });
  trial.fixed("stencil", numbers(9, 18, 24));
  trial.any_size(numbers(9, 18, 24));
  trial.any_size(numbers(11, 3, 5));
}

BOOST_AUTO_TEST_CASE(transpositions_match_the_interpreter) {
  const Trial trial([](Table xs) { return transpose(xs) + 1U; });
  trial.fixed("transposed", numbers(32, 48));
  trial.fixed("transposed", numbers(33, 47));
  trial.fixed("flat", numbers(3, 47));
  for (const auto& [rows, columns] : {std::pair{0, 9}, {3, 50}, {4, 50}, {50, 4}, {35, 50}}) {
    trial.any_size(numbers(rows, columns));
  }
  Trial([](Table xs) { return transpose(xs); }, {}).fixed("transposed", numbers(130, 70));
}

BOOST_AUTO_TEST_CASE(transpositions_in_batches) {
  Trial([](Code<Array<std::uint32_t, 3>> xs) {
    return generate(shape(xs.extent(2), xs.extent(1), xs.extent(0)),
                    [&](Code<Index> i, Code<Index> j, Code<Index> k) { return xs(k, j, i) + cast<std::uint32_t>(j); });
  }).fixed("transposed", numbers(20, 3, 21));
}

BOOST_AUTO_TEST_CASE(uneven_loops) {
  const auto halvings = [](Word x) {
    return get<1>(while_loop(
        std::pair{x, 0}, [](Word y, Code<int>) { return y > 0U; },
        [](Word y, Code<int> steps) { return std::pair{y / 2U, steps + 1}; }));
  };
  const Trial patches([&](Table xs) {
    return generate(xs.shape(), [&](Code<Index> i, Code<Index> j) { return halvings(xs(i, j) >> (i + j) % 32); });
  });
  patches.fixed("patches", numbers(19, 30));
  for (const int rows : {0, 1, 19}) patches.any_size(numbers(rows, 70));
  Trial([&](Numbers xs) { return map(xs, halvings); }).fixed("flat", numbers(200));
}

BOOST_AUTO_TEST_CASE(arguments_in_memory) {
  const auto scale = [](Numbers xs, Word factor, Code<bool> flip) { return select(flip, xs * factor, xs); };
  CudaSchedule schedule = small_schedule;
  schedule.most_parameters = 2;
  const auto kernel = compile(scale, cuda_with(schedule));
  BOOST_TEST(kernel.source().find("__restrict__ arguments)") != std::string::npos);
  const auto xs = numbers(777);
  BOOST_TEST(agrees(kernel(xs, 5U, true), evaluate(scale, xs, 5U, true)));
  BOOST_TEST(agrees(to_host(kernel(xs, to_device(6U, Target::cuda), true)), evaluate(scale, xs, 6U, true)));
}

BOOST_AUTO_TEST_CASE(indices_are_narrow_only_where_proved) {
  const auto twice = [](Numbers xs) { return xs + xs; };
  const auto is_narrow = [](const auto& kernel) { return kernel.source().find("(i32 position)") != std::string::npos; };
  Options options = cuda_with({});
  BOOST_TEST(is_narrow(specialise(twice, {1 << 30}, options)));
  BOOST_TEST(!is_narrow(specialise(twice, {Index{1} << 33}, options)));
  options.schedule.wide_indices = true;
  const auto kernel = specialise(twice, {1001}, options);
  BOOST_TEST(!is_narrow(kernel));
  BOOST_TEST(agrees(kernel(numbers(1001)), evaluate(twice, numbers(1001))));
}

BOOST_AUTO_TEST_CASE(a_module_has_only_the_algorithms_that_it_uses) {
  const std::string source = compile([](Numbers xs) { return xs + xs; }, cuda_with({})).source();
  for (const char* absent : {"#include", "class Team", "look_back", "FaultRecord"}) {
    BOOST_TEST(source.find(absent) == std::string::npos, absent);
  }
}

BOOST_AUTO_TEST_CASE(a_schedule_out_of_range_is_refused) {
  const auto twice = [](Numbers xs) { return xs + xs; };
  BOOST_CHECK_THROW(compile(twice, cuda_with({.threads = 48})), Error);
  BOOST_CHECK_THROW(compile(twice, cuda_with({.fold_blocks = 0})), Error);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
