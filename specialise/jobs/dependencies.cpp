// A chain of joins may be as long as the count of jobs, so nothing here recurses.
#include "specialise/jobs/dependencies.hpp"

namespace kiln::jobs {

using runtime::Few;

Node::~Node() {
  // Dropping the last owner of a predecessor would destroy its predecessors in turn, and so on down the stack.
  Few<Jobs> dropped;
  const auto drop_edges = [&](Node& node) {
    for (Edge& edge : node.edges_) {
      edge.unlink();
      if (edge.to) dropped.push_back(std::move(edge.to));
    }
  };
  for (drop_edges(*this); !dropped.empty();) {
    const Jobs next = std::move(dropped.back());
    dropped.pop_back();
    if (next.use_count() == 1) drop_edges(*next);
  }
}

Jobs join(Jobs a, Jobs b) {
  if (a && a->settled_) a = nullptr;
  if (b && b->settled_) b = nullptr;
  if (!a || !b || a == b) return a ? a : b;
  // Jobs that read the same memory ask for the same joins, one after another.
  if (b->has_followers()) {
    Node& latest = *b->followers_.back().from;
    if (latest.is_join_ && latest.edges_[0].to == a && latest.edges_[1].to == b) return latest.shared_from_this();
  }
  Jobs both = std::make_shared<Node>();
  both->is_join_ = true;
  both->attach(both->edges_[0], std::move(a));
  both->attach(both->edges_[1], std::move(b));
  both->finished_ = both->is_ready();
  return both;
}

void Node::attach(Edge& edge, Jobs earlier) {
  if (!earlier || earlier->settled_) return;
  edge.from = this;
  edge.to = std::move(earlier);
  edge.to->followers_.push_back(edge);
  if (edge.to->finished_) {
    take_failure_along(edge);
  } else {
    ++unfinished_;
  }
}

/// Of several failures the earliest wins, whichever job ends first.
void Node::take_failure_along(const Edge& edge) {
  const std::shared_ptr<Failure>& other = edge.to->failure;
  if (!other || (!is_join_ && &edge != edges_.data())) return;
  if (!failure || (is_join_ && other->serial < failure->serial)) failure = other;
}

void Node::follow(Jobs producers, Jobs others) {
  for (Few<Node*> unmarked = {producers.get()}; !unmarked.empty();) {
    Node* const node = unmarked.back();
    unmarked.pop_back();
    if (node == nullptr || std::exchange(node->needed_, true) || !node->is_join_) continue;
    for (const Edge& edge : node->edges_) unmarked.push_back(edge.to.get());
  }
  attach(edges_[0], std::move(producers));
  attach(edges_[1], std::move(others));
}

Few<Node*> Node::finish() {
  Few<Node*> ready;
  for (Few<Node*> ending = {this}; !ending.empty();) {
    Node& node = *ending.back();
    ending.pop_back();
    node.finished_ = true;
    for (const Edge& edge : node.followers_) {
      Node& follower = *edge.from;
      follower.take_failure_along(edge);
      if (--follower.unfinished_ == 0) (follower.is_join_ ? ending : ready).push_back(&follower);
    }
  }
  return ready;
}

void Node::settle() {
  for (Few<Jobs> leaving = {shared_from_this()}; !leaving.empty();) {
    const Jobs node = std::move(leaving.back());
    leaving.pop_back();
    node->settled_ = true;
    node->followers_.clear_and_dispose([&](Edge* edge) {
      edge->to = nullptr;
      Node& follower = *edge->from;
      if (follower.is_join_ && !follower.edges_[0].to && !follower.edges_[1].to) {
        leaving.push_back(follower.shared_from_this());
      }
    });
  }
}

std::vector<Node*> Node::ancestors() const {
  std::vector<Node*> found;
  const auto forget_visits = [&] {
    for (Node* node : found) node->visited_ = false;
  };
  const auto visit_predecessors = [&](const Node& node) {
    for (const Edge& edge : node.edges_) {
      if (edge.to && !edge.to->visited_) found.emplace_back(edge.to.get())->visited_ = true;
    }
  };
  try {
    visit_predecessors(*this);
    for (std::size_t next = 0; next != found.size();) visit_predecessors(*found[next++]);
  } catch (const std::bad_alloc&) {
    forget_visits();
    throw;
  }
  forget_visits();
  std::erase_if(found, [](const Node* node) { return node->is_join_; });
  return found;
}

}  // namespace kiln::jobs
