// Lesson 10: gradients, and fitting a curve with them.
#include <cassert>
#include <cmath>
#include <iostream>
#include <vector>

#include <kiln/autodiff.hpp>

using kiln::Code, kiln::Index, kiln::Vector;

struct Decay {
  BOOST_HANA_DEFINE_STRUCT(Decay, (double, height), (double, rate));
};

// How badly a curve fits some measurements, which were taken at the times 0, 1, 2 and so on.
Code<double> misfit(Code<Decay> curve, Code<Vector<double>> measured) {
  const auto times = kiln::cast<double>(kiln::iota(measured.size()));
  const auto errors = curve[&Decay::height] * exp(-curve[&Decay::rate] * times) - measured;
  return sum(errors * errors);
}

// `grad(misfit)` is another staged function with the same parameters. It gives a `Decay` whose members are the misfit's
// slopes by the curve's. It can be called anywhere, so here the whole descent is one program.
Code<Decay> fit(Code<Vector<double>> measured) {
  return kiln::for_loop(2000, Decay{1, 1}, [&](Code<Index> /*step*/, Code<Decay> curve) {
    const auto [height, rate] = curve;
    const auto [by_height, by_rate] = kiln::grad(misfit)(curve, measured);
    return kiln::make<Decay>(height - 0.02 * by_height, rate - 0.02 * by_rate);
  });
}

// A derivative can be differentiated again. `jvp` moves the arguments in a direction, and tells how fast the result
// moves.
Code<double> cube(Code<double> x) { return x * x * x; }

int main() {
  const Decay found = kiln::run(fit, std::vector{2.0, 1.0, 0.5, 0.25});
  std::cout << found.height << " * exp(-" << found.rate << " t)\n";
  assert(std::abs(found.height - 2) < 1e-6 && std::abs(found.rate - std::log(2)) < 1e-6);

  assert(kiln::run(kiln::grad(kiln::grad(cube)), 5.0) == 30);
  assert(kiln::run(kiln::jvp(cube), 5.0, 2.0) == std::pair(125.0, 150.0));
}
