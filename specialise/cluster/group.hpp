// How ranks stay in step, and learn of each other's failures.
//
// Whatever a rank does next, it first joins one and the same collective, the roll call, and says there what that is:
// an operation, the end of a scope, or a failure. So no rank can wait for a message that another will not send. A
// scope is the body of `together`, and the outermost one is the group's lifetime. A rank that leaves a scope ahead of
// the others ends it for all: they throw until they have left it too, and then all are in step again.
#pragma once

#include <array>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <string>

#include <kiln/detail/vocabulary.hpp>

#include "specialise/cluster/communicator.hpp"

namespace kiln::cluster {

enum class Step : std::uint64_t {
  scatter,
  gather,
  all_gather,
  broadcast,
  with_halos,
  exchange_halos,
  fold,
  join,
  end,
  fail,
};

const char* name_of(Step step);

/// What a rank says in the roll call. It has no padding, as it travels as bytes.
struct Intent {
  Step step = Step::end;
  std::uint64_t type = 0;              ///< A hash of the array's rank and of its element's layout.
  std::array<Index, 2> settings = {};  ///< The arguments that all ranks must share, such as the root.
  std::array<Index, max_rank> extents = {};
  Index own = 0;    ///< An argument in which the ranks may differ. For a failure, the length of its message.
  Index depth = 0;  ///< Of the scope that ends or fails.
};

class Group {
 public:
  explicit Group(MPI_Comm parent);
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  ~Group();

  [[nodiscard]] const Communicator& communicator() const { return communicator_; }
  [[nodiscard]] int rank() const { return communicator_.rank(); }
  [[nodiscard]] int size() const { return communicator_.size(); }

  /// Gives each rank's intent. Throws a `ClusterError` on all unless they agree in step, type and settings.
  std::vector<Intent> agree(const Intent& mine);

  /// Throws a `ClusterError` on all ranks if `body` throws on any.
  void together(const std::function<void()>& body);

 private:
  /// A scope that some rank has left early.
  struct Breach {
    Index depth = 0;
    int rank = 0;
    std::string message;
  };

  std::vector<Intent> call_roll(Intent mine, std::string failure = {});
  void end_scope(const std::optional<std::string>& failure);
  void leave();
  void require_unbroken() const;

  Communicator communicator_;
  int key_ = MPI_KEYVAL_INVALID;  ///< Of the attribute that has `MPI_Finalize` call `leave`. Invalid after that.
  int exceptions_before_ = std::uncaught_exceptions();
  Index depth_ = 0;
  std::optional<Breach> breach_;
};

}  // namespace kiln::cluster
