// Reverse mode goes through a loop's steps from the last to the first, and needs each step's state again. So the loop
// is first given *tapes*: further arrays in its state, of which step t writes slice t. A tape that no derivative reads
// is dropped by `prune`, so a linear loop stores nothing.
//
// - A scalar, or an array that a step makes anew, goes on a tape whole.
// - Of an array that a step only updates, just the overwritten elements do. Going back, they are written in again.
// - The step's own products and folds go on tapes too, since they are far cheaper to read than to compute again.
#pragma once

#include <map>

#include "staging/derivatives/copying.hpp"

namespace kiln::trace::derivatives {

class Recording {
 public:
  /// Takes a prepared `For` or `While` whose parameters no other node in use has.
  Recording(const Builder& b, const Node& loop, bool in_element);

  /// The `For` that writes the tapes. Its first results are those of the original.
  [[nodiscard]] Value node() const { return node_; }
  [[nodiscard]] Values last_state() const;
  [[nodiscard]] Value count() const { return as_for(loop_).count; }

  /// Whether a value of the state is brought back by undoing its updates.
  [[nodiscard]] bool is_undone(std::size_t k) const { return !updates_[k].empty(); }

  /// A value of the state before step `t`. One that is undone needs its value `after` that step.
  Value before(std::size_t k, Value t, Value after);

  /// Step `t` once more, from this state. What is on tapes is read, but has the derivative of what it stands for.
  [[nodiscard]] Values replay(Value t, const Values& state) const;

 private:
  /// One update in a step.
  struct Update {
    Value array;                           ///< The array after it.
    std::size_t overwritten;               ///< A tape's position in the state.
    std::optional<std::size_t> positions;  ///< Another, if the places cannot be told from the counter.
  };

  [[nodiscard]] Values chain_of_updates(std::size_t k) const;
  Update record_update(Value array);
  void record_products();
  std::size_t record(Value value);
  [[nodiscard]] Value tape(std::size_t position) const;
  [[nodiscard]] Value slice(std::size_t position, Value t) const;

  const Builder& b_;
  Node loop_;
  Node taping_;
  Value node_ = {};
  std::vector<std::vector<Update>> updates_;  ///< For each value of the state, from the last update to the first.
  std::map<Value, std::size_t> taped_;
  std::map<Value, Value> restored_;
};

}  // namespace kiln::trace::derivatives
