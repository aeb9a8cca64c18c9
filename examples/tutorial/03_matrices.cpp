// Lesson 3: matrices, folds along an axis, and functions of rows.
#include <cassert>
#include <iostream>
#include <vector>

#include <kiln/kiln.hpp>
#include <kiln/slices.hpp>

using kiln::Code, kiln::Matrix, kiln::Vector;
using kiln::slices::all, kiln::slices::newaxis;

// Folding axis 1 leaves a number for each row. `newaxis` stands those up as a column, which stretches to meet each
// column of `m`. Like `transpose` and `reshape`, that only changes how elements are found, and copies none.
Code<Matrix<float>> row_shares(Code<Matrix<float>> m) { return m / sum(m, 1)(all, newaxis); }

// `vmap` applies a function to each row, and that function may fold arrays of its own.
Code<Vector<float>> times(Code<Matrix<float>> m, Code<Vector<float>> x) {
  return kiln::vmap(m, [&](Code<Vector<float>> row) { return sum(row * x); });
}

int main() {
  // On the host, a Matrix owns its elements, one row after another.
  const Matrix<float> m({2, 3}, {1, 1, 2, 0, 6, 2});
  const Matrix<float> shares = kiln::run(row_shares, m);
  std::cout << shares << '\n';
  assert(shares(1, 1) == 0.75F);

  // A view gives your own memory a shape. A size may be left open, while a short one that is known is unrolled.
  const std::vector<float> cells = {1, 2, 3, 4, 5, 6};
  const auto kernel = kiln::specialise(times, {{kiln::dynamic, 2}, 2});
  assert(kernel(kiln::view(cells, 3, 2), std::vector<float>{10, 1}) == Vector<float>({3}, {12, 34, 56}));
}
