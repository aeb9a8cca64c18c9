// The few calls that kiln makes of MPI, on bytes of any count.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <span>
#include <vector>

namespace kiln::cluster {

using Bytes = std::span<std::byte>;

/// Bytes for another rank, or room for bytes from it.
struct Message {
  int peer = 0;
  Bytes bytes;
};

struct Place {
  int rank = 0;
  int size = 1;
};

/// Throws an `Error` if MPI does not allow calls from this thread. MPI may grant less than it was asked for, and a user
/// who starts it may have asked for little.
void require_permitted_thread();

/// A private copy of a communicator. MPI's state is undefined after an error of its own, so one ends the job.
class Communicator {
 public:
  explicit Communicator(MPI_Comm parent);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator() { close(); }

  /// Must come before the end of MPI.
  void close();

  [[nodiscard]] int rank() const { return place_.rank; }
  [[nodiscard]] int size() const { return place_.size; }

  /// Collective. This rank's place among those that share its memory.
  [[nodiscard]] Place place_on_node() const;

  template <class T>
  [[nodiscard]] std::vector<T> all_gather(const T& mine) const {
    std::vector<T> all(size());
    MPI_Allgather(&mine, sizeof(T), MPI_BYTE, all.data(), sizeof(T), MPI_BYTE, handle_);
    return all;
  }

  void broadcast(Bytes bytes, int root) const;

  /// Carries all these messages at once. Those between two ranks are matched in their order, and must have one size.
  void exchange(std::span<const Message> sends, std::span<const Message> receives) const;

 private:
  MPI_Comm handle_ = MPI_COMM_NULL;
  Place place_;
};

}  // namespace kiln::cluster
