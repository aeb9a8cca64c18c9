#include "specialise/cluster/group.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include <kiln/mpi.hpp>

namespace kiln::cluster {
namespace {

using mpi::ClusterError;

static_assert(std::has_unique_object_representations_v<Intent>);

bool leaves_scope(const Intent& intent) { return intent.step == Step::end || intent.step == Step::fail; }

/// Of the ranks that leave the outermost scope, the first that failed, or else the first.
int first_to_leave(std::span<const Intent> all) {
  const auto urgency = [](const Intent& intent) {
    return std::pair(leaves_scope(intent) ? intent.depth : std::numeric_limits<Index>::max(),
                     intent.step != Step::fail);
  };
  return static_cast<int>(std::ranges::min_element(all, {}, urgency) - all.begin());
}

/// How an intent differs from rank 0's. Empty if it does not.
std::string disagreement(const Intent& intent, const Intent& first) {
  const char* name = name_of(intent.step);
  if (intent.step != first.step) return fmt::format("called {} while rank 0 called {}", name, name_of(first.step));
  if (intent.type != first.type) return fmt::format("gave {} another element type or count of axes than rank 0", name);
  if (intent.settings != first.settings)
    return fmt::format("gave {} another root, width or boundary than rank 0", name);
  return {};
}

/// The message of the exception in flight.
std::string describe_exception(int rank) {
  try {
    throw;
  } catch (const ClusterError& error) {
    return error.what();
  } catch (const std::exception& error) {
    return fmt::format("rank {} failed: {}", rank, error.what());
  } catch (...) {
    return fmt::format("rank {} failed with an exception that is no std::exception", rank);
  }
}

}  // namespace

const char* name_of(Step step) {
  constexpr std::array names = {"scatter",        "gather", "all_gather", "broadcast", "with_halos",
                                "exchange_halos", "fold",   "Cluster",    "end",       "fail"};
  return names.at(static_cast<std::size_t>(step));
}

// `MPI_Finalize` deletes the attributes of `MPI_COMM_SELF` first, while all of MPI still works.
Group::Group(MPI_Comm parent) : communicator_(parent) {
  const auto on_delete = [](MPI_Comm /*self*/, int /*key*/, void* group, void* /*extra*/) {
    static_cast<Group*>(group)->leave();
    return int{MPI_SUCCESS};
  };
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key_, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key_, this);
}

Group::~Group() {
  if (key_ != MPI_KEYVAL_INVALID) MPI_Comm_delete_attr(MPI_COMM_SELF, key_);
}

void Group::leave() {
  std::optional<std::string> failure;
  if (std::uncaught_exceptions() > exceptions_before_) {
    failure = fmt::format("rank {} left the cluster with an exception; use Cluster::together to see it here", rank());
  }
  // MPI may end within a scope that is broken already.
  if (breach_ && breach_->depth > 0) breach_.reset();
  depth_ = 0;
  end_scope(failure);
  if (!breach_) breach_ = {0, rank(), "MPI has been finalised, so the cluster cannot be used"};
  communicator_.close();
  MPI_Comm_free_keyval(&key_);
}

std::vector<Intent> Group::call_roll(Intent mine, std::string failure) {
  mine.depth = depth_;
  std::vector<Intent> all = communicator_.all_gather(mine);
  const int leaver = first_to_leave(all);
  const Intent& left = all[leaver];
  const auto ends_too = [&](const Intent& intent) { return intent.step == Step::end && intent.depth == left.depth; };
  if (left.step == Step::fail) {
    failure.resize(left.own);
    communicator_.broadcast(std::as_writable_bytes(std::span(failure)), leaver);
    breach_ = {left.depth, leaver, std::move(failure)};
  } else if (left.step == Step::end && !std::ranges::all_of(all, ends_too)) {
    const char* scope = left.depth == 0 ? "the cluster" : "Cluster::together";
    breach_ = {left.depth, leaver, fmt::format("rank {} left {} while other ranks went on", leaver, scope)};
  }
  return all;
}

void Group::require_unbroken() const {
  if (breach_) throw ClusterError(breach_->rank, breach_->message);
}

std::vector<Intent> Group::agree(const Intent& mine) {
  require_unbroken();
  require_permitted_thread();
  std::vector<Intent> all = call_roll(mine);
  require_unbroken();
  for (int other = 1; other < size(); ++other) {
    if (const std::string how = disagreement(all[other], all[0]); !how.empty()) {
      throw ClusterError(other, fmt::format("rank {} {}", other, how));
    }
  }
  return all;
}

void Group::end_scope(const std::optional<std::string>& failure) {
  if (breach_) return;
  if (failure) {
    call_roll({.step = Step::fail, .own = std::ssize(*failure)}, *failure);
  } else {
    call_roll({.step = Step::end});
  }
}

void Group::together(const std::function<void()>& body) {
  require_unbroken();
  require_permitted_thread();
  ++depth_;
  std::exception_ptr thrown;
  std::optional<std::string> failure;
  try {
    body();
  } catch (...) {
    thrown = std::current_exception();
    failure = describe_exception(rank());
  }
  end_scope(failure);
  --depth_;
  if (!breach_) return;

  const ClusterError error(breach_->rank, breach_->message);
  if (breach_->depth > depth_) breach_.reset();
  if (!thrown) throw ClusterError(error);
  try {
    std::rethrow_exception(thrown);
  } catch (const ClusterError& own) {
    if (std::string_view(own.what()) == error.what()) throw;
    std::throw_with_nested(error);
  } catch (...) {
    std::throw_with_nested(error);
  }
}

}  // namespace kiln::cluster
