// The manifest behind the Python module `sample`. Its GPU code is the emulator's.
#include <complex>

#include <kiln/generator.hpp>
#include <kiln/half.hpp>

#include "tests/embedding/functions.hpp"
#include "tests/simt/emulator.hpp"

namespace awkward {

/// None of these can be a field of a named tuple that has a `dtype`.
struct Names {
  // NOLINTNEXTLINE(readability-identifier-naming)
  BOOST_HANA_DEFINE_STRUCT(Names, (int, from), (float, _hidden), (bool, dtype));
};

}  // namespace awkward

namespace {

using kiln::Code, kiln::entry, kiln::Index, kiln::Vector;
using Floats = Code<Vector<float>>;
using Scalars = std::tuple<bool, std::int8_t, std::int16_t, int, long, std::uint8_t, std::uint16_t, unsigned,
                           unsigned long, float, double, std::complex<double>>;

template <class T>
constexpr auto same = [](Code<T> x) { return x; };

template <class T>
constexpr auto scale = [](Code<T> a, Code<Vector<T>> xs) { return std::pair(a * xs, a); };

constexpr auto axpy = [](Code<float> a, Floats xs, Floats ys) { return a * xs + ys; };

constexpr auto split = [](Floats xs, Code<float> limit) {
  return std::tuple(kiln::filter(xs, [&](Code<float> x) { return x > limit; }), std::pair(kiln::sum(xs), xs > limit));
};

constexpr auto gather = [](Floats xs, Code<Vector<Index>> places) { return kiln::gather(xs, places); };

/// Takes as long as the caller likes.
constexpr auto spin = [](Code<Index> steps) {
  return kiln::for_loop(steps, Code<double>(0.5),
                        [](Code<Index> /*i*/, Code<double> x) { return 3.9 * x * (1.0 - x); });
};

constexpr auto kernels = kiln::manifest(
    "sample", entry("axpy", axpy), entry("split", split), entry("gather", gather), entry("spin", spin),
    entry("row_sums", functions::row_sums, {{kiln::dynamic, 3}}), entry("drift", functions::drift),
    entry("turn", functions::turn), entry("scalars", same<Scalars>), entry("waves", same<Vector<std::complex<float>>>),
    entry("points", same<Vector<std::array<float, 3>>>), entry("pairs", same<Vector<std::tuple<char, double>>>),
    entry("scale16", scale<kiln::float16>), entry("scale_bfloat", scale<kiln::bfloat16>),
    entry("lambda", same<awkward::Names>), entry("tuple", [] { return kiln::iota(3); }));

}  // namespace

int main(int argc, char** argv) {
  kiln::simt::install();
  return kernels.generate(argc, argv);
}
