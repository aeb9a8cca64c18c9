// Kinds of wrong result that other array compilers have had, each with its right value.
#include <cstdint>
#include <locale>

#include "tests/language/everywhere.hpp"

namespace kiln::test {
namespace {

using Ints = Code<Vector<int>>;

struct DecimalComma : std::numpunct<char> {
  [[nodiscard]] char do_decimal_point() const override { return ','; }
  [[nodiscard]] char do_thousands_sep() const override { return '.'; }
  [[nodiscard]] std::string do_grouping() const override { return "\3"; }
};

BOOST_AUTO_TEST_SUITE(pitfalls)

BOOST_AUTO_TEST_CASE(empty_axes_and_segments) {
  auto rows = everywhere([](Code<Matrix<int>> a) { return fold(a, 1, 7, std::plus{}); });
  rows.gives({}, Matrix<int>({0, 3}));
  rows.gives(vec({7, 7, 7}), Matrix<int>({3, 0}));
  everywhere([](Ints xs, Ints runs) {
    return fold_segments(xs, runs, 7, std::plus{});
  }).gives(vec({7, 7}), {}, vec({0, 0}));
}

BOOST_AUTO_TEST_CASE(any_byte_but_zero_is_true) {
  using Flags = Code<Vector<bool>>;
  std::vector<std::uint8_t> bytes;
  for (int k = 0; k < 250; ++k) bytes.insert(bytes.end(), {0, 255, 2, 1});
  const auto flags = view(reinterpret_cast<const bool*>(bytes.data()), 1000);
  const auto counts = [](Flags xs) {
    const auto kept = filter(xs, [](Code<bool> x) { return x; });
    return std::tuple{kept.size(), sum(cast<int>(xs)), sum(cast<int>(!xs)), sum(cast<int>(xs == xs[3])),
                      argmax(cast<int>(sort(xs)))};
  };
  for_each(all_targets, [&](const Options& options) {
    BOOST_TEST(
        agrees(compile(counts, options)(flags), std::tuple<Index, int, int, int, Index>{750, 750, 250, 750, 250}));
    const Vector<bool> copy = compile([](Flags xs) { return xs; }, options)(flags);
    BOOST_TEST(reinterpret_cast<const std::uint8_t*>(copy.data())[1] == 1);
  });
}

BOOST_AUTO_TEST_CASE(partly_filled_blocks) {
  const std::vector<int> threes(1100, 3);
  for_each(all_targets, [&](const Options& options) {
    const auto total = compile([](Ints xs) { return sum(xs); }, options);
    for (int n = 0; n <= 1100; ++n) BOOST_TEST(total(view(threes.data(), n)) == 3 * n);
  });
}

BOOST_AUTO_TEST_CASE(operands_keep_their_order) {
  everywhere([](Code<Vector<Affine>> xs) {
    return fold(xs, std::pair{1, 0}, compose);
  }).gives({6, 8}, vec<Affine>({{2, 1}, {3, 0}, {1, 5}}));
}

// A kernel's shape changes at powers of two, and at three times them where a thread's share is odd.
BOOST_AUTO_TEST_CASE(both_sides_of_each_threshold) {
  auto program = everywhere([](Code<Index> n) {
    const auto last = [](auto /*a*/, auto b) { return b; };
    return std::tuple{fold(iota(n), -1, last), get<1>(scanl(iota(n), -1, last)),
                      all_of(inclusive_scan(iota(n), last) == iota(n))};
  });
  for (Index power = 1; power <= 1 << 15; power *= 2) {
    for (const Index n : {power - 1, power, power + 1, 3 * power - 1, 3 * power + 1}) {
      program.at_any_size_gives({n - 1, n - 1, true}, n);
    }
  }
}

BOOST_AUTO_TEST_CASE(an_operator_never_sees_padding) {
  const auto ones = tabulate(2000, [](Index) { return 1; });
  everywhere([](Ints xs, Ints table) {
    const auto op = [&](auto a, auto b) { return table[max(a, b)] / min(a, b); };
    return std::pair{inclusive_scan(xs, op), fold(xs, 1, op)};
  }).gives({ones, 1}, ones, vec({0, 1}));
}

BOOST_AUTO_TEST_CASE(sizes_past_32_bits, *needs_large_run()) {
  constexpr Index half = Index{1} << 31;
  const auto large = [](Code<Index> n, Code<Vector<Index>> xs) {
    return std::pair{filter(iota(n + 2), [&](auto i) { return i >= n; }), sum(replicate(xs, n, all))};
  };
  for_each(compiled_targets, [&](const Options& options) {
    if (options.target == Target::cuda && gpu_is_emulated()) return;
    BOOST_TEST(agrees(compile(large, options)(half, vec<Index>({1, 2})), {vec({half, half + 1}), 3 * half}));
  });
}

BOOST_AUTO_TEST_CASE(wide_indices_on_small_inputs) {
  const auto small = [](Code<Vector<Index>> xs) {
    return std::pair{filter(iota(300), [](auto i) { return i >= 298; }), sum(replicate(xs, 1000, all))};
  };
  for_each(compiled_targets, [&](Options options) {
    options.schedule.wide_indices = true;
    BOOST_TEST(agrees(specialise(small, {2}, options)(vec<Index>({1, 2})), {vec<Index>({298, 299}), 3000}));
  });
}

BOOST_AUTO_TEST_CASE(no_update_is_lost_however_narrow) {
  const auto added = [](auto defaults, auto xs, auto to) {
    return permute(defaults, xs, [&](auto i) { return to[i]; }, std::plus{});
  };
  everywhere([&](Ints zeros, Ints powers, Ints to, Ints fives, Ints steps, Ints narrow_to) {
    return std::tuple{added(zeros, powers, to), added(cast<std::int8_t>(fives), cast<std::int8_t>(steps), narrow_to),
                      added(cast<short>(fives), cast<short>(steps), narrow_to)};
  })
      .gives({vec({4, 11}), vec<std::int8_t>({-1, 3, 8, 5}), vec<short>({-1, 3, 8, 5})}, vec({0, 0}), vec({1, 2, 4, 8}),
             vec({1, 1, 0, 1}), vec({5, 5, 5, 5}), vec({-6, -1, -1, 3}), vec({0, 1, 1, 2}));
}

BOOST_AUTO_TEST_CASE(tuples_are_not_torn_and_a_nan_ends_its_update) {
  everywhere([](Code<Vector<Index>> xs, Code<Vector<float>> slot) {
    const auto first = [](auto /*i*/) { return 0; };
    const auto larger = [](auto a, auto b) { return select(get<0>(a) > get<0>(b), a, b); };
    return std::pair{permute(zip(iota(1), iota(1)), zip(xs, -xs), first, larger),
                     permute(slot, cast<float>(xs), first, std::multiplies{})};
  })
      .gives({vec<std::tuple<Index, Index>>({{9999, -9999}}), vec({nan})}, tabulate(10000, [](Index i) { return i; }),
             vec({nan}));
}

BOOST_AUTO_TEST_CASE(the_output_may_alias_the_input) {
  constexpr int n = 1 << 20;
  for_each(all_targets, [](const Options& options) {
    auto xs = tabulate(n, [](Index i) { return static_cast<int>(i); });
    compile([](Ints x) { return x + reverse(x); }, options).into(xs, xs);
    BOOST_TEST(agrees(xs, tabulate(n, [](Index) { return n - 1; })));
  });
}

BOOST_AUTO_TEST_CASE(a_window_may_be_wider_than_the_array) {
  const auto within = [](int radius) {
    return [radius](auto w) {
      Code<int> total = 0;
      for (int offset = -radius; offset <= radius; ++offset) total += w(offset);
      return total;
    };
  };
  everywhere([&](Ints one, Ints two) {
    return std::tuple{stencil<3>(one, boundary::mirror, within(1)), stencil<5>(two, boundary::mirror, within(2)),
                      stencil<7>(two, boundary::wrap, within(3))};
  }).gives({vec({12}), vec({23, 32}), vec({43, 34})}, vec({4}), vec({1, 10}));
}

BOOST_AUTO_TEST_CASE(loop_state_is_assigned_at_once) {
  using State = std::tuple<int, int, int>;
  everywhere([](Code<Vector<State>> states, Code<int> steps) {
    const auto turned = [&](auto state) {
      return for_loop(steps, state, [](auto /*i*/, auto a, auto b, auto c) { return std::tuple{b, c, a}; });
    };
    return std::pair{turned(states[0]), map(states, turned)};
  }).gives({{2, 3, 1}, vec<State>({{2, 3, 1}})}, vec<State>({{1, 2, 3}}), 1);
}

BOOST_AUTO_TEST_CASE(sharing_is_not_expanded_to_a_tree) {
  everywhere([](Code<Index> x, Code<Vector<Index>> xs) {
    for (int k = 0; k < 60; ++k) x = x + x, xs = xs + xs;
    return std::pair{x, xs};
  }).gives({Index{1} << 60, vec({Index{1} << 60})}, 1, vec<Index>({1}));
}

BOOST_AUTO_TEST_CASE(a_costly_producer_is_stored) {
  const auto costly = [](auto x) {
    for (int k = 0; k < 20; ++k) x = sin(x) + 1;
    return x;
  };
  const auto spread = [&](Code<Vector<float>> xs) {
    const auto ys = map(xs, costly);
    return generate(2000, [&](auto i) { return ys[i / 1000]; });
  };
  everywhere(spread, rounding)
      .gives(tabulate(2000, [&](Index i) { return costly(i < 1000 ? 1.0F : 2.0F); }), vec({1.0F, 2.0F}));
  for_each(compiled_targets,
           [&](const Options& options) { BOOST_TEST(specialise(spread, {2}, options).report().kernels == 2U); });
}

BOOST_AUTO_TEST_CASE(a_read_stays_under_its_guard) {
  everywhere([](Ints a) {
    return generate(2, [&](auto i) { return std::pair{select(i < 1, a[i], 0), select(i < 1, 2 * a[i], -1)}; });
  }).gives(vec<std::pair<int, int>>({{7, 14}, {0, -1}}), vec({7}));
}

BOOST_AUTO_TEST_CASE(an_axis_of_at_most_one_element_is_not_read_when_it_has_none) {
  auto program = everywhere([](Code<Matrix<int>> m, Code<Vector<Index>> columns) {
    const auto first = take(columns, 1);
    return sum(generate(shape(m.extent(0), first.size()), [&](auto i, auto k) { return m(i, first[k]); }));
  });
  program.at_any_size_gives(6, mat({{1, 2}, {3, 4}}), vec<Index>({1, 0}));
  program.at_any_size_gives(0, mat({{1, 2}, {3, 4}}), {});
}

BOOST_AUTO_TEST_CASE(floating_identities_that_do_not_hold) {
  const auto with_nan = vec<float>({2, nan, 5});
  everywhere([&](Code<Vector<float>> x, Code<Vector<float>> xs) {
    return std::tuple{1 / (x[0] + 0.0), copysign(x[1], 0.0), copysign(x[1], -0.0), maximum(use(with_nan)), maximum(xs)};
  }).gives({inf, 2, -2, nan, nan}, vec<float>({-0.0F, 2}), with_nan);
}

BOOST_AUTO_TEST_CASE(a_nan_does_not_spoil_a_sort) {
  everywhere([](Code<Vector<float>> xs) {
    return sort(xs);
  }).gives(vec<float>({1, 2, 3, nan}), vec<float>({3, 1, nan, 2}));
}

// On arrays, so that the kernel computes them and not the host.
BOOST_AUTO_TEST_CASE(integer_edges) {
  everywhere([](Code<Vector<Index>> five, Ints x, Code<Vector<std::uint8_t>> bytes, Code<Vector<float>> reals) {
    return std::tuple{five << x[0],
                      generate(1,
                               [&](auto i) {
                                 const auto at = [&](int k) { return x[i + k]; };
                                 return std::array{at(1) >> at(2), rotl(at(3), 1), at(3) / at(4), at(3) % at(4),
                                                   cast<int>(bytes[i] + bytes[i + 1])};
                               }),
                      cast<int>(reals)};
  })
      .gives({vec<Index>({0}), vec<std::array<int, 5>>({{-1, 1, int_min, 0, 44}}), vec({0, int_max, int_min})},
             vec<Index>({5}), vec({64, -8, 40, int_min, -1}), vec<std::uint8_t>({200, 100}), vec({nan, inf, -1e20F}));
}

BOOST_AUTO_TEST_CASE(a_map_is_stored_though_nothing_needs_the_fold_in_its_kernel) {
  // The segments' lengths are checked, which keeps the sum in the program until its kernel is simplified.
  everywhere([](Ints xs, Ints lengths) {
    const Ints totals = fold_segments(xs, lengths, 0, std::plus{});
    const Ints mirrored = reverse(totals);
    return std::tuple{mirrored, 0 * sum(mirrored)};
  }).gives({vec({9, 1}), 0}, vec({1, 2, 3, 4}), vec({1, 3}));
}

BOOST_AUTO_TEST_CASE(the_locale_stays_out_of_literals) {
  const auto scaled = [](Code<Vector<double>> x) { return x * 0.25 + 1024; };
  for_each(all_targets, [&](const Options& options) {
    const std::locale before = std::locale::global(std::locale(std::locale(), new DecimalComma));
    const auto kernel = compile(scaled, options);
    std::locale::global(before);
    BOOST_TEST(kernel(vec({4.0}))[0] == 1025);
    BOOST_TEST(kernel.source().find("0,25") == std::string::npos);
    BOOST_TEST(kernel.source().find("1.024") == std::string::npos);
  });
}

BOOST_AUTO_TEST_CASE(fast_math_does_not_leak) {
  const auto halved = [](Code<Vector<float>> xs) { return xs / 2; };
  const volatile float smallest = std::numeric_limits<float>::min();
  for_each(all_targets, [&](const Options& options) {
    BOOST_TEST(compile(halved, {.target = options.target, .fast_math = true})(vec({4.0F}))[0] == 2);
    BOOST_TEST(std::fpclassify(smallest / 2) == FP_SUBNORMAL);
    BOOST_TEST(std::fpclassify(compile(halved, options)(vec<float>({smallest}))[0]) == FP_SUBNORMAL);
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
