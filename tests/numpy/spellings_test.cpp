// Each public name and option of `kiln::np` once, as a user writes it. The values are NumPy's. What the functions do
// with other types, ranks and data is for functions_test.cpp.
#include <kiln/numpy.hpp>

#include "tests/language/everywhere.hpp"
#include "tests/language/printed.hpp"

namespace kiln::test {
namespace {

using slices::range;

/// Evaluates the line, which may use the arrays below.
#define KILN_SHOWS(text, ...) BOOST_TEST(shown([&] { return __VA_ARGS__; }) == text)

template <class R>
std::string shown_program(const Program<R()>& program) {
  return printed(evaluate(program));
}

/// Only the tracing is compiled anew for each line.
template <class F>
std::string shown(const F& f) {
  return shown_program(reify(std::function<Code<detail::Lifted<decltype(f())>>()>(f)));
}

struct SmallArrays {
  Code<Vector<int>> xs = use(std::vector{3, 1, 4, 1});
  Code<Vector<double>> ds = use(std::vector{0.5, 2.5, -1.0, 2.0});
  Code<Matrix<int>> m = use(Matrix<int>({2, 3}, {1, 2, 3, 4, 5, 6}));
  Code<Matrix<double>> w = use(Matrix<double>({2, 2}, {0, 2, 4, 8}));
};

BOOST_FIXTURE_TEST_SUITE(spellings, SmallArrays)

BOOST_AUTO_TEST_CASE(making_arrays) {
  KILN_SHOWS("[0, 0]", np::zeros(2));
  KILN_SHOWS("[[0, 0, 0]]", np::zeros<int>({1, m.extent(1)}));
  KILN_SHOWS("[[1, 1], [1, 1]]", np::ones<int>(w.shape()));
  KILN_SHOWS("[[1], [1]]", np::ones({std::size_t{2}, 1}));
  KILN_SHOWS("[[4, 4]]", np::full({1, 2}, xs[2]));
  KILN_SHOWS("[3.5]", np::full<double>(1, 7) / 2);
  KILN_SHOWS("[0, 0, 0, 0]", np::zeros_like(xs));
  KILN_SHOWS("[0.5, 0.5, 0.5, 0.5]", np::ones_like<double>(xs) / 2);
  KILN_SHOWS("[[7, 7], [7, 7]]", np::full_like(w, 7));
  KILN_SHOWS("[0, 1, 2, 3]", np::arange(xs.size()));
  KILN_SHOWS("[3, 1]", np::arange(xs[0], 0, -2));
  KILN_SHOWS("[1, 1.5]", np::arange(1, 2, 0.5));
  KILN_SHOWS("[1, 1.5]", np::arange<double>(2, 4) / 2);
  KILN_SHOWS("[0, 0.5, 1]", np::linspace(0, 1, 3));
  KILN_SHOWS("[0.5, 1.5]", np::linspace(ds[0], ds[1], 2, np::endpoint(false)));
  KILN_SHOWS("50", np::linspace<float>(0, 1).size());
  KILN_SHOWS("[[1, 0], [0, 1]]", np::eye(2));
  KILN_SHOWS("[[0, 1, 0]]", np::eye<int>(1, 3, 1));
  KILN_SHOWS("[[1, 0, 0], [4, 5, 0]]", np::tril(m));
  KILN_SHOWS("[[0, 2, 3], [0, 0, 6]]", np::triu(m, 1));
  KILN_SHOWS("[[1, 0], [0, 5]]", np::diag(np::diag(m)));
  KILN_SHOWS("[[0, 1]]", get<0>(np::meshgrid(np::arange<int>(2), np::ones(1))));
  KILN_SHOWS("[[0], [1]]", get<0>(np::meshgrid(np::arange<int>(2), np::ones(1), np::ij)));
  KILN_SHOWS("64", get<4>(np::meshgrid(xs, xs, ds, np::ones(1), np::ones(1), np::xy)).size());
}

BOOST_AUTO_TEST_CASE(rearranging_arrays) {
  KILN_SHOWS("[[1, 2], [3, 4], [5, 6]]", np::reshape(m, {-1, 2}));
  KILN_SHOWS("[1, 2, 3, 4, 5, 6]", np::reshape(m, -1));
  KILN_SHOWS("[[3, 1], [4, 1]]", np::reshape(xs, w.shape()));
  KILN_SHOWS("[[4], [2], [5], [2]]", np::reshape(xs, {-1, 1}) + np::ones<int>(1));
  KILN_SHOWS("[1, 4, 2, 5, 3, 6]", np::ravel(np::transpose(m)));
  KILN_SHOWS("[[1, 4], [2, 5], [3, 6]]", np::transpose(m, np::axes(-1, 0)));
  KILN_SHOWS("[[0, 4], [2, 8]]", np::swapaxes(w, 0, -1));
  KILN_SHOWS("[[0, 4], [2, 8]]", np::moveaxis(w, 0, 1));
  KILN_SHOWS("[[3], [1], [4], [1]]", np::squeeze(np::expand_dims(xs, np::axes(0, -1)), 0));
  KILN_SHOWS("[[3, 1, 4, 1], [3, 1, 4, 1]]", np::broadcast_to(xs, {2, 4}));
  KILN_SHOWS("[[7, 7], [7, 7]]", np::broadcast_to(7, w.shape()));
  KILN_SHOWS("[[6, 5, 4], [3, 2, 1]]", np::flip(m));
  KILN_SHOWS("[[3, 2, 1], [6, 5, 4]]", np::flip(m, -1));
  KILN_SHOWS("[[6, 1, 2], [3, 4, 5]]", np::roll(m, 1));
  KILN_SHOWS("[[2, 3, 1], [5, 6, 4]]", np::roll(m, -xs[1], 1));
  KILN_SHOWS("[2, 6]", np::diagonal(m, 1));
  KILN_SHOWS("[4, 2, 5, 2]", np::take(m, xs));
  KILN_SHOWS("[3, 6]", np::take(m, 2, 1));
  KILN_SHOWS("[[3], [6]]", np::take_along_axis(m, np::argmax(m, 1, np::keepdims), 1));
}

BOOST_AUTO_TEST_CASE(joining_arrays) {
  KILN_SHOWS("[3, 1, 4, 1, 1, 5]", np::concatenate(xs, np::diag(m)));
  KILN_SHOWS("[[0, 2, 0, 2], [4, 8, 4, 8]]", np::concatenate(std::tuple{w, w}, 1));
  KILN_SHOWS("[[0, 2, 0, 2], [4, 8, 4, 8]]", np::concatenate({w, w}, -1));
  KILN_SHOWS("12", np::concatenate(std::vector{xs, xs, xs}).size());
  KILN_SHOWS("[[3, -3], [1, -1], [4, -4], [1, -1]]", np::stack(xs, -xs, 1));
  KILN_SHOWS("[3, 1, 4, 1, 3, 1]", np::stack(xs[0], xs[1], xs[2], xs[3], xs[0], xs[1]));
  KILN_SHOWS("[4, 1]", get<1>(np::split<2>(xs)));
  KILN_SHOWS("[[3], [6]]", get<2>(np::split<3>(m, -1)));
  KILN_SHOWS("[[0, 2, 0, 2], [4, 8, 4, 8]]", np::tile(w, 2));
  KILN_SHOWS("[[3, 1, 4, 1], [3, 1, 4, 1]]", np::tile(xs, {2, 1}));
  KILN_SHOWS("[0, 0, 0, 2, 4, 4, 4, 4, 8]", np::repeat(w, xs));
  KILN_SHOWS("[[0, 0, 2, 2], [4, 4, 8, 8]]", np::repeat(w, 2, 1));
  KILN_SHOWS("[0, 3, 1, 4, 1, 0]", np::pad(xs, 1));
  KILN_SHOWS("[[9, 9, 9], [9, 0, 2], [9, 4, 8]]", np::pad(w, {1, 0}, np::constant_values(9)));
  KILN_SHOWS("[[0, 2, 2], [4, 8, 8]]", np::pad(w, {{0, 0}, {0, xs[1]}}, np::edge));
  KILN_SHOWS("[4, 1, 3, 1, 4, 1]", np::pad(xs, {2, 0}, np::reflect));
  KILN_SHOWS("[1, 3, 3, 1, 4, 1]", np::pad(xs, {2, 0}, np::symmetric));
  KILN_SHOWS("[1, 3, 1, 4, 1, 3]", np::pad(xs, 1, np::wrap));
}

BOOST_AUTO_TEST_CASE(elementwise_functions) {
  KILN_SHOWS("[1, 0, 1, 0]", np::where(xs > 2, 1, 0));
  KILN_SHOWS("[[0, 2], [0, 2]]", np::where(xs[0] > 2, w(0), w));
  KILN_SHOWS("[0.5, 2.5, 0, 2]", np::maximum(0, ds));
  KILN_SHOWS("[[0, 2], [0, 2]]", np::minimum(w, w(0)));
  KILN_SHOWS("[3, 2, 3, 2]", np::clip(xs, 2, xs[0]));
  KILN_SHOWS("[9, 1, 16, 1]", np::square(xs));
  KILN_SHOWS("[8, 2, 16, 2]", np::power(2, xs));
  KILN_SHOWS("[0.25, 6.25, 1, 4]", np::pow(ds, 2));
  KILN_SHOWS("[0.5, 0.5, 1, 0]", np::remainder(ds, 2));
  KILN_SHOWS("[0, -2, -2, -2]", np::mod(xs, -3));
  KILN_SHOWS("[-2, -1, -2, -1]", np::floor_divide(xs, -2));
  KILN_SHOWS("[0, 2, -1, 2]", np::round(ds));
  KILN_SHOWS("[0.2, 0.8, -0.3, 0.7]", np::round(ds / 3, 1));
  KILN_SHOWS("[0.5, 2.5, -1, 2]", np::logaddexp(ds, -np::inf));
  KILN_SHOWS("[false, true, false, true]", np::isclose(ds, 2.1, np::atol(0.5)));
  KILN_SHOWS("false", np::allclose(ds * np::nan, np::nan));
  KILN_SHOWS("true", np::allclose(ds * np::nan, np::nan, np::rtol(0), np::equal_nan));
  KILN_SHOWS("[0.5, 2.5, 1, 2]", np::sqrt(np::absolute(ds) * np::abs(ds)));
  KILN_SHOWS("true", np::allclose(np::stack(np::sin(np::arcsin(ds[0])), np::cos(np::arccos(ds[0])),
                                            np::tan(np::arctan(ds[0])), np::sinh(np::arcsinh(ds[0])),
                                            np::arccosh(np::cosh(ds[0])), np::tanh(np::arctanh(ds[0]))),
                                  0.5));
  KILN_SHOWS("true", np::isclose(np::arctan2(0, ds[2]) + np::angle(np::cast<std::complex<double>>(ds[2])), 2 * np::pi));
}

BOOST_AUTO_TEST_CASE(reducing_arrays) {
  KILN_SHOWS("21", np::sum(m));
  KILN_SHOWS("[[6], [15]]", np::sum(m, -1, np::keepdims));
  KILN_SHOWS("[[21]]", np::sum(m, np::keepdims));
  KILN_SHOWS("720", np::prod(m, np::axes(0, 1)));
  KILN_SHOWS("[1, 2, 3]", np::min(m, 0));
  KILN_SHOWS("[[-2, -1, 0], [-2, -1, 0]]", m - np::max(m, 1, np::keepdims));
  KILN_SHOWS("1", np::argmin(xs));
  KILN_SHOWS("[2, 2]", np::argmax(m, 1));
  KILN_SHOWS("[false, true]", np::any(m > 3, 1));
  KILN_SHOWS("[false, true]", np::all(w, 0));
  KILN_SHOWS("3", np::count_nonzero(w));
  KILN_SHOWS("[2, 5]", np::mean(w, 0));
  KILN_SHOWS("[2, 8]", np::var(w, 1, np::ddof(1)));
  KILN_SHOWS("[[2, 3]]", np::std(w, 0, np::keepdims));
  KILN_SHOWS("[[17.5]]", np::var(w, np::keepdims, np::ddof(2)));
  KILN_SHOWS("[2000, 8000]", np::logsumexp(w * 1000, 1));
  KILN_SHOWS("2", np::norm(w(0)));
  KILN_SHOWS("8", np::trace(m, 1));
  KILN_SHOWS("1.25", np::median(ds));
  KILN_SHOWS("[0.5, 5]", np::quantile(w, 0.25, 1));
  KILN_SHOWS("[-1, 2.5]", np::quantile(ds, {0, 1}));
  static_assert(std::is_same_v<decltype(np::sum(xs > 0)), Code<std::int64_t>>);
  static_assert(std::is_same_v<decltype(np::cumsum(cast<std::uint8_t>(xs))), Code<Vector<std::uint64_t>>>);
}

BOOST_AUTO_TEST_CASE(along_an_axis) {
  KILN_SHOWS("[1, 3, 6, 10, 15, 21]", np::cumsum(m));
  KILN_SHOWS("[[1, 2, 3], [4, 10, 18]]", np::cumprod(m, 0));
  KILN_SHOWS("[[1, 1], [1, 1]]", np::diff(m));
  KILN_SHOWS("[5, -6]", np::diff(xs, 2, 0));
  KILN_SHOWS("[[0, 1], [0, 1]]", np::softmax(w * 1000));
  KILN_SHOWS("[[0, 0], [0, 1]]", np::softmax(w * 1000, np::axes(0, 1)));
  KILN_SHOWS("[[-3, -2, -1], [-6, -5, -4]]", np::sort(-m));
  KILN_SHOWS("[[1, 1, 1], [0, 0, 0]]", np::argsort(-m, 0));
  KILN_SHOWS("([4, 3, 1], [2, 0, 1])", np::top_k(xs, 3));
  KILN_SHOWS("[3, 16, 9, 21, 5]", np::convolve(xs, np::diag(m)));
  KILN_SHOWS("[3, 16, 9, 21]", np::convolve(xs, np::diag(m), np::same));
  KILN_SHOWS("[16, 9, 21]", np::convolve(xs, np::diag(m), np::valid));
  KILN_SHOWS("[8, 21, 9]", np::correlate(xs, np::diag(m)));
  KILN_SHOWS("[15, 8, 21, 9, 1]", np::correlate(xs, np::diag(m), np::full));
}

BOOST_AUTO_TEST_CASE(sets_and_bins) {
  KILN_SHOWS("[1, 3, 4]", np::unique(xs));
  KILN_SHOWS("([1, 3, 4], [2, 1, 1])", np::unique_counts(xs));
  KILN_SHOWS("[2, 0, 3, 0]", np::searchsorted(np::ravel(m), xs));
  KILN_SHOWS("3", np::searchsorted(np::ravel(m), 3, np::right));
  KILN_SHOWS("([0, 1, 1], [1, 0, 1])", np::nonzero(w));
  KILN_SHOWS("[0, 2]", get<0>(np::nonzero(xs > 2)));
  KILN_SHOWS("[[true, false, true], [true, false, false]]", np::isin(m, xs));
  KILN_SHOWS("[0, 2, 0, 1, 1, 0]", np::bincount(xs, np::minlength(6)));
  KILN_SHOWS("[0, 4.5, 0, 0.5, -1]", np::bincount(xs, ds));
  KILN_SHOWS("([2, 2], [1, 2.5, 4])", np::histogram(xs, 2));
  KILN_SHOWS("([1, 1], [0, 1, 2])", np::histogram(ds, 2, {0, ds[3]}));
  KILN_SHOWS("([1, 2, 0], [0, 2, 4, 8])", np::histogram(ds, np::ravel(w)));
  KILN_SHOWS("10", np::histogram(ds).first.size());
  KILN_SHOWS("[5, 8, 4, 8]", np::interp(ds, w(0), w(1)));
  KILN_SHOWS("[5, 9, 1, 8]", np::interp(ds, w(0), w(1), 1, 9));
}

BOOST_AUTO_TEST_CASE(loops_over_variables) {
  const auto counters = [](const detail::LoopRange& steps) {
    Code<Vector<Index>> seen;
    for_in(steps, seen, [&](auto i) { seen = np::concatenate(seen, np::full(1, i)); });
    return seen;
  };
  KILN_SHOWS("[0, 1, 2]", counters(xs[0]));
  KILN_SHOWS("[]", counters(-1));
  KILN_SHOWS("[-2, -1, 0]", counters(range(-2, xs[1])));
  KILN_SHOWS("[2, 1, 0]", counters(range(2, -1, -1)));
  KILN_SHOWS("[1, 4, 7]", counters(range(1, 8, 3)));
  KILN_SHOWS("[4, 0]", counters(range(xs[2], -4, -4)));
  KILN_SHOWS("[]", counters(range(4, 1, 2)));
  const std::string no_step = message_of<StagingError>([&] { reify([&] { return counters(range(0, 1, 0)); }); });
  BOOST_TEST(mentions(no_step, place(-1) + "for_in: a range's step must not be 0"));
  KILN_SHOWS("([3, 4, 8, 9], 3)", [&] {
    auto sums = xs;
    Code<int> steps;
    for_in(range(1, 4), sums, steps, [&](auto i) {
      sums.at(i) += sums[i - 1];
      steps += 1;
    });
    return std::pair{sums, steps};
  }());
}

BOOST_AUTO_TEST_CASE(errors_name_the_function_and_the_line) {
  const auto stacked = [](Code<Vector<int>> a, Code<Vector<int>> b) { return np::stack(a, a, a, b, 1); };
  const std::string where = place(-1);
  BOOST_TEST(mentions(message_of<ShapeError>([&] { evaluate(stacked, vec({1}), vec({1, 2})); }),
                      where + "np::stack: shapes [1] and [2] differ"));
  const std::string twice = message_of<StagingError>([&] { reify([&] { return np::var(w, np::axes(1, -1)); }); });
  BOOST_TEST(mentions(twice, place(-1) + "np::var: axis 1 is given twice"));
  const std::string outside = message_of<EvaluationError>([&] { evaluate([&] { return np::take(xs, xs); }); });
  BOOST_TEST(mentions(outside, place(-1) + "np::take: index 4 is out of range for extent 4"));
}

BOOST_AUTO_TEST_SUITE_END()

#undef KILN_SHOWS

}  // namespace
}  // namespace kiln::test
