// Folds that are like a product of matrices, tiled in shared memory.
#include <limits>

#include "specialise/jit/planning.hpp"
#include "tests/cuda/costs.hpp"

namespace kiln::test {
namespace {

using Place = Code<Index>;
using Reals = Code<Matrix<float>>;

/// Tiles of 16 by 16 and less, and parts of a few steps.
CudaSchedule small_tiles() {
  CudaSchedule schedule = small_schedule;
  schedule.product_cell = 2;
  schedule.product_depth = 2;
  schedule.product_least = 3;
  schedule.product_steps = 16;
  return schedule;
}

Reals min_plus(const Reals& a, const Reals& b) {
  return generate(shape(a.extent(0), b.extent(1)), [&](Place i, Place j) { return minimum(a[i] + slice(b, all, j)); });
}

Reals all_distances(const Reals& xs, const Reals& ys) {
  return generate(shape(xs.extent(0), ys.extent(0)), [&](Place i, Place j) {
    const auto gap = xs[i] - ys[j];
    return sqrt(sum(gap * gap));
  });
}

/// Images are (image, y, x, channel), and weights (dy, dx, channel, filter). The border counts as zeros.
template <class E>
Code<Array<E, 4>> convolve(const Code<Array<E, 4>>& images, const Code<Array<E, 4>>& weights) {
  const auto element = [&](Place n, Place y, Place x, Place filter) {
    const auto term = [&](Place dy, Place dx, Place c) {
      const auto inside = y + dy < images.extent(1) && x + dx < images.extent(2);
      return select(inside, images(n, y + dy, x + dx, c), E{0}) * weights(dy, dx, c, filter);
    };
    return max(sum(generate(shape(weights.extent(0), weights.extent(1), weights.extent(2)), term)), E{9});
  };
  return generate(shape(images.extent(0), images.extent(1), images.extent(2), weights.extent(3)), element);
}

BOOST_AUTO_TEST_SUITE(products)

BOOST_AUTO_TEST_CASE(with_ragged_edges_parts_and_what_follows) {
  const Trial trial(
      [](Table a, Table b) {
        return generate(shape(a.extent(0), b.extent(1)), [&](Place i, Place j) {
          return (fold(a[i] * slice(b, all, j), 5U, std::plus{}) ^ cast<std::uint32_t>(i * 1000 + j)) + maximum(a[i]);
        });
      },
      small_tiles());
  trial.fixed("product", numbers(180, 9), numbers(9, 190));
  // The first three are not tiled. The last has large tiles, and those with over 32 steps have several parts.
  for (const auto& [rows, steps, columns] : {std::tuple{0, 4, 5},
                                             {2, 7, 9},
                                             {9, 7, 2},
                                             {3, 1, 3},
                                             {8, 8, 8},
                                             {17, 13, 9},
                                             {5, 33, 7},
                                             {9, 301, 17},
                                             {177, 3, 181}}) {
    trial.any_size(numbers(rows, steps), numbers(steps, columns));
  }
}

BOOST_AUTO_TEST_CASE(keep_the_order_of_any_operator) {
  // Each batch has two folds. One operand is transposed, and the other has 8 bytes.
  const auto f = [](Code<Array<std::uint32_t, 3>> a, Code<Array<std::uint64_t, 3>> b) {
    using Line = std::pair<std::uint32_t, std::uint32_t>;
    const auto compose = [](Code<Line> f, Code<Line> g) {
      return make<Line>(get<0>(f) * get<0>(g), get<1>(f) * get<0>(g) + get<1>(g));
    };
    return generate(shape(a.extent(0), a.extent(2), b.extent(1)), [&](Place n, Place i, Place j) {
      const auto lines = generate(a.extent(1), [&](Place k) {
        return make<Line>((a(n, k, i) ^ cast<std::uint32_t>(b(n, j, k))) | 1U, cast<std::uint32_t>(k + i));
      });
      const auto sums = generate(a.extent(1), [&](Place k) { return cast<std::uint64_t>(a(n, k, i)) + b(n, j, k); });
      return make<std::pair<Line, std::uint64_t>>(fold(lines, Line{3, 4}, compose),
                                                  fold(sums, std::uint64_t{0}, ops::max));
    });
  };
  const auto wide = [](auto... extents) { return random_below<std::uint64_t>(std::uint64_t{1} << 60, extents...); };
  const Trial trial(f, {});
  trial.fixed("small_product", numbers(3, 21, 37), wide(3, 11, 21));
}

BOOST_AUTO_TEST_CASE(of_convolutions_and_of_no_steps) {
  const Trial trial(
      [](Code<Array<std::uint32_t, 4>> xs, Code<Array<std::uint32_t, 4>> weights) { return convolve(xs, weights); },
      small_tiles());
  trial.any_size(numbers(2, 5, 7, 3), numbers(2, 3, 3, 11));
  trial.any_size(numbers(2, 5, 7, 3), numbers(2, 0, 3, 11));
  // The weights have a channel more than the images.
  const auto kernel = compile(
      [](Code<Array<std::uint32_t, 4>> xs, Code<Array<std::uint32_t, 4>> weights) { return convolve(xs, weights); },
      cuda_with(small_tiles()));
  BOOST_CHECK_THROW(kernel(numbers(2, 5, 7, 3), numbers(2, 3, 4, 11)), EvaluationError);
}

BOOST_AUTO_TEST_CASE(load_each_operand_once_for_a_tile) {
  const Index side = 64;
  const Index steps = 16;
  const auto a = random_below<float>(1000, side, steps);
  const auto b = random_below<float>(999, steps, side);
  const auto kernel = specialise([](Reals x, Reals y) { return min_plus(x, y); }, sizes_of(a, b), cuda_with({}));
  if (gpu_is_emulated()) simt::take_traffic();
  const Matrix<float> result = kernel(a, b);
  for (Index i = 0; i < side; ++i) {
    for (Index j = 0; j < side; ++j) {
      float least = std::numeric_limits<float>::infinity();
      for (Index k = 0; k < steps; ++k) least = std::min(least, a(i, k) + b(k, j));
      BOOST_REQUIRE(result(i, j) == least);
    }
  }
  if (!gpu_is_emulated()) return;
  const simt::Traffic moved = total_traffic();
  BOOST_TEST(moved.launches == 1U);
  BOOST_TEST(moved.bytes_read == 2 * side * side * steps * sizeof(float) / 32);  // The tiles are 32 by 32.
  BOOST_TEST(moved.bytes_written == side * side * sizeof(float));
}

BOOST_AUTO_TEST_CASE(long_sums_do_not_stall) {
  const Index steps = 30000;
  CudaSchedule one_part;
  one_part.product_steps = steps;
  const Matrix<float> zeros({8, steps}, std::vector<float>(8 * steps, 0.0F));
  const Matrix<float> thirds({8, steps}, std::vector<float>(8 * steps, 0.3F));
  const auto kernel =
      specialise([](Reals x, Reals y) { return all_distances(x, y); }, sizes_of(zeros, thirds), cuda_with(one_part));
  BOOST_TEST(has_shape(kernel, "small_product"));
  BOOST_TEST(kernel(zeros, thirds)(7, 7) == 0.3 * std::sqrt(steps), boost::test_tools::tolerance(2e-5));
}

BOOST_AUTO_TEST_CASE(keep_their_totals_in_registers, *needs_real_nvrtc()) {
  const auto check = [](const auto& f, const passes::Sizes& sizes, int most_bytes = 0) {
    const auto [plan, source, names] = jit::plan_for(*reify(f).ir(), sizes, {.target = Target::cuda});
    BOOST_TEST(plan.kernel_count == 1U);
    BOOST_TEST(plan.shapes.at(0).find("is product") != std::string::npos, plan.shapes.at(0));
    const Compiled compiled = compile_with_nvrtc(source, "sm_90");
    BOOST_TEST_MESSAGE(plan.shapes.at(0) << "\n" << compiled.log.c_str());
    BOOST_TEST(largest_stack_frame(compiled) <= most_bytes, compiled.log);
  };
  check([](Reals a, Reals b) { return min_plus(a, b); }, {{4096, 4096}, {4096, 4096}});
  check([](Reals a, Reals b) { return all_distances(a, b); }, {{dynamic, dynamic}, {dynamic, dynamic}});
  // The indices of a padded window take a word or two more than there are registers for.
  check([](Code<Array<float, 4>> xs, Code<Array<float, 4>> weights) { return convolve(xs, weights); },
        {{32, 56, 56, 64}, {3, 3, 64, 128}}, 8);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
