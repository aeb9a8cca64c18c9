// A program for each shape of kernel in docs/cuda.md. The CPU target has its own code for the same patterns.
#include <functional>
#include <tuple>

#include "specialise/doctor/shape.hpp"

namespace kiln::doctor {
namespace {

using Floats = Code<Vector<float>>;

Grid rescale(Grid xs) { return 3.0F * xs + 1.0F; }

Grid laplacian(Grid xs) {
  return stencil<3, 3>(xs, boundary::clamp,
                       [](auto w) { return w(-1, 0) + w(1, 0) + w(0, -1) + w(0, 1) - 4.0F * w(0, 0); });
}

Grid turn(Grid xs) { return transpose(xs); }

/// The loop has another length for each element.
Grid count_halvings(Grid xs) {
  return generate(xs.shape(), [&](Code<Index> i, Code<Index> j) {
    const auto x = xs(i, j) + cast<float>((i + j) % 32);
    return get<1>(while_loop(
        std::tuple{x, 0.0F}, [](Code<float> rest, Code<float> /*steps*/) { return rest >= 1.0F; },
        [](Code<float> rest, Code<float> steps) { return std::tuple{rest * 0.5F, steps + 1.0F}; }));
  });
}

Floats row_sums(Grid xs) { return sum(xs, 1); }

Grid lower_rows(Grid xs) { return xs - replicate(maximum(xs, 1), all, xs.extent(1)); }

Floats column_sums(Grid xs) { return sum(xs, 0); }

/// Every element meets the same few others.
Floats total_distances(Grid xs) {
  const Floats all_of_them = flatten(xs);
  return map(all_of_them,
             [&](Code<float> x) { return sum(generate(128, [&](Code<Index> k) { return abs(all_of_them[k] - x); })); });
}

/// A product of matrices, with a minimum and a sum in place of a sum and a product.
Grid min_plus(Grid xs) {
  return generate(xs.shape(), [&](Code<Index> i, Code<Index> j) {
    return minimum(generate(32, [&](Code<Index> k) { return xs(i, k) + xs(k, j); }));
  });
}

Floats running_sums(Grid xs) { return inclusive_scan(flatten(xs), std::plus{}); }

Grid running_column_sums(Grid xs) { return inclusive_scan(xs, 0, std::plus{}); }

Floats keep_small(Grid xs) {
  return filter(flatten(xs), [](Code<float> x) { return x < 8.0F; });
}

/// Each pair of rows is cut into two segments of unequal lengths.
Floats segment_sums(Grid xs) {
  const auto lengths = generate(xs.extent(0), [&](Code<Index> i) { return xs.extent(1) + i % 2 * 14 - 7; });
  return fold_segments(flatten(xs), lengths, 0.0F, std::plus{});
}

Floats scatter_into(const Code<Index>& bins, const Grid& xs) {
  const Floats values = flatten(xs);
  const auto bin_of = [&](Code<Index> i) { return (cast<Index>(values[i]) * 7 + i) % bins; };
  return permute(fill(bins, 0.0F), values, bin_of, std::plus{});
}

Floats few_bins(Grid xs) { return scatter_into(256, xs); }

Floats many_bins(Grid xs) { return scatter_into(xs.size() * 3 / 4, xs); }

/// Positions are mixed into the keys, so that they differ in every byte.
Floats sorted(Grid xs) {
  const Floats values = flatten(xs);
  return sort(
      generate(values.size(), [&](Code<Index> i) { return values[i] + cast<float>(i * 7919 % 65536) / 65536; }));
}

Grid sorted_rows(Grid xs) {
  return vmap(xs, [](Floats row) { return sort(row); });
}

}  // namespace

std::vector<Shape> kernel_shapes() {
  return {make_shape("map/flat", reify(rescale)),
          make_shape("map/stencil", reify(laplacian), {.small = {67, 300}}),
          make_shape("map/narrow_stencil", reify(laplacian), {.timed_columns = 4095}),
          make_shape("map/transposed", reify(turn)),
          make_shape("map/patches", reify(count_halvings)),
          make_shape("fold/rows", reify(row_sums), {.small = {3, 20011}, .timed_columns = 65536}),
          make_shape("fold/resident", reify(lower_rows)),
          make_shape("fold/columns", reify(column_sums), {.small = {301, 67}}),
          make_shape("fold/tiled", reify(total_distances), {.small = {13, 79}}),
          make_shape("fold/product", reify(min_plus), {.small = {67, 70}}),
          make_shape("scan/rows", reify(running_sums)),
          make_shape("scan/columns", reify(running_column_sums), {.small = {301, 67}}),
          make_shape("filter/tiles", reify(keep_small)),
          make_shape("segments/balanced", reify(segment_sums), {.small = {602, 33}, .timed_columns = 32}),
          make_shape("permute/bins", reify(few_bins)),
          make_shape("permute/direct", reify(many_bins)),
          make_shape("sort/pass", reify(sorted)),
          make_shape("sort/network", reify(sorted_rows), {.timed_columns = 256})};
}

}  // namespace kiln::doctor
