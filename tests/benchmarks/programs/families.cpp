// The families' programs, written as NumPy's user would. family_peers.py has the same ones for NumPy, JAX and torch.
#include <kiln/numpy.hpp>

#include "tests/benchmarks/programs/programs.hpp"

namespace kiln::bench {
namespace {

using namespace kiln::slices;

using Floats = Code<Vector<float>>;
using Integers = Code<Vector<int>>;
using Rows = Code<Matrix<float>>;
using Batch = Code<Array<float, 3>>;
using Images = Code<Array<float, 4>>;

template <class E>
void add_along_for(Programs& programs, int axis, int k) {
  using Table = Code<Matrix<E>>;
  programs.add("sum", [=](Table xs) { return np::sum(xs, axis); });
  programs.add("max", [=](Table xs) { return np::max(xs, axis); });
  programs.add("argmax", [=](Table xs) { return np::argmax(xs, axis); });
  programs.add("cumsum", [=](Table xs) { return np::cumsum(xs, axis); });
  programs.add("transpose", [](Table xs) { return np::transpose(xs); });
  programs.add("sort", [=](Table xs) { return np::sort(xs, axis); });
  programs.add("top_k", [=](Table xs) { return np::top_k(axis == 0 ? np::transpose(xs) : xs, k).first; });
  if constexpr (std::is_floating_point_v<E>) programs.add("softmax", [=](Table xs) { return np::softmax(xs, axis); });
}

/// One step of gradient descent on the squared error of a network with one hidden layer. It gives the new weights.
constexpr auto training_step = [](Rows x, Rows y, Rows w1, Floats b1, Rows w2, Floats b2) {
  const auto hidden = np::maximum(np::matmul(x, w1) + b1, 0);
  const auto error = (np::matmul(hidden, w2) + b2 - y) / cast<float>(x.extent(0));
  const auto back = np::where(hidden > 0, np::matmul(error, np::transpose(w2)), 0);
  return std::tuple{w1 - 0.5F * np::matmul(np::transpose(x), back), b1 - 0.5F * np::sum(back, 0),
                    w2 - 0.5F * np::matmul(np::transpose(hidden), error), b2 - 0.5F * np::sum(error, 0)};
};

/// `np::searchsorted`, by hand.
constexpr auto bisect = [](Integers table, Integers keys) {
  return map(keys, [&](auto key) {
    const auto is_open = [](auto low, auto high) { return low < high; };
    const auto halve = [&](auto low, auto high) {
      const auto middle = (low + high) / 2;
      const auto is_below = table[middle] < key;
      return std::pair{select(is_below, middle + 1, low), select(is_below, high, middle)};
    };
    const auto [low, high] = while_loop(std::pair{Code<Index>(0), table.size()}, is_open, halve);
    return low;
  });
};

}  // namespace

void add_along(Programs& programs, Plain plain) {
  add_along_for<std::int8_t>(programs, plain.axis, plain.k);
  add_along_for<float>(programs, plain.axis, plain.k);
  add_along_for<double>(programs, plain.axis, plain.k);
  programs.add("top_by_sort", [k = plain.k](Floats xs) { return np::sort(xs)(range(-k, end)); });
}

void add_products(Programs& programs, Plain plain) {
  programs.add("min_plus", [](Rows a, Rows b) { return np::min(a(all, all, newaxis) + b, 1); });
  programs.add("distances", [](Rows a, Rows b) { return sqrt(np::sum(np::square(a(all, newaxis) - b), -1)); });
  // The axes of `images` are batch, row, column and channel; those of `weights` are row, column, channel in and out.
  programs.add("convolution", [k = plain.k](Images images, Images weights) {
    const auto rows = images.extent(1) - k + 1, columns = images.extent(2) - k + 1;
    auto out = np::zeros<float>({images.extent(0), rows, columns, weights.extent(3)});
    for (int i = 0; i < k; ++i) {
      for (int j = 0; j < k; ++j)
        out += np::matmul(images(all, range(i, i + rows), range(j, j + columns)), weights(i, j));
    }
    return out;
  });
  programs.add("convolution_by_element", [k = plain.k](Images images, Images weights) {
    const auto rows = images.extent(1) - k + 1, columns = images.extent(2) - k + 1;
    const std::tuple shape = {images.extent(0), rows, columns, weights.extent(3)};
    return generate(shape, [&](auto n, auto i, auto j, auto out) {
      return np::sum(images(n, range(i, i + k), range(j, j + k)) * weights(all, all, all, out));
    });
  });

  programs.add("matmul", [](Rows a, Rows b) { return np::matmul(a, b); });
  programs.add("matmul", [](Code<Matrix<double>> a, Code<Matrix<double>> b) { return np::matmul(a, b); });
  programs.add("matmul", [](Batch a, Batch b) { return np::matmul(a, b); });
  programs.add("matmul", [](Rows a, Floats x) { return np::matmul(a, x); });
  programs.add("matmul", [](Floats x, Rows a) { return np::matmul(x, a); });
  programs.add("left_transposed", [](Rows a, Rows b) { return np::matmul(np::transpose(a), b); });
  programs.add("right_transposed", [](Rows a, Rows b) { return np::matmul(a, np::transpose(b)); });
  programs.add("einsum", [](Batch a, Batch b) { return np::einsum<"bid,bjd->bij">(a, b); });
  programs.add("layer", [](Rows x, Rows w, Floats bias) { return np::maximum(np::matmul(x, w) + bias, 0); });

  programs.add("attention", [](Batch q, Batch k, Batch v) {
    const auto scores = np::einsum<"bid,bjd->bij">(q, k) / sqrt(cast<float>(q.extent(2)));
    return np::einsum<"bij,bjd->bid">(np::softmax(scores), v);
  });
  programs.add("training_step", training_step);
}

void add_indexing(Programs& programs) {
  programs.add("gather", [](Floats table, Integers positions) { return table[positions]; });
  programs.add("scatter", [](Floats table, Integers positions, Floats values) {
    table.at(positions) += values;
    return table;
  });
  programs.add("searchsorted", [](Integers table, Integers keys) { return np::searchsorted(table, keys); });
  programs.add("bisect", bisect);
  programs.add("gather_in_loop", [](Integers links, Integers positions, Code<Index> steps) {
    for_in(steps, positions, [&](auto) { positions = links[positions]; });
    return positions;
  });
  programs.add("scatter_in_loop", [](Floats table, Code<Matrix<int>> positions, Rows values) {
    for_in(positions.extent(0), table, [&](auto t) { table.at(positions(t)) += values(t); });
    return table;
  });
}

void add_loops(Programs& programs) {
  programs.add("growth", [](Floats x, Code<Index> steps) {
    for_in(steps, x, [&](auto) { x += 0.001F * x * (1 - x); });
    return x;
  });
  programs.add("diffusion", [](Floats x, Code<Index> steps) {
    for_in(steps, x,
           [&](auto) { x.at(range(1, -1)) = 0.5F * x(range(1, -1)) + 0.25F * (x(range(-2)) + x(range(2, end))); });
    return x;
  });
  programs.add("jacobi", [](Rows x, Code<Index> steps) {
    const auto low = range(0, -2), mid = range(1, -1);
    const auto high = range(2, end);
    for_in(steps, x, [&](auto) { x.at(mid, mid) = 0.25F * (x(low, mid) + x(high, mid) + x(mid, low) + x(mid, high)); });
    return x;
  });
  programs.add("power_iteration", [](Floats x, Floats weights, Code<Index> steps) {
    for_in(steps, x, [&](auto) {
      x = weights * x + np::roll(x, 1);
      x /= np::norm(x);
    });
    return x;
  });
  programs.add("until_small", [](Floats start) {
    return while_loop(start, [](auto x) { return np::max(x) > 4e-5F; }, [](auto x) { return 0.99F * x; });
  });
  programs.add("recurrence", [](Floats weights, Floats signal) {
    const auto step = [&](auto state, auto input) {
      const auto next = 0.9F * state + input * weights;
      return std::pair{next, np::sum(next)};
    };
    return scan_loop(signal, np::zeros_like(weights), step).second;
  });
}

}  // namespace kiln::bench
