// The arrays at the two ends of an operation. MPI sees only the host's memory, so those on a device pass through it.
#pragma once

#include <span>
#include <vector>

#include <kiln/mpi.hpp>

#include "specialise/cluster/group.hpp"

namespace kiln::cluster {

using mpi::Share;
using Shape = std::array<Index, max_rank>;

Intent intent_for(Step step, const Operand& array, std::array<Index, 2> settings = {}, Index own = 0);

/// The array's type with other extents, and no elements.
Operand reshaped(const Operand& array, const Shape& extents);

/// Some of the array's rows, in place.
Operand rows_of(const Operand& array, Share share);

/// The memory of an array on the host.
Bytes bytes_of(const Operand& array);

/// Copies an array from wherever it is. Waits for one on a device, and throws its fault.
void read(const Operand& from, std::byte* to);

/// Copies over an array, wherever it is.
void write(Bytes from, const Operand& to);

/// One of `size` shares that differ by one row at most, the longer ones first.
Share even_share(Index rows, int rank, int size);

/// Consecutive shares of these lengths.
std::vector<Share> shares_from(std::span<const Index> lengths);

/// The whole of which each rank has some rows.
struct Whole {
  Operand array;  ///< Without elements.
  std::vector<Share> shares;
};

/// Leaves out `margin` rows at each end of each rank's array. Throws a `ShapeError` unless those that have rows agree
/// in their other extents.
Whole join(std::span<const Intent> all, const Operand& mine, Index margin = 0);

/// An array in the host's memory: a borrowed one, a copy of a device's, or a new one.
class HostArray {
 public:
  HostArray() = default;

  static HostArray reading(const Operand& array);
  static HostArray uninitialised(const Operand& like);
  static HostArray copying(const Operand& array);

  [[nodiscard]] const Operand& array() const { return array_; }
  [[nodiscard]] Bytes bytes() const { return bytes_of(array_); }
  [[nodiscard]] Bytes rows(Share share) const { return bytes_of(rows_of(array_, share)); }

  /// Makes a new array the operation's result. On a device, that is the one which holds `source`.
  void deliver(const Operand& result, const Operand& source) &&;

 private:
  Operand array_;
  detail::HostMemory memory_;
};

}  // namespace kiln::cluster
