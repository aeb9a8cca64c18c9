// Operations on whole arrays. The sums here are ones that would stall or overflow if they were kept in two bytes.
#include <kiln/debug.hpp>
#include <kiln/numpy.hpp>
#include <kiln/numpy/fft.hpp>
#include <kiln/random.hpp>

#include "tests/half/reference.hpp"

namespace kiln::test {
namespace {

BOOST_AUTO_TEST_SUITE(arrays)

BOOST_AUTO_TEST_CASE_TEMPLATE(totals_are_kept_in_float, T, Halves) {
  constexpr Index count = 6000;
  const Vector<T> ones = halves_of<T>(count, [](Index) { return 1; });
  const auto all = [](Index length, double x) { return halves_of<T>(length, [&](Index) { return x; }); };
  everywhere([](Code<Vector<T>> xs) {
    const auto two_parts = fill(2, xs.size() / 2);
    return std::tuple{sum(xs),
                      sum(reshape(xs, shape(xs.size() / 2, 2)), 0),
                      scanl(xs, 5, std::plus{}),
                      fold_segments(xs, two_parts, 0, std::plus{}),
                      scan_segments(xs, two_parts, std::plus{}),
                      permute(fill(2, xs[0]), xs, [](Code<Index> i) { return i % 2; }, std::plus{})};
  })
      .at_any_size_gives({half_of<T>(count),
                          all(2, 3000),
                          {halves_of<T>(count, [](Index i) { return i + 5; }), half_of<T>(count + 5)},
                          all(2, 3000),
                          halves_of<T>(count, [](Index i) { return i % 3000 + 1; }),
                          all(2, 3001)},
                         ones);
}

BOOST_AUTO_TEST_CASE(elements_are_ordered_chosen_and_moved) {
  using T = float16;
  constexpr Index count = 600;
  const auto number = [](Index i) { return static_cast<double>((i * 77 + 5) % count - 300) / 4; };
  const Vector<T> xs = halves_of<T>(count, number);
  std::vector<T> large;
  std::ranges::copy_if(xs, std::back_inserter(large), [](T x) { return Format<T>::value(x) > 70; });
  everywhere([](Code<Vector<T>> given) {
    const auto step = [](Code<Index> /*i*/, Code<Vector<T>> state) { return reverse(state) + 0.25; };
    return std::tuple{sort(given),
                      maximum(given),
                      given[argmin(given)],
                      filter(given, [](Code<T> x) { return x > 70; }),
                      transpose(reshape(given, shape(20, 30))),
                      for_loop(2, given, step)};
  })
      .at_any_size_gives({halves_of<T>(count, [](Index i) { return static_cast<double>(i - 300) / 4; }),
                          half_of<T>(74.75), half_of<T>(-75), Vector<T>({large.size()}, large),
                          tabulate(30, 20, [&](Index i, Index j) { return xs[j * 30 + i]; }),
                          halves_of<T>(count, [&](Index i) { return number(i) + 0.5; })},
                         xs);
}

BOOST_AUTO_TEST_CASE(a_loop_of_the_host_rounds_each_step) {
  // 2048 + 1 is a tie, which goes back to 2048.
  everywhere([](Code<float16> start, Code<Vector<bfloat16>> xs) {
    const auto step = [](Code<Index> /*i*/, Code<float16> x, Code<Vector<bfloat16>> ys) {
      return std::pair(x + 1, ys + cast<bfloat16>(x - 2046));
    };
    return for_loop(6, std::pair(start, xs), step);
  })
      .at_any_size_gives({float16(2048), vec({bfloat16(6), bfloat16(7)})}, float16(2045),
                         vec({bfloat16(0), bfloat16(1)}));
}

// The functions of `np` only build programs from the operations above, so the interpreter is enough for them.
BOOST_AUTO_TEST_CASE_TEMPLATE(numpy_rounds_only_its_results, T, Halves) {
  const Vector<T> xs = halves_of<T>(4096, [](Index i) { return i % 2 == 0 ? 49152 : 32768; });
  const auto gives = [&](auto f, const auto& expected) { BOOST_TEST(agrees(evaluate(f, xs), expected)); };
  using Xs = Code<Vector<T>>;
  gives([](Xs x) { return np::mean(x); }, half_of<T>(40960));
  gives([](Xs x) { return np::std(x); }, half_of<T>(8192));
  gives([](Xs x) { return np::var(x / 64); }, half_of<T>(16384));
  gives([](Xs x) { return np::median(x); }, half_of<T>(40960));
  gives([](Xs x) { return np::quantile(x, 0.9); }, half_of<T>(49152));
  gives([](Xs x) { return np::norm(x / 128); }, half_of<T>(std::sqrt(2048 * (384.0 * 384 + 256 * 256))));
  gives([](Xs x) { return np::logsumexp(x * 0); }, half_of<T>(std::log(4096)));
  gives([](Xs x) { return np::softmax(x)[0]; }, half_of<T>(1.0 / 2048));
  gives([](Xs x) { return np::round(x[0], 2); }, half_of<T>(49152));
  gives([](Xs x) { return np::cumsum(np::ones_like(x))[4095]; }, half_of<T>(4096));
  gives([](Xs x) { return np::floor_divide(x[1], 3); }, half_of<T>(10922));
  gives([](Xs x) { return np::convolve(x, vec({T(2), T(-2)}))[1]; }, half_of<T>(-32768));
  gives([](Xs x) { return np::isclose(x[0], -x[0], np::rtol(1.5)); }, false);
  gives([](Xs x) { return np::histogram(x, 2); },
        std::pair(vec<Index>({2048, 2048}), vec({32768.0F, 40960.0F, 49152.0F})));
  gives([](Xs x) { return np::arange(x[1] / 16384); }, vec({half_of<T>(0), half_of<T>(1)}));
  gives([](Xs x) { return np::fft::rfft(x)[0]; }, std::complex<float>(4096 * 40960.0F));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(draws_are_those_of_float_with_fewer_digits, T, Halves) {
  const auto draws = []<class E>(E /*zero*/) {
    return evaluate([] {
      const auto key = random::key(7);
      return std::tuple{random::uniform<E>(key, 5000), random::normal<E>(key, 50), random::exponential<E>(key, 50),
                        random::bernoulli(key, 50, constant<E>(0.25))};
    });
  };
  const auto wide = draws(float{});
  constexpr double steps = 2 << Format<T>::fraction_bits;
  const std::tuple expected = {halves_of<T>(5000, [&](Index i) { return std::floor(get<0>(wide)[i] * steps) / steps; }),
                               halves_of<T>(50, [&](Index i) { return get<1>(wide)[i]; }),
                               halves_of<T>(50, [&](Index i) { return get<2>(wide)[i]; }), get<3>(wide)};
  BOOST_TEST(agrees(draws(T{}), expected));
}

BOOST_AUTO_TEST_CASE(messages_show_numbers_and_not_bits) {
  everywhere([](Code<float16> x, Code<bfloat16> y) {
    debug::require(x > 0, "{:.2f} and {}", x, std::pair(y, y * -12));
    return x;
  }).throws<EvaluationError>("-1.50 and (0.25, -3)", float16(-1.5), bfloat16(0.25));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
