// Eigen's matrices as arguments and outputs, without a copy.
#include <Eigen/Core>
#include <cassert>
#include <iostream>

#include <kiln/numpy.hpp>

namespace np = kiln::np;
using kiln::Code, kiln::Matrix;

/// Eigen stores a column at a time and kiln a row, so kiln sees the transpose. An `Eigen::RowMajor` matrix would be
/// `kiln::view(m.data(), m.rows(), m.cols())`.
auto transposed_view(Eigen::MatrixXd& m) { return kiln::view(m.data(), m.cols(), m.rows()); }

/// Takes each row's mean away from it.
Code<Matrix<double>> centre_rows(Code<Matrix<double>> m) { return m - np::mean(m, 1, np::keepdims); }

int main() {
  Eigen::MatrixXd samples{{1, 10}, {2, 30}, {6, 20}};
  const Eigen::MatrixXd expected = samples.rowwise() - samples.colwise().mean();
  const auto kernel = kiln::compile(centre_rows);

  // Eigen can look at a result of kiln's ...
  const Matrix<double> result = kernel(transposed_view(samples));
  assert(Eigen::Map<const Eigen::MatrixXd>(result.data(), result.extent(1), result.extent(0)).isApprox(expected));

  // ... and kiln can write to Eigen's memory, here in place.
  kernel.into(transposed_view(samples), transposed_view(samples));
  assert(samples.isApprox(expected));
  std::cout << "Each column less its mean:\n" << samples << '\n';
}
