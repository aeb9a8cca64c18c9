// k-means: Lloyd's algorithm from the start of k-means++. Points and centres are the rows of matrices.
#pragma once

#include <algorithm>
#include <limits>
#include <random>

#include <kiln/numpy.hpp>

#include "support/files.hpp"
#include "support/progress.hpp"

namespace examples::kmeans {

namespace np = kiln::np;
using kiln::Code, kiln::Index, kiln::Vector;
using Points = kiln::Matrix<double>;

/// From one point to each row.
inline Code<Vector<double>> squared_distances(Code<Vector<double>> point, Code<Points> rows) {
  return np::sum(np::square(rows - point), 1);
}

/// Takes one more centre into the squared distances, and draws the next with a chance in proportion to them.
inline auto draw_centre(Code<Points> points, Code<Vector<double>> distances, Code<Index> centre, Code<double> chance) {
  const auto nearer = np::minimum(distances, squared_distances(points(centre), points));
  const auto [before, total] = scanl(nearer, 0, std::plus{});
  const auto next = maximum(select(nearer > 0 && before <= chance * total, iota(nearer.size()), 0));
  return std::tuple(nearer, next, total);
}

/// Gives each point to its nearest centre, and moves each centre to the mean of its points.
inline auto step(Code<Points> points, Code<Points> centres, Code<Vector<int>> old_labels) {
  const auto labels =
      kiln::cast<int>(vmap(points, [&](auto point) { return argmin(squared_distances(point, centres)); }));
  auto counts = np::zeros<int>({centres.extent(0), 1});
  counts.at(labels, 0) += 1;
  auto sums = np::zeros_like(centres);
  sums.at(labels) += points;
  const auto means = np::where(counts > 0, sums / kiln::cast<double>(counts), centres);
  return std::tuple(means, labels, np::count_nonzero(labels != old_labels));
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
