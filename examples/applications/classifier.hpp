// A network with one hidden layer, which learns to sort points into classes. Adam follows the gradient of its loss.
#pragma once

#include <kiln/autodiff.hpp>
#include <kiln/numpy.hpp>
#include <kiln/random.hpp>

#include "support/progress.hpp"

namespace examples::classifier {

using kiln::Code, kiln::Index, kiln::Matrix, kiln::Vector;
using Points = Code<Matrix<float>>;
using Labels = Code<Vector<Index>>;
namespace np = kiln::np;
namespace random = kiln::random;

struct Network {
  BOOST_HANA_DEFINE_STRUCT(Network, (Matrix<float>, w1), (Vector<float>, b1), (Matrix<float>, w2), (Vector<float>, b2));
};

/// The network, and Adam's running means of its gradient and of that gradient's square.
using Learner = std::tuple<Network, Network, Network>;

inline Points scores(Code<Network> network, Points points) {
  const auto [w1, b1, w2, b2] = network;
  return np::matmul(tanh(np::matmul(points, w1) + b1), w2) + b2;
}

/// The cross entropy: minus the mean logarithm of the chance that the network gives to the right class.
inline Code<float> loss(Code<Network> network, Points points, Labels labels) {
  return np::mean(
      vmap(scores(network, points), labels, [](auto row, auto label) { return np::logsumexp(row) - row[label]; }));
}

/// `f` of each member of some networks.
template <class F, class... Networks>
Code<Network> each_member(F f, const Networks&... xs) {
  return {f(get<0>(xs)...), f(get<1>(xs)...), f(get<2>(xs)...), f(get<3>(xs)...)};
}

inline Code<Learner> start(Points points, Code<Index> hidden, Code<Index> classes) {
  const auto layer = [](int seed, Code<Index> from, Code<Index> to) {
    return random::normal<float>(random::key(seed), kiln::shape(from, to)) / sqrt(kiln::cast<float>(from));
  };
  const Code<Network> network = {layer(1, points.extent(1), hidden), np::zeros<float>(hidden),
                                 layer(2, hidden, classes), np::zeros<float>(classes)};
  const auto zeros = each_member([](auto x) { return np::zeros_like(x); }, network);
  return {network, zeros, zeros};
}

/// Step t of Adam, from 1 on, with a random batch of the points. It also gives that batch's loss.
inline auto learn(Code<Learner> learner, Points points, Labels labels, Code<Index> t, Index batch, float rate) {
  const auto rows = random::integers<Index>(random::fold_in(random::key(3), t), batch, 0, labels.size());
  const auto [value, slope] = kiln::value_and_grad(loss)(get<0>(learner), points(rows), labels(rows));
  const auto mean = each_member([](auto m, auto g) { return 0.9F * m + 0.1F * g; }, get<1>(learner), slope);
  const auto square = each_member([](auto v, auto g) { return 0.999F * v + 0.001F * g * g; }, get<2>(learner), slope);
  // Both means start from zero, which these factors make up for.
  const auto size = rate * sqrt(1 - pow(0.999F, kiln::cast<float>(t))) / (1 - pow(0.9F, kiln::cast<float>(t)));
  const auto moved = [&](auto w, auto m, auto v) { return w - size * m / (sqrt(v) + 1e-8F); };
  return std::pair(Code<Learner>(each_member(moved, get<0>(learner), mean, square), mean, square),
                   kiln::fill(1, value));
}

struct Settings {
  int classes = 3;
  int hidden = 64;
  int steps = 500;
  int batch = 256;
  double rate = 0.02;
};

struct Outcome {
  std::vector<double> losses;
  double accuracy = 0;  ///< On the points that it learnt from.
};

inline Outcome train(const Matrix<float>& raw, const Vector<Index>& classes, const Settings& settings,
                     const kiln::Options& options = {}) {
  const auto standardised = [](Points xs) { return (xs - np::mean(xs, 0)) / np::maximum(np::std(xs, 0), 1e-6F); };
  const auto scale = kiln::compile(standardised, options);
  const auto points = scale(kiln::to_device(raw, scale.target()));
  const auto labels = kiln::to_device(classes, scale.target());
  auto learner = kiln::compile(start, options)(points, settings.hidden, settings.classes);
  const auto step = [&](Code<Learner> now, Points xs, Labels ys, Code<Index> t) {
    return learn(now, xs, ys, t, settings.batch, static_cast<float>(settings.rate));
  };
  const auto kernel = kiln::specialise(step, kiln::sizes_of(learner, points, labels), options);
  Outcome outcome;
  Progress progress;
  for (int t = 1; t <= settings.steps; ++t) {
    const auto [next, value] = kernel(learner, points, labels, t);
    learner = next;
    outcome.losses.push_back(kiln::to_host(value)[0]);
    progress.show("step {} of {}, loss {:.4f}", t, settings.steps, outcome.losses.back());
  }
  const auto accuracy = [](Code<Network> network, Points xs, Labels ys) {
    return np::mean(kiln::cast<double>(np::argmax(scores(network, xs), 1) == ys));
  };
  outcome.accuracy = kiln::to_host(kiln::compile(accuracy, options)(get<0>(learner), points, labels));
  return outcome;
}

/// Points on spirals that wind round each other, and the number of each one's spiral.
inline auto spirals(Code<Index> count, Code<Index> arms) {
  const Labels labels = kiln::iota(count) % arms;
  const auto radius = np::linspace(0.2F, 1.0F, count);
  const auto noise = 0.2F * random::normal<float>(random::key(4), count);
  const auto angle = 6.2832F * kiln::cast<float>(labels) / kiln::cast<float>(arms) + 4 * radius + noise;
  return std::pair(np::stack(radius * cos(angle), radius * sin(angle), 1), labels);
}

}  // namespace examples::classifier
