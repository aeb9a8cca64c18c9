// Lesson 3: matrices, folds along an axis, and arrays inside an element.
#include <cassert>
#include <iostream>
#include <vector>

#include <kiln/kiln.hpp>

using kiln::all, kiln::Code, kiln::Index, kiln::Matrix, kiln::Vector;

// Folding axis 1 leaves a number for each row. Nothing is broadcast unasked: `replicate` says which axis is new. Like
// `slice`, `transpose` and `reshape`, it only changes how elements are found, and copies none.
Code<Matrix<float>> row_shares(Code<Matrix<float>> m) { return m / replicate(sum(m, 1), all, m.extent(1)); }

// `generate` makes an array from a function of its indices, and that function may fold arrays of its own.
Code<Vector<float>> times(Code<Matrix<float>> m, Code<Vector<float>> x) {
  return kiln::generate(m.extent(0), [&](Code<Index> i) { return sum(slice(m, i, all) * x); });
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
