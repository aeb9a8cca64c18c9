// The graph that says which jobs wait for which.
//
// If 4,000 jobs each write a tile, and 4,000 more each read the whole, then an edge from each writer to each reader
// would make 16 million edges. So the graph has a second kind of node beside jobs: a *join*, which stands for the jobs
// of two other nodes together. The writers are joined once, and every reader follows that one join.
//
// Every node thus has at most two predecessors. The engine's mutex guards them all.
#pragma once

#include <array>
#include <boost/intrusive/list.hpp>
#include <cstdint>
#include <exception>
#include <memory>
#include <vector>

#include "specialise/runtime/pool.hpp"

namespace kiln::jobs {

/// An error, shared by the job that had it and those that needed its results.
struct Failure {
  std::exception_ptr error;
  std::uint64_t serial = 0;  ///< Of the job that had it.
  bool thrown = false;       ///< By a wait.
};

class Node;

/// A set of jobs: none if it is null, or one job, or a join.
using Jobs = std::shared_ptr<Node>;

/// A job or a join. task.hpp says when a job is finished and when it is settled; a join is so when all its jobs are.
class Node : public std::enable_shared_from_this<Node> {
 public:
  Node() = default;
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  /// Both sets together, leaving out one that is settled.
  friend Jobs join(Jobs a, Jobs b);

  /// Makes this job wait for two sets: those whose results it needs, and whose failure it therefore shares, and those
  /// that only use memory which it overwrites.
  void follow(Jobs producers, Jobs others);

  /// Whether all that it follows are finished.
  [[nodiscard]] bool is_ready() const { return unfinished_ == 0; }
  [[nodiscard]] bool is_finished() const { return finished_; }
  [[nodiscard]] bool is_settled() const { return settled_; }
  [[nodiscard]] bool has_followers() const { return !followers_.empty(); }

  /// Whether a later job needs its results.
  [[nodiscard]] bool is_needed() const { return needed_; }

  /// Marks this job as finished. Gives the jobs that this makes ready.
  runtime::Few<Node*> finish();

  /// Marks this job as settled, and takes it out of the graph.
  void settle();

  /// The unsettled jobs that this one waits for, directly or not, in no particular order.
  [[nodiscard]] std::vector<Node*> ancestors() const;

  std::shared_ptr<Failure> failure;  ///< Its own, or that of a job whose results it needs.

 private:
  /// From a node to one that it follows. It leaves that one's list of followers when it is destroyed.
  struct Edge : boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
    Node* from = nullptr;
    Jobs to;  ///< Null once that is settled.
  };

  void attach(Edge& edge, Jobs earlier);
  void take_failure_along(const Edge& edge);

  std::array<Edge, 2> edges_;  ///< A job's first edge is to its producers.
  boost::intrusive::list<Edge, boost::intrusive::constant_time_size<false>> followers_;
  std::uint8_t unfinished_ = 0;
  bool is_join_ = false;
  bool finished_ = false;
  bool settled_ = false;
  bool needed_ = false;
  bool visited_ = false;  ///< Only during a search.
};

Jobs join(Jobs a, Jobs b);

}  // namespace kiln::jobs
