// The build-time kernel of shipped.cpp.
#include <kiln/generator.hpp>
#include <kiln/numpy/fft.hpp>
#include <kiln/random.hpp>

using kiln::Code;

constexpr auto noise = [](Code<kiln::random::Key> key, Code<kiln::Index> n) {
  const auto xs = kiln::random::uniform<double>(key, n);
  return std::pair{xs, kiln::np::fft::rfft(xs)};
};

KILN_GENERATOR(kiln::manifest("shipped", kiln::entry("noise", noise)))
