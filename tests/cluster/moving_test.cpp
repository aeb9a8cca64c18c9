// Scatter, gather, broadcast, halos and the sharing of GPUs.
#include <algorithm>
#include <numeric>

#include <kiln/scheduler.hpp>

#include "specialise/runtime/storage.hpp"
#include "tests/cluster/fixture.hpp"
#include "tests/simt/emulator.hpp"

namespace kiln::test {
namespace {

struct Body {
  BOOST_HANA_DEFINE_STRUCT(Body, (bool, fixed), (std::array<double, 3>, position), (std::tuple<char, int>, label));
};

Matrix<int> numbered(Index rows, Index columns) {
  Matrix<int> result({rows, columns});
  std::iota(result.begin(), result.end(), 1);
  return result;
}

/// The whole array with `width` rows beyond each end, as a stencil sees them.
template <class Boundary>
Matrix<int> extended(const Matrix<int>& whole, Index width, const Boundary& edge) {
  const Index rows = whole.extent(0);
  const auto shifted = [&](Index offset) {
    const auto look = [&](auto window) { return window(offset, 0); };
    return evaluate([&](Code<Matrix<int>> xs) { return stencil<11, 1>(xs, edge, look); }, whole);
  };
  Matrix<int> result({rows + 2 * width, whole.extent(1)});
  for (Index row = -width; row < rows + width; ++row) {
    const Index nearest = std::clamp<Index>(row, 0, rows - 1);
    std::copy_n(&shifted(row - nearest)(nearest, 0), whole.extent(1), &result(row + width, 0));
  }
  return result;
}

template <class Boundary>
void check_halos(Ranks& ranks, const Boundary& edge) {
  for (const Index rows : {1, 2, 4, 10}) {
    for (const Index width : {0, 1, 5}) {
      BOOST_TEST_INFO_SCOPE(rows << " rows, halos of " << width);
      const Matrix<int> whole = numbered(rows, 2);
      const mpi::Share share = ranks.cluster.share_of(rows);
      const Matrix<int> expected = Ranks::rows_of(extended(whole, width, edge), {share.first, share.rows + 2 * width});
      BOOST_TEST(agrees(ranks.cluster.with_halos(ranks.mine(whole), width, edge), expected));

      Matrix<int> stale = expected;
      std::fill_n(stale.begin(), 2 * width, 0);
      std::fill_n(stale.end() - 2 * width, 2 * width, 0);
      const auto on_device = to_device(stale, Target::cuda);
      ranks.cluster.exchange_halos(stale, width, edge);
      ranks.cluster.exchange_halos(on_device, width, edge);
      BOOST_TEST(agrees(stale, expected));
      BOOST_TEST(agrees(to_host(on_device), expected));
    }
  }
}

void check_round_trip(Ranks& ranks, Index rows, Index columns) {
  const auto stamp = [](Index position) { return static_cast<std::uint32_t>(position * 2654435761U); };
  const auto is_stamped = [&](const Matrix<std::uint32_t>& xs, mpi::Share share) {
    Index position = share.first * columns;
    return xs.shape() == std::array{share.rows, columns} &&
           std::all_of(xs.begin(), xs.end(), [&](std::uint32_t x) { return x == stamp(position++); });
  };
  // The last rank takes all rows but one, and so needs the longest message.
  const Index first = ranks.last > 0 && ranks.rank > 0 ? 1 : 0;
  const mpi::Share share = {first, ranks.rank == ranks.last ? rows - first : 1 - first};
  Matrix<std::uint32_t> xs({ranks.rank == 0 ? rows : 0, columns});
  for (Index i = 0, count = xs.size(); i < count; ++i) xs[i] = stamp(i);
  xs = ranks.cluster.scatter(xs, 0, share.rows);
  BOOST_TEST(is_stamped(xs, share));
  xs = ranks.cluster.all_gather(xs);
  BOOST_TEST(is_stamped(xs, {0, rows}));
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(moving, Ranks)

BOOST_AUTO_TEST_CASE(shares_differ_by_one_row_at_most_and_the_longer_come_first) {
  const std::array<mpi::Share, 3> of_three = {{{0, 3}, {3, 3}, {6, 2}}};
  BOOST_TEST((cluster.share_of(8) == (last == 0 ? mpi::Share{0, 8} : of_three.at(rank))));
}

BOOST_AUTO_TEST_CASE(scatter_and_gather_undo_each_other_for_any_count_of_rows_and_any_root) {
  for (const Index rows : {0, 1, 2, 3, 8}) {
    for (const Index columns : {0, 5}) {
      for (const int root : {0, last}) {
        const Matrix<int> whole = numbered(rows, columns);
        const Matrix<int> share = cluster.scatter(rank == root ? whole : Matrix<int>(), root);
        BOOST_TEST(agrees(share, mine(whole)));
        BOOST_TEST(agrees(cluster.gather(share, root), rank == root ? whole : numbered(0, columns)));
        BOOST_TEST(agrees(cluster.all_gather(share), whole));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_rank_without_rows_need_not_know_the_other_extents) {
  const Matrix<int> whole = numbered(4, 3);
  const Matrix<int> share = rank == last ? whole : Matrix<int>();
  BOOST_TEST(agrees(cluster.all_gather(share), whole));
  BOOST_TEST(cluster.with_halos(share, 1, boundary::wrap)(0, 2) == 12);
  BOOST_TEST(agrees(cluster.with_halos(numbered(0, 3), 1, boundary::clamp), Matrix<int>({2, 3})));
}

BOOST_AUTO_TEST_CASE(any_element_type_and_any_range_travels) {
  Vector<Body> bodies({5});
  for (int i = 0; i < 5; ++i) bodies[i] = {i % 2 == 0, {i + 0.5, -1.0, 2.0}, {'a', i}};
  BOOST_TEST(agrees(cluster.scatter(rank == 0 ? bodies : Vector<Body>()), mine(bodies)));
  BOOST_TEST(agrees(cluster.broadcast(bodies[rank], last), bodies[last]));
  BOOST_TEST(agrees(cluster.broadcast(rank == last ? bodies : Vector<Body>(), last), bodies));

  const Vector<bool> flags = cluster.all_gather(std::vector<bool>{rank == last});
  BOOST_TEST(std::ranges::find(flags, true) - flags.begin() == last);
}

BOOST_AUTO_TEST_CASE(device_arrays_give_device_arrays) {
  const Matrix<int> whole = numbered(7, 2);
  for_each(compiled_targets, [&](const Options& options) {
    const DeviceMatrix<int> share = cluster.scatter(to_device(rank == 0 ? whole : Matrix<int>(), options.target));
    BOOST_TEST(agrees(to_host(share), mine(whole)));
    BOOST_TEST(agrees(to_host(cluster.all_gather(share)), whole));
    BOOST_TEST(to_host(cluster.broadcast(to_device(rank + 5, options.target), last)) == last + 5);
  });
}

BOOST_AUTO_TEST_CASE(a_share_travels_in_several_pieces) { check_round_trip(*this, 42, 1 << 17); }

BOOST_AUTO_TEST_CASE(a_share_has_more_bytes_than_an_int_counts, *needs_large_run()) {
  check_round_trip(*this, 514, 1 << 20);
}

BOOST_AUTO_TEST_CASE(halos_hold_what_a_stencil_reads_even_where_shares_are_thin_or_empty) {
  for (const boundary::Rule rule : {boundary::clamp, boundary::mirror, boundary::wrap}) check_halos(*this, rule);
  check_halos(*this, boundary::constant(-7));
}

BOOST_AUTO_TEST_CASE(ranks_on_one_node_share_out_its_gpus,
                     *boost::unit_test::precondition([](auto /*test*/) { return gpu_is_emulated(); })) {
  const auto ordinal_of = [](const auto& xs) {
    return detail::Marshal::operand(xs).storage->device().properties().ordinal;
  };
  using Deal = std::vector<std::vector<int>>;
  for (const auto& [count, of_three] : {std::pair{2, Deal{{0}, {1}, {0}}}, {4, Deal{{0, 3}, {1}, {2}}}}) {
    simt::install({.gpus = std::vector<simt::Gpu>(count)});
    std::vector<int> all(count);
    std::iota(all.begin(), all.end(), 0);
    const std::vector<int> expected = last == 0 ? all : of_three.at(rank);
    BOOST_TEST(cluster.gpus() == expected);
    BOOST_TEST(devices().size() == expected.size() + 1);
    BOOST_TEST(devices().front().ordinal == expected[0]);
    BOOST_TEST(ordinal_of(to_device(all, Target::cuda)) == expected[0]);
    BOOST_TEST(ordinal_of(to_device(all, Stream(Target::cuda))) == expected[0]);
    const auto twice = compile([](Code<Vector<int>> xs) { return xs + xs; }, {.target = Target::cuda});
    BOOST_TEST(ordinal_of(twice(to_device(all, Target::cpu))) == expected[0]);
  }
  simt::install();
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace kiln::test
