// Products and other operations on whole matrices.
#pragma once

#include "common.hpp"

namespace npbench {

/// The transpose of a matrix, times the matrix, times a vector.
inline constexpr auto atax = [](Plane a, Line x) { return dot(dot(a, x), a); };

/// Two updates of rank one, and then a product with each side of the result.
inline constexpr auto gemver = [](Real alpha, Real beta, Plane a, Line u1, Line v1, Line u2, Line v2, Line w, Line x,
                                  Line y, Line z) {
  a += np::outer(u1, v1) + np::outer(u2, v2);
  x += dot(beta * y, a) + z;
  w += dot(alpha * a, x);
  return std::tuple{a, w, x};
};

/// Of the columns of `data`, which has `count` rows.
inline constexpr auto covariance = [](Real count, Plane data) {
  auto m = data.extent(1);
  data -= np::mean(data, 0);
  auto c = np::zeros({m, m});
  for_in(m, c, [&](auto i) {
    auto rest = range(i, m);
    c.at(i, rest) = dot(data(all, i), data(all, rest)) / (count - 1);
    c.at(rest, i) = c(i, rest);
  });
  return c;
};

inline constexpr auto compute = [](Code<Matrix<Index>> xs, Code<Matrix<Index>> ys, Count a, Count b, Count c) {
  return np::clip(xs, 2, 10) * a + ys * b + c;
};

/// Adds to each element the sum of the diagonal's hyperbolic tangents.
inline constexpr auto go_fast = [](Plane a) {
  Real total;
  for_in(a.extent(0), total, [&](auto i) { total += tanh(a(i, i)); });
  return a + total;
};

/// The shortest paths between all pairs of nodes, from the lengths of the edges.
inline constexpr auto floyd_warshall = [](Code<Matrix<int>> edges) {
  return for_loop(edges.extent(0), edges,
                  [](auto k, auto paths) { return np::minimum(paths, paths(all, k, newaxis) + paths(k)); });
};

}  // namespace npbench
