#include <kiln/mpi.hpp>

int main() { return kiln::mpi::Cluster(MPI_COMM_WORLD).rank(); }
