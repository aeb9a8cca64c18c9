// Layers of neural networks.
#pragma once

#include "common.hpp"

namespace npbench {

using Biases = Code<Vector<float>>;
using Weights = Code<Matrix<float>>;
using Tensor = Code<Array<float, 4>>;

/// Along the last axis. This is what `np::softmax` does.
inline constexpr auto normalised = [](auto x) {
  auto e = exp(x - np::max(x, -1, np::keepdims));
  return e / np::sum(e, -1, np::keepdims);
};

inline constexpr auto softmax = [](Tensor x) { return normalised(x); };

/// A perceptron of three layers, on a batch of rows.
inline constexpr auto mlp = [](Weights x, Weights w1, Biases b1, Weights w2, Biases b2, Weights w3, Biases b3) {
  x = np::maximum(np::matmul(x, w1) + b1, 0);
  x = np::maximum(np::matmul(x, w2) + b2, 0);
  return normalised(np::matmul(x, w3) + b3);
};

/// The axes of `images` are batch, row, column and channel; those of `weights` are row, column, channel in and out.
inline constexpr auto conv2d = [](Tensor images, Tensor weights, Biases bias) {
  auto k = weights.extent(0), rows = images.extent(1) - k + 1, columns = images.extent(2) - k + 1;
  auto out = np::zeros<float>({images.extent(0), rows, columns, bias.size()});
  for_in(rows, out, [&](auto i) {
    for_in(columns, out, [&](auto j) {
      out.at(all, i, j) =
          np::sum(images(all, range(i, i + k), range(j, j + k), all, newaxis) * weights, np::axes(1, 2, 3));
    });
  });
  return out + bias;
};

}  // namespace npbench
