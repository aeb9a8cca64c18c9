// Printing and assertions in a graph that has no side effects.
//
// A node is computed only if a result uses it. So each effect is made part of a value, and `Program::effects` lists
// those values as further results. An assertion is a `Check`, and all of them are ANDed into one value, `sound`. A
// `Print` takes the count of lines so far and gives the next, so the lines form a chain that keeps their order.
//
// A loop or a branch hands these values on as state or results that the user does not see. An element function cannot,
// since only the host prints. So the elements that would print are found by a filter, and the host then goes through
// just those, one after another:
//
//   generate (i) { if (xs[i] < 0) print(i) }     adds     ps = filter (i) { xs[i] < 0 };  for (k) { print(ps[k]) }
#pragma once

#include "staging/trace/builder.hpp"

namespace kiln::trace {

/// Runs `trace`, which traces a loop's step or an element function, and gives its effects instead of performing them.
std::pair<Ports, Effects> recorded(const Builder& b, const std::function<Ports()>& trace);

[[nodiscard]] bool asserts(const Builder& b, const Effects& effects);

/// The AND of two values such as `sound`. Unlike `&&`, it hides the poison of neither.
Value both_sound(const Builder& b, Value first, Value second);

/// The count of lines that have been printed at this point of the trace.
Value lines_so_far(const Builder& b);

/// The count with which a program starts. No other node is equal to it, so a caller can put its own count there.
Value no_lines(Graph& graph);
bool is_no_lines(const Graph& graph, Value value);

/// Makes the effects of one run of an element function happen for each value of its parameters.
void repeat_effects(const Builder& b, const Effects& once, const Values& parameters);

}  // namespace kiln::trace
