#include "specialise/cluster/communicator.hpp"

#include <algorithm>

#include <kiln/error.hpp>

namespace kiln::cluster {
namespace {

/// MPI counts in `int`s, so longer runs travel in pieces. These are long enough to hide a message's fixed cost.
constexpr std::size_t piece_bytes = std::size_t{1} << 24;

template <class F>
void for_each_piece(Bytes bytes, F f) {
  for (std::size_t done = 0; done < bytes.size(); done += piece_bytes) {
    f(bytes.data() + done, static_cast<int>(std::min(piece_bytes, bytes.size() - done)));
  }
}

Place place_in(MPI_Comm communicator) {
  Place place;
  MPI_Comm_rank(communicator, &place.rank);
  MPI_Comm_size(communicator, &place.size);
  return place;
}

}  // namespace

// Any thread may make these two calls, whatever the level.
void require_permitted_thread() {
  int level = MPI_THREAD_SINGLE;
  int is_main = 0;
  MPI_Query_thread(&level);
  MPI_Is_thread_main(&is_main);
  if (level >= MPI_THREAD_SERIALIZED || is_main != 0) return;
  throw Error(
      "this MPI grants less than MPI_THREAD_SERIALIZED, so only the thread that started it may use a Cluster; use that "
      "thread, or ask MPI_Init_thread for the higher level");
}

Communicator::Communicator(MPI_Comm parent) {
  require_permitted_thread();
  // This call alone is under the parent's handler, which may let it return.
  if (const int status = MPI_Comm_dup(parent, &handle_); status != MPI_SUCCESS) MPI_Abort(parent, status);
  MPI_Comm_set_errhandler(handle_, MPI_ERRORS_ARE_FATAL);
  place_ = place_in(handle_);
}

void Communicator::close() {
  if (handle_ != MPI_COMM_NULL) MPI_Comm_free(&handle_);
}

Place Communicator::place_on_node() const {
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(handle_, MPI_COMM_TYPE_SHARED, rank(), MPI_INFO_NULL, &node);
  const Place place = place_in(node);
  MPI_Comm_free(&node);
  return place;
}

void Communicator::broadcast(Bytes bytes, int root) const {
  for_each_piece(bytes, [&](std::byte* data, int count) { MPI_Bcast(data, count, MPI_BYTE, root, handle_); });
}

// One tag will do, since messages between two ranks do not overtake each other.
void Communicator::exchange(std::span<const Message> sends, std::span<const Message> receives) const {
  std::vector<MPI_Request> requests;
  const auto start = [&](std::span<const Message> messages, auto post) {
    for (const Message& message : messages) {
      for_each_piece(message.bytes, [&](std::byte* data, int count) {
        post(data, count, MPI_BYTE, message.peer, 0, handle_, &requests.emplace_back());
      });
    }
  };
  start(receives, MPI_Irecv);
  start(sends, MPI_Isend);
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

}  // namespace kiln::cluster
