// Adds loops to a trace, for `for_loop`, `while_loop` and `scan_loop`, and for the programs that are called in it.
#pragma once

#include "staging/trace/builder.hpp"

namespace kiln::trace {

/// A loop that has been traced, but is not yet a node.
struct TracedLoop {
  std::optional<Value> counter;  ///< A `For` has one. The first value of a `While`'s state is its condition.
  Values initial;
  Values state;
  Values next;

  void carry(Value first, Value variable, Value after_step) {
    initial.push_back(first);
    state.push_back(variable);
    next.push_back(after_step);
  }
};

/// The counter of a `For` that is about to be traced.
Value loop_counter(const Builder& b, Value count);

/// The last state of a loop. Its step had these effects.
Values add_loop(const Builder& b, TracedLoop loop, const Effects& effects);

/// Whether a value differs between the elements of the element functions around this point of the trace. The counter
/// of a loop with an even count does not: all elements take that loop's steps together.
bool is_uneven(const Builder& b, Value value);

/// A loop's next array, with the extents that it must keep. Each element is poison if it has others.
PortValues with_kept_shape(const Builder& b, const PortValues& next, const Values& extents);

}  // namespace kiln::trace
