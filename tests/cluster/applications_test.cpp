// Folds across ranks, k-means and heat. The expected values come from plain loops, and are the same for any count of
// ranks.
#include <kiln/half.hpp>

#include "tests/cluster/fixture.hpp"

namespace kiln::test {
namespace {

using Affine = std::pair<std::uint32_t, std::uint32_t>;

/// Associative, and not commutative.
constexpr auto then = [](Code<Affine> f, Code<Affine> g) {
  const auto [a, b] = f;
  const auto [c, d] = g;
  return std::pair(a * c, b * c + d);
};

Affine plain_then(Affine f, Affine g) { return {f.first * g.first, f.second * g.first + g.second}; }

Affine affine(Index seed) { return {2 * seed + 3, 7 * seed + 1}; }

constexpr Index clusters = 3;
constexpr int steps = 6;

/// For each centre, the sums of its points' coordinates, and then their count.
constexpr auto tally = [](Code<Matrix<double>> points, Code<Matrix<double>> centres) {
  const auto nearest = generate(points.extent(0), [&](Code<Index> i) {
    return argmin(generate(centres.extent(0), [&](Code<Index> k) {
      const auto offset = slice(points, i, all) - slice(centres, k, all);
      return sum(offset * offset);
    }));
  });
  const auto counted = concat(points, fill(shape(points.extent(0), 1), 1.0), 1);
  const auto place = [&](Code<Index> i, Code<Index> j) { return std::tuple(nearest[i], j); };
  return permute(fill(shape(centres.extent(0), counted.extent(1)), 0.0), counted, place, std::plus{});
};

Matrix<double> plain_tally(const Matrix<double>& points, const Matrix<double>& centres) {
  Matrix<double> totals({clusters, 3});
  for (Index i = 0; i < points.extent(0); ++i) {
    const auto distance = [&](Index k) {
      const double x = points(i, 0) - centres(k, 0);
      const double y = points(i, 1) - centres(k, 1);
      return x * x + y * y;
    };
    Index nearest = 0;
    for (Index k = 1; k < clusters; ++k) nearest = distance(k) < distance(nearest) ? k : nearest;
    totals(nearest, 0) += points(i, 0);
    totals(nearest, 1) += points(i, 1);
    totals(nearest, 2) += 1;
  }
  return totals;
}

template <class Tally>
Matrix<double> k_means(Matrix<double> centres, Tally tally_for) {
  for (int step = 0; step < steps; ++step) {
    const Matrix<double> totals = tally_for(centres);
    for (Index k = 0; k < clusters; ++k) {
      for (const Index j : {0, 1}) centres(k, j) = totals(k, j) / totals(k, 2);
    }
  }
  return centres;
}

constexpr auto diffuse = [](Code<Matrix<double>> plate) {
  return stencil<3, 3>(plate, boundary::clamp,
                       [](auto w) { return 0.5 * w(0, 0) + 0.125 * (w(-1, 0) + w(1, 0) + w(0, -1) + w(0, 1)); });
};

Matrix<double> plain_diffuse(const Matrix<double>& plate) {
  const auto [m, n] = plate.shape();
  const auto at = [&](Index i, Index j) {
    return plate(std::clamp<Index>(i, 0, plate.extent(0) - 1), std::clamp<Index>(j, 0, plate.extent(1) - 1));
  };
  Matrix<double> next({m, n});
  for (Index i = 0; i < m; ++i) {
    for (Index j = 0; j < n; ++j) {
      next(i, j) = 0.5 * at(i, j) + 0.125 * (at(i - 1, j) + at(i + 1, j) + at(i, j - 1) + at(i, j + 1));
    }
  }
  return next;
}

/// Whole numbers, so that sums of them are exact in any grouping.
Matrix<double> scattered_numbers(Index rows, Index columns) {
  Matrix<double> result({rows, columns});
  for (Index i = 0; i < result.size(); ++i) result[i] = static_cast<double>(i * i * 7919 % 1009);
  return result;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(applications, Ranks)

BOOST_AUTO_TEST_CASE(values_and_arrays_are_folded_in_rank_order) {
  const Setting target("KILN_TARGET", "cpu");
  for (const Index count : {0, 3, 1000}) {
    Vector<Affine> own({count});
    Vector<Affine> expected({count});
    for (Index i = 0; i < count; ++i) {
      own[i] = affine(i + rank);
      expected[i] = affine(i);
      for (int other = 1; other <= last; ++other) expected[i] = plain_then(expected[i], affine(i + other));
    }
    BOOST_TEST(agrees(cluster.fold_ranks(own, then), expected));
    if (count > 0) BOOST_TEST(agrees(cluster.fold_ranks(own[1], then), expected[1]));
  }
  BOOST_TEST(cluster.fold_ranks(rank, ops::max) == last);
}

BOOST_AUTO_TEST_CASE(a_fold_of_the_whole_takes_init_once_and_skips_empty_shares) {
  const Vector<Affine> whole({5}, {affine(0), affine(1), affine(2), affine(3), affine(4)});
  using Deal = std::array<mpi::Share, 3>;
  with_each_target([&](Target /*target*/) {
    for (const Deal& deal :
         {Deal{{{0, 2}, {2, 2}, {4, 1}}}, Deal{{{0, 0}, {0, 0}, {0, 5}}}, Deal{{{0, 1}, {1, 0}, {1, 4}}}, Deal{}}) {
      const Index rows = deal[2].first + deal[2].rows;
      Affine expected = affine(9);
      for (Index i = 0; i < rows; ++i) expected = plain_then(expected, whole[i]);
      const Vector<Affine> share = rows_of(whole, last == 0 ? mpi::Share{0, rows} : deal.at(rank));
      BOOST_TEST(agrees(cluster.fold(share, affine(9), then), expected));
    }
  });
}

BOOST_AUTO_TEST_CASE(floats_of_two_bytes_travel_and_are_summed) {
  Vector<bfloat16> whole({600});
  std::ranges::fill(whole, bfloat16(1));
  const Vector<bfloat16> share = cluster.scatter(rank == 0 ? whole : Vector<bfloat16>());
  BOOST_TEST(agrees(cluster.all_gather(share), whole));
  BOOST_TEST(agrees(cluster.fold(share, bfloat16(0), std::plus{}), bfloat16(600)));
}

BOOST_AUTO_TEST_CASE(k_means_finds_the_centres_of_a_plain_loop) {
  const Matrix<double> points = scattered_numbers(200, 2);
  const Matrix<double> start = rows_of(points, {0, clusters});
  const Matrix<double> expected = k_means(start, [&](const auto& centres) { return plain_tally(points, centres); });
  for_each(compiled_targets, [&](const Options& options) {
    const auto kernel = compile(tally, options);
    const Matrix<double> share = cluster.scatter(rank == 0 ? points : Matrix<double>());
    const auto tally_all = [&](const auto& centres) { return cluster.fold_ranks(kernel(share, centres), std::plus{}); };
    BOOST_TEST(agrees(k_means(start, tally_all), expected));
  });
}

BOOST_AUTO_TEST_CASE(heat_spreads_as_in_a_plain_loop) {
  for_each(compiled_targets, [&](const Options& options) {
    const auto kernel = compile(diffuse, options);
    for (const Index rows : {2, 17}) {
      Matrix<double> expected = scattered_numbers(rows, 9);
      const Matrix<double> share = cluster.scatter(rank == 0 ? expected : Matrix<double>());
      auto plate = cluster.with_halos(to_device(share, options.target), 1, boundary::clamp);
      for (int step = 0; step < steps; ++step) {
        expected = plain_diffuse(expected);
        plate = kernel(plate);
        cluster.exchange_halos(plate, 1, boundary::clamp);
      }
      BOOST_TEST(agrees(cluster.all_gather(rows_of(to_host(plate), {1, share.extent(0)})), expected));
    }
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace kiln::test
