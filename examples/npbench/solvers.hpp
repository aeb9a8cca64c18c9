// Factoring matrices and solving linear systems, one element at a time. Each update happens in place.
#pragma once

#include "common.hpp"

namespace npbench {

/// Puts the Cholesky factor of a positive definite matrix in its lower triangle.
inline constexpr auto cholesky = [](Plane a) {
  for_in(a.extent(0), a, [&](auto i) {
    for_in(i, a, [&](auto j) { a.at(i, j) = (a(i, j) - dot(a(i, range(j)), a(j, range(j)))) / a(j, j); });
    auto row = a(i, range(i));
    a.at(i, i) = sqrt(a(i, i) - dot(row, row));
  });
  return a;
};

/// Both triangular factors in one matrix, without pivoting. The lower one's diagonal of ones is left out.
inline constexpr auto lu = [](Plane a) {
  auto n = a.extent(0);
  for_in(n, a, [&](auto i) {
    for_in(i, a, [&](auto j) { a.at(i, j) = (a(i, j) - dot(a(i, range(j)), a(range(j), j))) / a(j, j); });
    for_in(range(i, n), a, [&](auto j) { a.at(i, j) -= dot(a(i, range(i)), a(range(i), j)); });
  });
  return a;
};

/// Solves a lower triangular system by forward substitution, into `x`.
inline constexpr auto trisolv = [](Plane l, Line x, Line b) {
  for_in(b.size(), x, [&](auto i) { x.at(i) = (b[i] - dot(l(i, range(i)), x(range(i)))) / l(i, i); });
  return x;
};

/// Solves the Yule-Walker equations for the autocorrelations `r`, by Durbin's recursion.
inline constexpr auto durbin = [](Line r) {
  auto y = np::zeros_like(r);
  Real alpha = 0, beta = 1;
  for_in(r.size(), y, alpha, beta, [&](auto k) {
    beta *= 1 - alpha * alpha;
    alpha = -(r[k] + dot(np::flip(r(range(k))), y(range(k)))) / beta;
    y.at(range(k)) += alpha * np::flip(y(range(k)));
    y.at(k) = alpha;
  });
  return y;
};

}  // namespace npbench
