// The lifetimes of MPI and of a cluster.
#include <fmt/format.h>

#include <atomic>

#include "specialise/cluster/arrays.hpp"
#include "specialise/runtime/devices.hpp"

namespace kiln::mpi {
namespace {

bool ask(int (*question)(int*)) {
  int answer = 0;
  question(&answer);
  return answer != 0;
}

/// A rank that failed in one cluster would wait there for ranks that wait in another.
class OnlyCluster {
 public:
  OnlyCluster() {
    if (ask(MPI_Finalized)) throw Error("MPI has been finalised, so no Cluster can be made");
    if (exists.exchange(true)) throw Error("this process has a Cluster already; pass that one around");
  }
  OnlyCluster(const OnlyCluster&) = delete;
  OnlyCluster& operator=(const OnlyCluster&) = delete;
  ~OnlyCluster() { exists = false; }

 private:
  static inline std::atomic<bool> exists = false;
};

/// MPI, where kiln has started it. Its group lets a rank that makes another cluster learn that the others have ended.
class Job {
 public:
  Job() {
    int provided = 0;  // Each use of a cluster checks that this suffices for its thread.
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
    everyone_.emplace(MPI_COMM_WORLD);
  }
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() {
    if (!ask(MPI_Finalized)) MPI_Finalize();
  }

  /// Null if the user has started MPI. A cluster shares in the job's ownership, so a rank that calls `exit` in the
  /// midst of one does not wait in `MPI_Finalize`, and `mpirun` ends the other ranks.
  static std::shared_ptr<Job> join() {
    static const auto job = ask(MPI_Initialized) ? nullptr : std::make_shared<Job>();
    if (job) job->everyone_->agree({.step = cluster::Step::join});
    return job;
  }

 private:
  std::optional<cluster::Group> everyone_;
};

MPI_Comm checked(MPI_Comm communicator) {
  if (!ask(MPI_Initialized)) throw Error("MPI has not been started; call MPI_Init, or give Cluster no communicator");
  if (communicator == MPI_COMM_NULL) throw Error("a Cluster cannot be made of MPI_COMM_NULL");
  cluster::require_permitted_thread();
  int joins_two_groups = 0;
  MPI_Comm_test_inter(communicator, &joins_two_groups);
  if (joins_two_groups != 0) throw Error("a Cluster cannot be made of an intercommunicator; merge its groups first");
  return communicator;
}

}  // namespace

struct Cluster::State {
  explicit State(std::optional<MPI_Comm> given)
      : job(given ? nullptr : Job::join()), group(given ? checked(*given) : MPI_COMM_WORLD) {
    const cluster::Place place = group.communicator().place_on_node();
    runtime::share_gpus({place.rank, place.size});
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { runtime::share_gpus({}); }

  OnlyCluster only;
  std::shared_ptr<Job> job;
  cluster::Group group;
};

Cluster::Cluster() : state_(std::make_unique<State>(std::nullopt)) {}

Cluster::Cluster(MPI_Comm communicator) : state_(std::make_unique<State>(communicator)) {}

Cluster::~Cluster() = default;

int Cluster::rank() const { return state_->group.rank(); }

int Cluster::size() const { return state_->group.size(); }

Share Cluster::share_of(Index rows) const {
  if (rows < 0) throw ShapeError(fmt::format("share_of: the count of rows, {}, is negative", rows));
  return cluster::even_share(rows, rank(), size());
}

std::vector<int> Cluster::gpus() const {
  std::vector<int> ordinals;
  for (const runtime::Device* device : runtime::own_gpus()) ordinals.push_back(device->properties().ordinal);
  return ordinals;
}

cluster::Group& Cluster::group() { return state_->group; }

void Cluster::run_together(const std::function<void()>& body) { group().together(body); }

}  // namespace kiln::mpi
