// Objectives and their derivatives. derivatives_jax.py has the same ones for JAX. The first six follow the definitions
// of GradBench (https://github.com/gradbench/gradbench).
#include <kiln/autodiff.hpp>
#include <kiln/numpy.hpp>

#include "tests/benchmarks/programs/programs.hpp"

namespace kiln::bench {
namespace objectives {
namespace {

using namespace kiln::slices;

template <int Rank>
using Doubles = Code<Array<double, Rank>>;
template <int Rank>
using Singles = Code<Array<float, Rank>>;

/// The squared error of a polynomial, as a fit to the sign of n points between -1 and 1.
Code<double> llsq(Doubles<1> x, Code<Index> n) {
  const auto t = np::linspace(-1.0, 1.0, n);
  const auto fitted = np::sum(x * pow(t(all, newaxis), cast<double>(iota(x.size()))), 1);
  return np::sum(np::square(sign(t) - fitted)) / 2;
}

Code<double> lse(Doubles<1> x) {
  const auto peak = np::max(x);
  return peak + log(np::sum(exp(x - peak)));
}

/// The log posterior of a mixture of Gaussians, without its constant terms, for m = 0 and γ = 1. Each component's
/// triangular factor has exp(q) on its diagonal, and the columns of `l` below it.
Code<double> gmm(Doubles<1> alpha, Doubles<2> mu, Doubles<2> q, Doubles<2> l, Doubles<2> x) {
  const auto d = x.extent(1);
  const auto factors = generate(shape(q.extent(0), d, d), [&](auto k, auto i, auto j) {
    return select(i > j, l(k, j * (2 * d - j - 1) / 2 + i - j - 1), select(i == j, exp(q(k, i)), 0));
  });
  const auto whitened = np::einsum<"kij,knj->kni">(factors, x - mu(all, newaxis));
  const auto scores = (alpha + np::sum(q, 1))(all, newaxis) - np::sum(np::square(whitened), 2) / 2;
  return np::sum(np::logsumexp(scores, 0)) - cast<double>(x.extent(0)) * np::logsumexp(alpha) -
         np::sum(np::square(factors)) / 2;
}

/// Runge-Kutta steps to t = 2 of y'[0] = x[0] and y'[i] = x[i] y[i - 1].
Doubles<1> ode_solution(Doubles<1> x, Code<Index> steps) {
  const auto h = 2 / cast<double>(steps);
  const auto slope = [&](Doubles<1> y) { return x * concat(fill(1, 1.0), y(range(-1))); };
  return for_loop(steps, np::zeros_like(x), [&](auto, auto y) {
    const auto k1 = slope(y), k2 = slope(y + h / 2 * k1), k3 = slope(y + h / 2 * k2), k4 = slope(y + h * k3);
    return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4);
  });
}

/// GradBench differentiates the last element, which at this size is 0 for all x. The sum costs the same, and is not.
Code<double> ode(Doubles<1> x, Code<Index> steps) { return np::sum(ode_solution(x, steps)); }

/// Two layers with diagonal weights, which predict each row of the sequence from those before it.
Code<double> lstm(Doubles<3> layers, Doubles<2> extra, Doubles<3> start, Doubles<2> sequence) {
  const auto sigmoid = [](auto x) { return 1 / (1 + exp(-x)); };
  const auto cell = [&](Doubles<2> p, Doubles<1> input, Doubles<1> hidden, Doubles<1> memory) {
    memory = memory * sigmoid(input * p(0) + p(4)) + sigmoid(hidden * p(1) + p(5)) * tanh(hidden * p(3) + p(7));
    return std::pair{sigmoid(input * p(2) + p(6)) * tanh(memory), memory};
  };
  const auto step = [&](auto state, auto rows) {
    const auto [h0, c0, h1, c1] = state;
    const auto [lower, lower_memory] = cell(layers(0), get<0>(rows) * extra(0), h0, c0);
    const auto [upper, upper_memory] = cell(layers(1), lower, h1, c1);
    const auto predicted = upper * extra(1) + extra(2);
    const auto score = np::sum(get<1>(rows) * (predicted - log(np::sum(exp(predicted)) + 2)));
    return std::pair{std::tuple{lower, lower_memory, upper, upper_memory}, score};
  };
  const std::tuple first = {start(0, 0), start(0, 1), start(1, 0), start(1, 1)};
  const auto later = sequence(range(1, end));
  return -np::sum(get<1>(scan_loop(std::pair{sequence(range(-1)), later}, first, step))) / cast<double>(later.size());
}

Code<double> kmeans(Doubles<2> centres, Doubles<2> points) {
  return np::sum(vmap(points, [&](auto point) { return np::min(np::sum(np::square(centres - point), 1)); }));
}

/// The Hessian is diagonal, so its product with ones is that diagonal. A centre without points does not move.
Doubles<2> newton_step(Doubles<2> centres, Doubles<2> points) {
  const auto gradient = grad([&](Doubles<2> at) { return kmeans(at, points); });
  const auto [slope, curvature] = jvp(gradient)(centres, np::ones_like(centres));
  return slope / np::maximum(curvature, 2);
}

/// The cross entropy of a network with one hidden layer.
Code<float> network(Singles<2> w1, Singles<1> b1, Singles<2> w2, Singles<1> b2, Singles<2> x, Singles<2> y) {
  const auto scores = np::matmul(np::maximum(np::matmul(x, w1) + b1, 0), w2) + b2;
  return np::sum(y * (np::logsumexp(scores, 1, np::keepdims) - scores)) / cast<float>(x.extent(0));
}

/// How far a plate with cold edges ends from the wanted state.
Code<float> heat(Singles<2> start, Singles<2> wanted, Code<Index> steps) {
  const auto spread = [](auto w) { return 0.2F * (w(0, 0) + w(-1, 0) + w(1, 0) + w(0, -1) + w(0, 1)); };
  const auto last =
      for_loop(steps, start, [&](auto, auto u) { return stencil<3, 3>(u, boundary::constant(0), spread); });
  return np::sum(np::square(last - wanted));
}

/// Adds a derivative, and as NAME_function its function, whose value must come as an array.
template <class R, class... Ps>
void add(Programs& programs, const std::string& name, Code<R> (*f)(Ps...), auto derivative) {
  programs.add(name.c_str(), derivative);
  programs.add((name + "_function").c_str(), [f](Ps... xs) { return fill(1, f(xs...)); });
}

}  // namespace
}  // namespace objectives

void add_derivatives(Programs& programs) {
  using namespace objectives;
  add(programs, "llsq", llsq, grad(llsq));
  add(programs, "lse", lse, grad(lse));
  add(programs, "gmm", gmm, grad<0, 1, 2, 3>(gmm));
  add(programs, "ode", ode, grad(ode));
  add(programs, "lstm", lstm, grad<0, 1>(lstm));
  add(programs, "kmeans", kmeans, newton_step);
  add(programs, "network", network, grad<0, 1, 2, 3>(network));
  add(programs, "heat", heat, grad(heat));
}

}  // namespace kiln::bench
