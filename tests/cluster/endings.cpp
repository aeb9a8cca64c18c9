// Rank 1 ends in the way that the argument names, while the others go on. Each rank prints the error that it catches.
#include <csignal>
#include <cstdlib>
#include <future>
#include <iostream>

#include <kiln/mpi.hpp>

namespace {

/// Whether this rank has done its part.
bool work(std::string_view ending) {
  kiln::mpi::Cluster cluster;
  if (ending == "second-cluster") return cluster.rank() == 1;
  if (cluster.rank() == 1) {
    if (ending == "other-thread") std::async(std::launch::async, [&] { cluster.broadcast(1); }).get();
    if (ending == "throw") throw std::runtime_error("no such file");
    if (ending == "exit") std::exit(0);
    if (ending == "kill") std::raise(SIGKILL);
    if (ending == "finalise") MPI_Finalize();
  } else {
    cluster.broadcast(1);
  }
  return true;
}

}  // namespace

// This stands between kiln and MPI, as an MPI that grants less than it is asked for.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int MPI_Init_thread(int* argc, char*** argv, int /*required*/, int* provided) {
  return PMPI_Init_thread(argc, argv, MPI_THREAD_FUNNELED, provided);
}

int main(int argc, char** argv) try {
  const std::string_view ending = argc > 1 ? argv[1] : "";
  if (ending == "finalise") MPI_Init(&argc, &argv);
  if (!work(ending)) kiln::mpi::Cluster();
} catch (const std::exception& error) {
  std::cout << std::string(error.what()) + '\n' << std::flush;
  int finalised = 0;
  MPI_Finalized(&finalised);
  if (finalised == 0) MPI_Finalize();
}
