// Solves A x = b for a sparse, symmetric and positive definite A, by conjugate gradients scaled by A's diagonal.
#pragma once

#include <algorithm>

#include <kiln/kiln.hpp>

#include "support/files.hpp"
#include "support/formats.hpp"
#include "support/progress.hpp"

namespace examples::conjugate_gradients {

using kiln::Code, kiln::Index;
using Values = kiln::Vector<double>;

/// The lengths, rows and values of a `SparseMatrix`. As it is symmetric, its columns are also its rows.
using Sparse = std::tuple<kiln::Vector<int>, kiln::Vector<int>, Values>;

/// The solution so far, its residual, and the direction in which to go on.
using Search = std::tuple<Values, Values, Values>;

inline Code<Values> multiply(Code<Sparse> matrix, Code<Values> x) {
  const auto [lengths, positions, values] = matrix;
  return fold_segments(values * gather(x, positions), lengths, 0, std::plus{});
}

/// Also gives the length of the new residual, and the curvature along the old direction.
inline auto step(Code<Sparse> matrix, Code<Values> diagonal, Code<Search> search) {
  const auto [x, residual, direction] = search;
  const auto product = multiply(matrix, direction);
  const auto curvature = sum(direction * product);
  const auto before = sum(residual * residual / diagonal);
  const auto distance = before / curvature;
  const auto left = residual - distance * product;
  const auto turned = left / diagonal + sum(left * left / diagonal) / before * direction;
  return std::tuple(std::tuple(x + distance * direction, left, turned), sqrt(sum(left * left)), curvature);
}

/// The length of b - A x. The residual of the steps drifts away from this by rounding.
inline Code<double> misfit(Code<Sparse> matrix, Code<Values> x, Code<Values> b) {
  const auto residual = b - multiply(matrix, x);
  return sqrt(sum(residual * residual));
}

inline std::vector<double> positive_diagonal(const SparseMatrix& matrix) {
  std::vector<double> diagonal(matrix.lengths.size());
  for (int column = 0, k = 0; column < std::ssize(diagonal); ++column) {
    for (const int end = k + matrix.lengths[column]; k < end; ++k) {
      if (matrix.rows[k] == column) diagonal[column] = matrix.values[k];
    }
    if (diagonal[column] > 0) continue;
    fail("the matrix is not positive definite: its diagonal has {} in row {}", diagonal[column], column + 1);
  }
  return diagonal;
}

/// A pattern has no values, so it stands for its graph's Laplacian plus the identity, which is positive definite.
inline SparseMatrix shifted_laplacian(const SparseMatrix& pattern) {
  SparseMatrix matrix = {.lengths = {}, .rows = {}, .values = {}, .is_symmetric = pattern.is_symmetric};
  for (int column = 0, k = 0; column < std::ssize(pattern.lengths); ++column) {
    const std::size_t start = matrix.rows.size();
    for (const int end = k + pattern.lengths[column]; k < end; ++k) {
      if (pattern.rows[k] != column) matrix.rows.push_back(pattern.rows[k]);
    }
    matrix.values.resize(matrix.rows.size(), -1);
    matrix.rows.push_back(column);
    matrix.values.push_back(matrix.lengths.emplace_back(matrix.rows.size() - start));
  }
  return matrix;
}

struct Solution {
  Values x;
  int steps = 0;
  double misfit = 0;  ///< As a share of the length of b.
};

inline Solution solve(const SparseMatrix& a, const std::vector<double>& b, double tolerance, int limit,
                      const kiln::Options& options = {}) {
  if (!a.is_symmetric) fail("the matrix is not symmetric, as conjugate gradients need it to be");
  if (b.size() != a.lengths.size()) fail("the matrix has {} rows, but b has {}", a.lengths.size(), b.size());
  const std::vector<double> scales = positive_diagonal(a);
  std::vector<double> first_direction(b.size());
  std::ranges::transform(b, scales, first_direction.begin(), std::divides{});

  const auto matrix = kiln::to_device(std::tie(a.lengths, a.rows, a.values), options.target);
  const auto diagonal = kiln::to_device(scales, options.target);
  auto search = kiln::to_device(std::tuple(Values({b.size()}), b, first_direction), options.target);
  const auto advance = kiln::compile(step, options);
  const auto measure = kiln::compile(misfit, options);

  const double start = measure(matrix, std::get<0>(search), b);
  if (!std::isfinite(start)) fail("the length of b overflows: scale it down");
  Progress progress;
  int steps = 0;
  for (double left = start, curvature = 0; left > tolerance * start; ++steps) {
    if (steps == limit) fail("the residual is still {:.1e} of b after {} steps: raise --limit", left / start, limit);
    std::tie(search, left, curvature) = advance(matrix, diagonal, search);
    if (!(curvature > 0)) fail("the matrix is not positive definite: step {} met no upward curve", steps + 1);
    progress.show("step {}: the residual is {:.1e} of b", steps + 1, left / start);
  }
  const auto& x = std::get<0>(search);
  return {kiln::to_host(x), steps, start == 0 ? 0 : measure(matrix, x, b) / start};
}

}  // namespace examples::conjugate_gradients
