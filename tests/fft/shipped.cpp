// A program with a build-time kernel, and no compiler. Its test runs it with FFTW and without.
#include <iostream>

#include <kiln/random.hpp>

#include "shipped.kiln.hpp"
#include "tests/fft/dft.hpp"

int main() {
  using namespace kiln::test;
  const kiln::random::Key key = kiln::random::key(1);
  const kiln::random::Block block = kiln::random::philox({0, 0, 0, 0}, key);
  const double first = static_cast<double>((std::uint64_t{block[1]} << 32 | block[0]) >> 11) * 0x1p-53;
  for (const kiln::Index n : {1, 2, 3, 64, 100, 257}) {
    const auto [xs, spectrum] = shipped::noise(key, n);
    const double error = relative_error(signals_of(spectrum), real_dft(signals_of(xs), 0, n));
    if (xs.size() == n && xs[0] == first && error < 1e-14) continue;
    std::cerr << "at length " << n << ", the first draw is " << xs[0] << " and the error is " << error << '\n';
    return 1;
  }
}
