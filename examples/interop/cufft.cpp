// cuFFT as a kiln library: staged code around it finds a signal's strongest frequency. Without a GPU the fallback runs.
#include <cufft.h>

#include <cassert>
#include <cmath>
#include <complex>
#include <iostream>
#include <map>
#include <memory>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include <kiln/kiln.hpp>

namespace {

using kiln::Code, kiln::Index, kiln::Vector;
using Complex = std::complex<float>;
using Signal = Vector<Complex>;

void check(cufftResult status) {
  if (status != CUFFT_SUCCESS) throw kiln::DeviceError("cuFFT failed with status " + std::to_string(status));
}

/// One GPU's plans. Each has a work area, which streams that may overlap cannot share.
using Plans = std::map<std::pair<Index, cudaStream_t>, cufftHandle>;

void* make_plans(kiln::LibraryDevice device) {
  if (device.target != kiln::Target::cuda) throw kiln::LibraryUnavailable("cuFFT needs a GPU");
  return new Plans;
}

void destroy_plans(void* state) {
  const std::unique_ptr<Plans> plans(static_cast<Plans*>(state));
  for (const auto& [key, plan] : *plans) cufftDestroy(plan);
}

void transform(const kiln::LibraryLaunch& call) {
  const Index length = call.arguments[0].shape[0];
  if (length == 0) return;
  if (!std::in_range<int>(length)) throw kiln::DeviceError("cufftPlan1d takes lengths below 2^31");
  Plans& plans = *static_cast<Plans*>(call.state);
  const std::pair key(length, call.stream);
  if (!plans.contains(key)) {
    cufftHandle made = 0;
    check(cufftPlan1d(&made, static_cast<int>(length), CUFFT_C2C, 1));
    plans[key] = made;
  }
  check(cufftSetStream(plans[key], call.stream));
  check(cufftExecC2C(plans[key], call.arguments[0].as<cufftComplex>(), call.results[0].as<cufftComplex>(),
                     CUFFT_FORWARD));
}

/// The transform by its definition, in quadratic time.
Code<Signal> by_definition(Code<Signal> xs) {
  const Code<Index> n = xs.size();
  return generate(n, [&](Code<Index> k) {
    return sum(generate(n, [&](Code<Index> j) {
      const auto angle = -2 * std::numbers::pi_v<float> * kiln::cast<float>(j * k % n) / kiln::cast<float>(n);
      return xs[j] * kiln::make<Complex>(cos(angle), sin(angle));
    }));
  });
}

}  // namespace

int main() {
  const kiln::Library<Signal(Signal)> fft({.name = "cuFFT",
                                           .init = make_plans,
                                           .deinit = destroy_plans,
                                           .launch = transform,
                                           .fallback = kiln::reify(by_definition)});
  const auto strongest = kiln::compile([&](Code<Vector<float>> samples) {
    const auto signal = map(samples, [](Code<float> x) { return kiln::make<Complex>(x, 0.0F); });
    const auto strengths = abs(take(library_call(fft, signal.size(), signal), signal.size() / 2));
    return std::pair(argmax(strengths), 2 * maximum(strengths) / kiln::cast<float>(signal.size()));
  });

  std::vector<float> samples(1024);
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const double turn = 2 * std::numbers::pi * static_cast<double>(i) / 1024;
    samples[i] = static_cast<float>(std::sin(5 * turn) + 3 * std::cos(37 * turn));
  }
  const auto [frequency, amplitude] = strongest(samples);
  std::cout << "The strongest wave has " << frequency << " cycles and the amplitude " << amplitude << '\n';
  assert(frequency == 37 && std::abs(amplitude - 3) < 1e-3F);
  if (strongest.target() == kiln::Target::cuda) return 0;
  std::cerr << "That was the fallback: cuFFT needs a GPU\n";
  return 77;  // A test's status for "skipped".
}
