// k-means: Lloyd's algorithm from the start of k-means++. Points and centres are the rows of matrices.
#pragma once

#include <algorithm>
#include <limits>
#include <random>

#include <kiln/kiln.hpp>

#include "support/files.hpp"
#include "support/progress.hpp"

namespace examples::kmeans {

using kiln::all, kiln::Code, kiln::Index, kiln::Vector;
using Points = kiln::Matrix<double>;

inline Code<double> squared_distance(Code<Points> a, Code<Index> i, Code<Points> b, Code<Index> j) {
  const auto way = slice(a, i, all) - slice(b, j, all);
  return sum(way * way);
}

/// Takes one more centre into the squared distances, and draws the next with a chance in proportion to them.
inline auto draw_centre(Code<Points> points, Code<Vector<double>> distances, Code<Index> centre, Code<double> chance) {
  const auto nearer = kiln::generate(
      distances.size(), [&](Code<Index> i) { return min(distances[i], squared_distance(points, i, points, centre)); });
  const auto [before, total] = scanl(nearer, 0, std::plus{});
  const auto next = maximum(select(nearer > 0 && before <= chance * total, iota(nearer.size()), 0));
  return std::tuple(nearer, next, total);
}

/// Gives each point to its nearest centre, and moves each centre to the mean of its points.
inline auto step(Code<Points> points, Code<Points> centres, Code<Vector<int>> old_labels) {
  const auto labels = kiln::generate(points.extent(0), [&](Code<Index> i) {
    const auto distance = [&](Code<Index> centre) { return squared_distance(points, i, centres, centre); };
    return kiln::cast<int>(argmin(kiln::generate(centres.extent(0), distance)));
  });
  const auto counts = permute(
      kiln::fill(centres.extent(0), 0), kiln::fill(labels.size(), 1), [&](Code<Index> i) { return labels[i]; },
      std::plus{});
  const auto sums = permute(
      kiln::fill(centres.shape(), 0.0), points,
      [&](Code<Index> i, Code<Index> axis) { return std::tuple(labels[i], axis); }, std::plus{});
  const auto means = kiln::generate(centres.shape(), [&](Code<Index> k, Code<Index> axis) {
    return select(counts[k] > 0, sums(k, axis) / kiln::cast<double>(counts[k]), centres(k, axis));
  });
  return std::tuple(means, labels, sum(kiln::cast<Index>(labels != old_labels)));
}

inline Points first_centres(const Points& points, int count, unsigned seed, const kiln::Options& options) {
  const auto [size, axes] = points.shape();
  const auto on_device = kiln::to_device(points, options.target);
  auto distances = kiln::to_device(std::vector(size, std::numeric_limits<double>::infinity()), options.target);
  const auto draw = kiln::specialise(draw_centre, kiln::sizes_of(points, distances), options);

  std::mt19937 random(seed);
  Points centres({count, axes});
  Progress progress;
  Index next = std::uniform_int_distribution<Index>(0, size - 1)(random);
  for (int k = 0; k < count; ++k) {
    std::copy_n(&points(next, 0), axes, &centres(k, 0));
    double total = 0;
    std::tie(distances, next, total) = draw(on_device, distances, next, std::uniform_real_distribution()(random));
    if (!std::isfinite(total)) fail("the distances between the points overflow: scale them down");
    if (total == 0 && k + 1 < count) fail("{} clusters need as many different points, but there are {}", count, k + 1);
    progress.show("centre {} of {}", k + 1, count);
  }
  return centres;
}

struct Clusters {
  Points centres;
  Vector<int> labels;
  int steps = 0;
  Index moved = 0;  ///< The points that changed their cluster in the last step.
};

inline Clusters cluster(const Points& points, const Points& start, int limit, const kiln::Options& options = {}) {
  const auto on_device = kiln::to_device(points, options.target);
  auto centres = kiln::to_device(start, options.target);
  auto labels = kiln::to_device(std::vector(points.extent(0), -1), options.target);
  const auto kernel = kiln::specialise(step, kiln::sizes_of(points, centres, labels), options);

  Progress progress;
  int steps = 0;
  Index moved = labels.size();
  for (; moved > 0 && steps < limit; ++steps) {
    std::tie(centres, labels, moved) = kernel(on_device, centres, labels);
    progress.show("step {}: {} points have moved", steps + 1, moved);
  }
  return {kiln::to_host(centres), kiln::to_host(labels), steps, moved};
}

}  // namespace examples::kmeans
