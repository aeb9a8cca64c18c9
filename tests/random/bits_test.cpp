// Which numbers `kiln::random` gives: published answers, pinned ones, and those of plain loops.
#include <algorithm>
#include <cstdint>
#include <numbers>
#include <numeric>

#include <kiln/random.hpp>

#include "specialise/jit/planning.hpp"
#include "tests/language/everywhere.hpp"
#include "tests/support/threads.hpp"

namespace kiln::test {
namespace {

using random::Block, random::Key;
using std::uint32_t, std::uint64_t;
__extension__ using Wide = unsigned __int128;

struct KnownAnswer {
  Block counter;
  Key key;
  Block result;
};

// The lines for "philox4x32 10" in the file kat_vectors of Random123, the library of Philox's authors.
constexpr std::array<KnownAnswer, 3> known_answers = {{
    {{0, 0, 0, 0}, {0, 0}, {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
    {{~0U, ~0U, ~0U, ~0U}, {~0U, ~0U}, {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
    {{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344},
     {0xa4093822, 0x299f31d0},
     {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}},
}};

/// A key's stream on the host, as the manual defines it.
struct WordStream {
  Key key;

  [[nodiscard]] uint32_t word(uint64_t k) const {
    return random::philox({static_cast<uint32_t>(k / 4), static_cast<uint32_t>(k / 4 >> 32), 0, 0}, key).at(k % 4);
  }

  [[nodiscard]] uint64_t pair(uint64_t k) const { return word(2 * k) | uint64_t{word((2 * k) + 1)} << 32; }

  /// The whole part of `count` times block `k` over 2^128.
  [[nodiscard]] uint64_t below(uint64_t k, uint64_t count) const {
    return static_cast<uint64_t>(((Wide{pair((2 * k) + 1)} * count) + (Wide{pair(2 * k)} * count >> 64)) >> 64);
  }
};

BOOST_AUTO_TEST_SUITE(random_bits)

BOOST_AUTO_TEST_CASE(philox_gives_its_published_answers) {
  auto staged = everywhere([](Code<Vector<Block>> counters, Code<Key> key) {
    return map(counters, [&](Code<Block> counter) { return random::philox(counter, key); });
  });
  for (const auto& [counter, key, result] : known_answers) {
    BOOST_TEST((random::philox(counter, key) == result));
    BOOST_TEST((random::philox(counter, std::array{key.low, key.high}) == result));
    staged.at_any_size_gives(vec({result}), vec({counter}), key);
  }
}

// Programs rely on these. If this test fails, mend the code and not the numbers.
BOOST_AUTO_TEST_CASE(every_release_gives_these_numbers) {
  constexpr Key key = random::key(2024);
  static_assert(key == Key{2024, 0} && random::key(-2) == Key{0xfffffffe, 0xffffffff});
  static_assert(random::fold_in(key, 7) == Key{0x001a3db8, 0xbad6e88c});
  static_assert(random::split<2>(key) == std::array{Key{0x26bfa7a0, 0x2fb09452}, Key{0xc914140c, 0xb678c22d}});

  const auto exact = [](Code<Key> k) {
    return std::tuple{
        random::bits<uint32_t>(k, 5),  random::bits<uint64_t>(k, 3),           random::uniform<float>(k, 3),
        random::uniform<double>(k, 3), random::integers<int>(k, 5, -50, 1000), random::bernoulli(k, 8, 0.25),
        random::permutation(k, 8)};
  };
  BOOST_TEST(agrees(
      evaluate(exact, key),
      std::tuple{vec<uint32_t>({0x9a8b6b73, 0x44c09046, 0xfc0ea9b9, 0x15668c92, 0x58a614ef}),
                 vec<uint64_t>({0x44c090469a8b6b73, 0x15668c92fc0ea9b9, 0x6f96c47258a614ef}),
                 vec({0x1.3516d6p-1F, 0x1.13024p-2F, 0x1.f81d52p-1F}),
                 vec({0x1.1302411a6a2dap-2, 0x1.5668c92fc0ea8p-4, 0x1.be5b11c962984p-2}), vec({37, 437, 26, 213, 840}),
                 vec({false, true, false, false, true, true, false, false}), vec<Index>({4, 5, 1, 7, 0, 2, 3, 6})}));

  const auto rounded = [](Code<Key> k) {
    return std::tuple{random::normal<float>(k, 3), random::exponential<float>(k, 3), random::normal<double>(k, 3),
                      random::exponential<double>(k, 3)};
  };
  const auto [normals, waits, long_normals, long_waits] = evaluate(rounded, key);
  BOOST_TEST(agrees(normals, vec({0.99785753F, -0.11691735F, 0.08834569F}), 1e-6));
  BOOST_TEST(agrees(waits, vec({0.50469466F, 1.31466869F, 0.01552109F}), 1e-6));
  BOOST_TEST(agrees(long_normals, vec({0.8130783014485122, 1.402940144741275, 0.2895882647467212}), 1e-14));
  BOOST_TEST(agrees(long_waits, vec({1.3146686870065338, 2.4817593035963266, 0.8303555478508735}), 1e-14));
}

// Each length is compared with the same stream, so a shorter draw is a prefix of a longer one.
BOOST_AUTO_TEST_CASE(every_target_gives_the_bits_of_a_plain_loop) {
  constexpr Index lowest = std::numeric_limits<Index>::min();
  auto draws = everywhere([](Code<Key> key, Code<Vector<char>> like) {
    const auto n = like.size();
    return std::tuple{cast<int>(random::bits<std::int8_t>(key, n)),
                      random::bits<uint64_t>(key, n),
                      random::uniform<float>(key, n),
                      random::uniform<double>(key, n),
                      random::integers<uint32_t>(key, n, 5, 1L << 32),
                      random::integers<Index>(key, n, Index{lowest}, 7),
                      cast<int>(random::bernoulli(key, n, 0.3))};
  });
  const WordStream stream = {random::key(0x123456789abcdef)};
  const auto expected = [&](Index n) {
    return std::tuple{
        tabulate(n, [&](Index k) { return static_cast<int>(stream.word(k) << 24) >> 24; }),
        tabulate(n, [&](Index k) { return stream.pair(k); }),
        tabulate(n, [&](Index k) { return static_cast<float>(stream.word(k) >> 8) * 0x1p-24F; }),
        tabulate(n, [&](Index k) { return static_cast<double>(stream.pair(k) >> 11) * 0x1p-53; }),
        tabulate(n, [&](Index k) { return static_cast<uint32_t>(5 + stream.below(k, (1L << 32) - 5)); }),
        tabulate(n, [&](Index k) { return static_cast<Index>(lowest + stream.below(k, (1UL << 63) + 7)); }),
        tabulate(n, [&](Index k) { return stream.pair(k) < static_cast<uint64_t>(0.3 * 0x1p64) ? 1 : 0; })};
  };
  for (const Index n : {0, 1, 2, 3, 4, 5, 1027}) draws.at_any_size_gives(expected(n), stream.key, Vector<char>({n}));
  everywhere([](Code<Key> key, Code<Vector<char>> like) {
    return random::uniform<double>(key, like.shape());
  }).gives(get<3>(expected(1027)), stream.key, Vector<char>({1027}));
}

BOOST_AUTO_TEST_CASE(normal_and_exponential_differ_by_a_few_ulp_between_targets) {
  const auto program = reify([](Code<Key> key, Code<Index> n) {
    return std::tuple{random::normal<float>(key, n), random::exponential<float>(key, n), random::normal<double>(key, n),
                      random::exponential<double>(key, n)};
  });
  const auto within_ulps = []<class T>(const Vector<T>& xs, const Vector<T>& ys) {
    return std::ranges::equal(
        xs, ys, [](T x, T y) { return std::abs(x - y) <= 6 * std::numeric_limits<T>::epsilon() * std::abs(y); });
  };
  const auto expected = evaluate(program, random::key(1), 1001);
  for_each(compiled_targets, [&](const Options& options) {
    const auto actual = compile(program, options)(random::key(1), 1001);
    BOOST_TEST(within_ulps(get<0>(actual), get<0>(expected)));
    BOOST_TEST(within_ulps(get<1>(actual), get<1>(expected)));
    BOOST_TEST(within_ulps(get<2>(actual), get<2>(expected)));
    BOOST_TEST(within_ulps(get<3>(actual), get<3>(expected)));
  });
}

BOOST_AUTO_TEST_CASE(the_count_of_threads_and_the_schedule_change_nothing) {
  const auto program = reify([](Code<Key> key, Code<Index> n) { return random::bits<uint32_t>(key, n); });
  const WordStream stream = {random::key(3)};
  const Vector<uint32_t> expected = tabulate(100'003, [&](Index k) { return stream.word(k); });
  Options small_tasks = {.target = Target::cpu};
  small_tasks.schedule.cpu.task_work = 1000;
  for (const Options& options : {Options{.target = Target::cpu}, small_tasks}) {
    for (const int count : {1, 2, 7}) {
      const Threads threads(count);
      BOOST_TEST(agrees(compile(program, options)(stream.key, expected.size()), expected));
    }
  }
}

BOOST_AUTO_TEST_CASE(positions_are_row_major_and_have_64_bits) {
  const WordStream stream = {random::key(4)};
  const auto spellings = [](Code<Key> key, Code<Matrix<int>> like) {
    return std::tuple{random::bits(key, {3, 5}), random::bits(key, {like.extent(0), 5U}),
                      random::bits(key, shape(3, 5)), random::bits(key, like.shape()), random::bits(key)};
  };
  const auto rows = tabulate(3, 5, [&](Index i, Index j) { return stream.word((5 * i) + j); });
  BOOST_TEST(
      agrees(evaluate(spellings, stream.key, Matrix<int>({3, 5})), std::tuple{rows, rows, rows, rows, stream.word(0)}));

  // The interpreter would make the whole array.
  constexpr Index far = (Index{1} << 40) + 2;
  const auto last = [](Code<Key> key, Code<Index> n) { return drop(random::bits(key, n), n - 3); };
  for_each(compiled_targets, [&](const Options& options) {
    BOOST_TEST(agrees(compile(last, options)(stream.key, far + 3),
                      tabulate(3, [&](Index k) { return stream.word(far + k); })));
  });
}

BOOST_AUTO_TEST_CASE(staged_keys_are_those_of_the_host) {
  auto keys = everywhere([](Code<int> seed, Code<Vector<Index>> numbers) {
    const auto key = random::key(seed);
    const auto [first, second, third] = random::split<3>(key);
    const auto draw = [&](Code<Index> number) { return random::uniform<double>(random::fold_in(key, number)); };
    return std::tuple{key, first, third, map(numbers, draw), random::permutation(second, 40)};
  });
  const Key key = random::key(-9);
  const std::array parts = random::split<3>(key);
  const auto numbers = vec<Index>({0, 1, -1, Index{1} << 32});
  const auto draw = [&](Index k) {
    return static_cast<double>(WordStream{random::fold_in(key, numbers[k])}.pair(0) >> 11) * 0x1p-53;
  };
  Vector<Index> order = tabulate(40, [](Index k) { return k; });
  std::ranges::sort(order, {}, [&](Index k) { return WordStream{parts[1]}.pair(k); });
  keys.at_any_size_gives({key, parts[0], parts[2], tabulate(4, draw), order}, -9, numbers);
}

BOOST_AUTO_TEST_CASE(bounds_that_leave_no_number_or_leave_the_type_are_faults) {
  const auto bytes = [](Code<int> low, Code<uint64_t> high) {
    return random::integers<std::uint8_t>(random::key(0), 4, low, high);
  };
  const std::string line = place(-2);
  const auto program = reify(bytes);
  for_each(all_targets, [&](const Options& options) {
    const auto kernel = compile(program, options);
    const auto fault = [&](int low, uint64_t high) { return message_of<EvaluationError>([&] { kernel(low, high); }); };
    BOOST_TEST(agrees(kernel(255, 256), vec<std::uint8_t>({255, 255, 255, 255})));
    BOOST_TEST(mentions(fault(7, 7), line + "random::integers: there is no number from 7 up to 7"));
    BOOST_TEST(mentions(fault(9, 0), "there is no number from 9 up to 0"));
    BOOST_TEST(mentions(fault(0, 257), "the numbers from 0 up to 257 do not all fit in u8"));
    BOOST_TEST(mentions(fault(-1, 5), "the numbers from -1 up to 5 do not all fit in u8"));
  });
  const auto negative = [](Code<Index> n) { return random::normal(random::key(0), {2, n}); };
  BOOST_TEST(mentions(message_of<ShapeError>([&] { evaluate(negative, -1); }),
                      place(-1) + "random::normal: shape [2, -1] has a negative extent"));
}

BOOST_AUTO_TEST_CASE(a_monte_carlo_sum_is_one_kernel_and_stores_no_draw) {
  const auto program = reify([](Code<Key> key, Code<Index> n) {
    const auto [across, up] = random::split<2>(key);
    const auto x = random::uniform<float>(across, n);
    const auto y = random::uniform<float>(up, n);
    return sum(cast<Index>(x * x + y * y < 1));
  });
  constexpr Index n = 50'003;
  const Index expected = evaluate(program, random::key(5), n);
  BOOST_TEST(std::abs((4.0 * expected / n) - std::numbers::pi) < 0.03);
  for_each(compiled_targets, [&](const Options& options) {
    const auto kernel = compile(program, options);
    BOOST_TEST(kernel.report().kernels == 1U);
    BOOST_TEST(kernel.report().stored.empty());
    BOOST_TEST(kernel(random::key(5), n) == expected);
  });
}

// Each of four neighbours knows which word of the block is its own, so none has to choose one while it runs.
BOOST_AUTO_TEST_CASE(four_neighbours_share_one_block) {
  const auto words = reify([](Code<Key> key) { return random::bits(key, 1 << 20); });
  const auto total = reify([](Code<Key> key) { return sum(random::bits(key, 1 << 20)); });
  for (const auto& program : {words.ir(), total.ir()}) {
    const std::string cpu = jit::plan_for(*program, {}, {.target = Target::cpu}).source;
    BOOST_TEST(cpu.find("choose<") == std::string::npos);
    BOOST_TEST(mentions(jit::plan_for(*program, {}, {.target = Target::cuda}).source, "= kiln::source<4, "));
  }
}

BOOST_AUTO_TEST_CASE(draws_feed_scans_rows_scatters_and_vmap) {
  const auto program = reify([](Code<Key> key, Code<Index> n) {
    const auto keys = random::split<4>(key);
    const auto counts =
        permute(fill(4, 0U), random::bits(keys[0], n), [](Code<Index> i) { return i % 4; }, std::plus{});
    const auto shuffles = vmap(iota(3), [&](auto i) { return random::permutation(random::fold_in(keys[1], i), 5); });
    return std::tuple{inclusive_scan(random::bits(keys[2], n), std::plus{}), sum(random::bits(keys[3], {3, n}), 1),
                      counts, shuffles};
  });
  for_each(compiled_targets, [&](const Options& options) {
    const auto kernel = compile(program, options);
    for (const Index n : {3, 1000, 1001}) BOOST_TEST(agrees(kernel(Key{}, n), evaluate(program, Key{}, n)));
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
