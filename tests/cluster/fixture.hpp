// What the cases on several ranks have in common. Every rank runs every case.
#pragma once

#include <kiln/mpi.hpp>

#include "tests/runtime/fixtures.hpp"

namespace kiln::test {

struct Ranks {
  /// These rows of a whole array.
  template <class E, int N>
  static Array<E, N> rows_of(const Array<E, N>& whole, mpi::Share share) {
    auto shape = whole.shape();
    const Index width = shape[0] == 0 ? 0 : whole.size() / shape[0];
    shape[0] = share.rows;
    return Array<E, N>(shape, std::span(whole.data() + share.first * width, share.rows * width));
  }

  template <class E, int N>
  [[nodiscard]] Array<E, N> mine(const Array<E, N>& whole) const {
    return rows_of(whole, cluster.share_of(whole.extent(0)));
  }

  mpi::Cluster cluster;
  const int rank = cluster.rank();
  const int last = cluster.size() - 1;
};

}  // namespace kiln::test
