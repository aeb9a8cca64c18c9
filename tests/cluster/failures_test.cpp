// A failure on one rank is an error on all. A hang here would end with mpirun's timeout.
#include <fmt/format.h>

#include "tests/cluster/fixture.hpp"

namespace kiln::test {
namespace {

using mpi::ClusterError;

struct Failing : Ranks {
  /// After each case the ranks must be in step.
  void teardown() { BOOST_TEST(cluster.fold_ranks(1, std::plus{}) == cluster.size()); }

  void fail_on(int culprit) const {
    if (rank == culprit) throw std::out_of_range("no such file");
  }

  [[nodiscard]] std::string by_last(std::string_view what) const { return fmt::format("rank {} {}", last, what); }

  const std::vector<int> two = {1, 2};
};

boost::unit_test::precondition needs_several_ranks() {
  return boost::unit_test::precondition([](boost::unit_test::test_unit_id /*test*/) {
    boost::test_tools::assertion_result result(mpi::Cluster().size() > 1);
    result.message() << "it needs several ranks";
    return result;
  });
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(failures, Failing)

BOOST_AUTO_TEST_CASE(an_exception_reaches_ranks_that_wait_in_any_operation) {
  std::vector<int> padded(4);
  const std::vector<std::function<void()>> operations = {
      [] {},
      [&] { cluster.scatter(two); },
      [&] { cluster.gather(two); },
      [&] { cluster.broadcast(1); },
      [&] { cluster.exchange_halos(padded, 1, boundary::wrap); },
      [&] { cluster.fold_ranks(1, std::plus{}); },
      [&] { cluster.together([&] { cluster.all_gather(two); }); },
  };
  for (const auto& operation : operations) {
    for (const int culprit : {0, last}) {
      const auto body = [&] {
        fail_on(culprit);
        operation();
      };
      const auto is_right = [&](const ClusterError& error) {
        return error.rank() == culprit && error.what() == fmt::format("rank {} failed: no such file", culprit);
      };
      BOOST_CHECK_EXCEPTION(cluster.together(body), ClusterError, is_right);
    }
  }
}

BOOST_AUTO_TEST_CASE(the_failing_rank_keeps_its_own_exception) {
  const auto nests_own = [&](const ClusterError& error) {
    try {
      std::rethrow_if_nested(error);
      return rank != last;
    } catch (const std::out_of_range&) {
      return rank == last;
    }
  };
  const auto nested_scopes = [&] { cluster.together([&] { fail_on(last); }); };
  BOOST_CHECK_EXCEPTION(cluster.together(nested_scopes), ClusterError, nests_own);
}

BOOST_AUTO_TEST_CASE(a_rank_that_swallows_the_error_cannot_go_on_alone) {
  const auto body = [&] {
    fail_on(last);
    BOOST_CHECK_THROW(cluster.gather(two), ClusterError);
    BOOST_CHECK_THROW(cluster.gather(two), ClusterError);
  };
  BOOST_CHECK_EXCEPTION(cluster.together(body), ClusterError, says({by_last("failed")}));
}

BOOST_AUTO_TEST_CASE(a_fault_in_a_call_that_did_not_wait_reaches_all) {
  const auto kernel = compile([](Code<Vector<int>> xs, Code<int> d) { return xs / d; }, {.target = Target::cuda});
  const auto quotients = kernel(to_device(two, Target::cuda), rank == last ? 0 : 1);
  BOOST_CHECK_EXCEPTION(cluster.gather(quotients), ClusterError, says({"by zero"}));
}

BOOST_AUTO_TEST_CASE(a_rank_that_is_out_of_memory_stops_all) {
  BOOST_CHECK_EXCEPTION(cluster.with_halos(two, Index{1} << 45, boundary::wrap), ClusterError, says({"out of memory"}));
}

BOOST_AUTO_TEST_CASE(bad_arguments_are_refused_on_all) {
  BOOST_CHECK_EXCEPTION(cluster.gather(two, 3), ClusterError, says({"the root is 3"}));
  BOOST_CHECK_EXCEPTION(cluster.scatter(two, 0, 5), ShapeError, says({"but the root has 2"}));
  BOOST_CHECK_EXCEPTION(cluster.scatter(two, 0, rank == last ? -1 : 1), ShapeError, says({by_last("must ask")}));
  BOOST_CHECK_THROW(cluster.with_halos(two, -1, boundary::wrap), ShapeError);
  std::vector<int> padded(rank == last ? 3 : 4);
  BOOST_CHECK_EXCEPTION(cluster.exchange_halos(padded, 2, boundary::wrap), ShapeError, says({"no room"}));
  BOOST_CHECK_EXCEPTION(mpi::Cluster(), Error, says({"has a Cluster already"}));
}

BOOST_AUTO_TEST_CASE(a_fault_in_the_operator_reaches_all, *needs_several_ranks()) {
  BOOST_CHECK_EXCEPTION(cluster.fold_ranks(rank == 1 ? 0 : 1, std::divides{}), ClusterError, says({"by zero"}));
}

BOOST_AUTO_TEST_CASE(ranks_that_disagree_are_told_how, *needs_several_ranks()) {
  const bool odd = rank == last;
  BOOST_CHECK_EXCEPTION(odd ? cluster.gather(two) : cluster.scatter(two), ClusterError,
                        says({by_last("called gather while rank 0 called scatter")}));
  BOOST_CHECK_EXCEPTION(cluster.gather(two, odd ? 1 : 0), ClusterError, says({"another root"}));
  BOOST_CHECK_EXCEPTION(odd ? cluster.broadcast(1.0F) : cluster.broadcast(1), ClusterError, says({"element type"}));
  const Matrix<int> ragged({2, odd ? 4 : 3});
  BOOST_CHECK_EXCEPTION(cluster.gather(ragged), ShapeError, says({"[2, 4], but rank 0 has [2, 3]"}));
  BOOST_CHECK_EXCEPTION(cluster.fold_ranks(ragged, std::plus{}), ShapeError, says({"[2, 4], but rank 0 has [2, 3]"}));
  const auto returns_early = [&] {
    if (!odd) cluster.gather(two);
  };
  BOOST_CHECK_EXCEPTION(cluster.together(returns_early), ClusterError, says({by_last("left Cluster::together")}));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_CASE(a_cluster_spans_the_callers_communicator) {
  const int rank = mpi::Cluster().rank();
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
  {
    mpi::Cluster cluster(half);
    const Vector<int> members = cluster.all_gather(std::vector{rank});
    BOOST_TEST(agrees(members, cluster.size() == 2 ? Vector<int>({2}, {2, 0}) : Vector<int>({1}, {rank})));
  }
  MPI_Comm_free(&half);
  BOOST_CHECK_EXCEPTION(mpi::Cluster{half}, Error, says({"MPI_COMM_NULL"}));
}

}  // namespace kiln::test
