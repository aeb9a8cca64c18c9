// Takes work on whole arrays out of element functions, and does it for all elements at once:
//
//   generate (i, j) { scan (k) { m[i, k] } [j] }      becomes      s = scan along axis 1 (i, k) { m[i, k] }
//                                                                  generate (i, j) { s[i, j] }
//
// That is *lifting* (see lifting.hpp). Scans, sorts, permutes, filters and loops over arrays must be lifted, since one
// thread has no memory for them. So is other work that would be repeated: in `generate (i, j) { f(j) }`, a costly `f`
// becomes an array over `j`, which fusion may then decide to store.
//
// A node that uses the state of an inner loop must wait until that loop has been lifted, so the pass works in rounds.
// It comes after `lower_faults`: a fault that spoils a whole sort must spoil only its own row, and by now that is plain
// data in the row.
#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "staging/analysis/cost.hpp"
#include "staging/analysis/inner_arrays.hpp"
#include "staging/passes/copy.hpp"
#include "staging/passes/lifting.hpp"
#include "staging/passes/passes.hpp"

namespace kiln::passes {
namespace {

/// Work up to this cost is unrolled, and its copies then merge.
constexpr Index most_repeated_work = 512;
/// An array that is known to be larger is better computed many times than stored.
constexpr double most_lifted_elements = 1 << 28;

/// Finds the inner arrays, folds and loops that are costly, and that several elements would each compute.
class RepeatFinder {
 public:
  RepeatFinder(const Graph& graph, const ir::Placement& placement, Index recompute_limit)
      : graph_(graph), placement_(placement), limit_(recompute_limit) {}

  Values run(const Values& values) {
    Values found;
    for (auto value = values.rbegin(); value != values.rend(); ++value) {
      const Node& node = graph_[*value];
      if (!node.is<ir::Read, ir::Generate, ir::Fold, ir::For, ir::While>() ||
          !placement_[placement_.home(*value)].in_element)
        continue;
      if (node.is<ir::Read>()) {
        note_read(*value);
      } else if (node.is<ir::Generate>() ? is_repeated_array(*value) : is_repeated_loop(*value)) {
        if (can_lift(*value)) found.push_back(*value);
      }
    }
    return found;
  }

 private:
  /// Whether a loop around a value repeats it. With `all_but_last`, the last counters of its own block do not count.
  [[nodiscard]] bool is_repeated(Value value, bool all_but_last = false) const {
    bool counts = !all_but_last;
    for (std::size_t block = placement_.home(value); placement_[block].in_element; block = placement_[block].parent) {
      if (repeated_.contains(placement_[block].owner)) return true;
      const Values& parameters = placement_[block].region->parameters;
      if (!graph_[placement_[block].owner].is_collective()) {
        if (counts && !parameters.empty() && !graph_.depends_on(value, parameters)) return true;
        counts = counts || !parameters.empty();
        continue;
      }
      for (auto counter = parameters.rbegin(); counter != parameters.rend(); ++counter) {
        const bool is_used = graph_.depends_on(value, *counter);
        const bool has_steps = graph_[*counter].is<ir::Counter>() && graph_.known(graph_.extent_of(*counter)) != 1;
        if (counts && !is_used && has_steps) return true;
        counts = counts || is_used;
      }
    }
    return false;
  }

  void note_read(Value read) {
    const Value array = as_read(graph_[read]).array;
    if (graph_.maker_of<ir::Generate>(array) == nullptr) return;
    const Value producer = as_project(graph_[array]).whole;
    if (!placement_[placement_.home(producer)].in_element) return;
    if (is_repeated(read)) repeated_.insert(producer);
    if (!read_once_.insert(array).second) read_twice_.insert(producer);
  }

  [[nodiscard]] bool is_repeated_array(Value value) {
    const ir::Region& element = as_collective(graph_[value]).element;
    const Index cost = analysis::cost_of(graph_, element.results, element.parameters);
    const auto is_loop = [&](Value x) { return graph_[x].is<ir::Fold, ir::For, ir::While>(); };
    if (read_twice_.contains(value) && std::ranges::any_of(placement_.nodes_in(element), is_loop))
      repeated_.insert(value);
    return repeated_.contains(value) && cost > limit_ &&
           cost * analysis::steps_of(graph_, graph_[value]) > most_repeated_work;
  }

  /// Back ends share a fold among the last axes by themselves.
  [[nodiscard]] bool is_repeated_loop(Value value) const {
    const Node& node = graph_[value];
    if (!is_repeated(value, node.is<ir::Fold>())) return false;
    const ir::Region& step = node.regions.front();
    return analysis::steps_of(graph_, node) * analysis::cost_of(graph_, step.results, step.parameters) >
           most_repeated_work;
  }

  [[nodiscard]] bool can_lift(Value value) const {
    Values counters = analysis::inner_variables(graph_, placement_, value);
    if (counters.empty() || !analysis::are_plain_counters(graph_, placement_, counters)) return false;
    if (graph_[value].is<ir::Generate>()) append(counters, counters_of(graph_[value]));
    double size = 1;
    for (const Value extent : graph_.extents_of(counters)) {
      if (!analysis::inner_variables(graph_, placement_, extent).empty()) return false;
      size *= static_cast<double>(graph_.known(extent).value_or(1));
    }
    return size <= most_lifted_elements;
  }

  const Graph& graph_;
  const ir::Placement& placement_;
  Index limit_;
  std::unordered_set<Value> repeated_;  ///< The inner arrays whose elements would each be computed many times.
  std::unordered_set<Value> read_once_;
  std::unordered_set<Value> read_twice_;
};

/// The nodes to lift in this round, each with whether it needs memory and is not just repeated.
std::unordered_map<Value, bool> choose_lifted(const ir::Program& program, const ir::Placement& placement,
                                              bool with_repeats, const Schedule& schedule) {
  const Graph& graph = program.graph;
  std::unordered_map<Value, bool> chosen;
  for (const Value value : analysis::nodes_to_lift(graph, placement)) {
    if (analysis::are_plain_counters(graph, placement, analysis::inner_variables(graph, placement, value)))
      chosen.emplace(value, true);
  }
  if (!with_repeats) return chosen;
  for (const Value value :
       RepeatFinder(graph, placement, schedule.recompute_limit).run(graph.reachable(program.roots())))
    chosen.emplace(value, false);
  return chosen;
}

}  // namespace

ir::Program batch(ir::Program&& program, const Request& request) {
  constexpr int most_rounds_with_repeats = 8;
  for (int round = 0;; ++round) {
    const Graph& graph = program.graph;
    const ir::Placement placement(graph, program.roots());
    const auto chosen = choose_lifted(program, placement, round < most_rounds_with_repeats, request.schedule);
    if (chosen.empty() && round == 0) return std::move(program);

    std::unordered_map<Value, Values> results;
    ir::Program lifted = copy_program(program, [&](Value value, ir::Copier& copies, const ir::Builder& b) {
      const Node& original = graph[value];
      if (original.is<ir::Project>() && results.contains(as_project(original).whole))
        return results.at(as_project(original).whole)[as_project(original).result];
      if (!chosen.contains(value)) return add_without_rows(b, copies.translate(value));
      const Values counters = copies(analysis::inner_variables(graph, placement, value));
      const bool is_array_work = chosen.at(value) || original.is<ir::Generate>();
      results[value] = (is_array_work ? lift : lift_results)(b, copies.translate(value), counters);
      return Value{};
    });
    program = merge_repeats(prune(std::move(lifted), request), request);
    if (chosen.empty()) return std::move(program);
  }
}

}  // namespace kiln::passes
