// Removes the checks that the user's own conditions make needless.
//
//   select(i > 0, select(i < n - 1, check(a[i - 1]) + check(a[i + 1]), 0), 0)
//
// Either check fails at an edge, but there a `select` throws its fault away. So both go, before `lower_faults` would
// make room for their faults in arrays and in the state of loops.
//
// The pass goes from the results down to what they use. It finds the *paths* to each value: a path is the list of
// conditions that hold wherever the value is used in one way. A check goes if each of its paths proves it.
#include <algorithm>
#include <map>
#include <unordered_set>

#include "staging/ir/placement.hpp"
#include "staging/passes/copy.hpp"
#include "staging/passes/passes.hpp"
#include "staging/simplify/facts.hpp"

namespace kiln::passes {
namespace {

/// Lists of conditions, as a tree in which a path shares its start with others.
class Paths {
 public:
  using Path = std::size_t;
  static constexpr Path always = 0;

  /// A path that is too long forgets its start, which only proves less.
  Path extended(Path path, Value condition, bool truth) {
    constexpr std::size_t longest = 24;
    if (steps_[path].length == longest) path = always;
    const auto [entry, is_new] = known_.try_emplace({path, condition, truth}, steps_.size());
    if (is_new) steps_.push_back({path, steps_[path].length + 1, condition, truth});
    return entry->second;
  }

  [[nodiscard]] Path common_start(Path a, Path b) const {
    while (a != b) {
      Path& longer = steps_[a].length > steps_[b].length ? a : b;
      longer = steps_[longer].before;
    }
    return a;
  }

  /// Tells the conditions, from the outermost inwards.
  void tell(Path path, simplify::Facts& facts) const {
    if (path == always) return;
    tell(steps_[path].before, facts);
    facts.assume(steps_[path].condition, steps_[path].truth);
  }

 private:
  struct Step {
    Path before = always;
    std::size_t length = 0;
    Value condition = {};
    bool truth = false;
  };

  std::vector<Step> steps_ = {Step{}};
  std::map<std::tuple<Path, Value, bool>, Path> known_;
};

using Path = Paths::Path;

class CheckProver {
 public:
  explicit CheckProver(const ir::Program& program) : graph_(program.graph), roots_(program.roots()) {
    const ir::Placement placement(graph_, roots_);
    for (std::size_t block = placement.size(); block-- > 1;) {
      const Value owner = placement[block].owner;
      const auto holds_loop = [&](Value x) { return graph_[x].is<ir::For, ir::Call>() || needs_poison_.contains(x); };
      if (graph_[owner].is<ir::While, ir::Function>() || std::ranges::any_of(placement[block].nodes, holds_loop))
        needs_poison_.insert(owner);
    }
  }

  /// The checks whose faults no result can get.
  std::unordered_set<Value> run() {
    std::unordered_set<Value> proved;
    for (const Value root : roots_) reach(root, Paths::always);
    while (!pending_.empty()) {
      const auto entry = pending_.extract(std::prev(pending_.end()));
      const Node& node = graph_[entry.key()];
      const auto proves_it = [&](Path path) { return proves(path, as_check(node).condition); };
      const bool is_fault = node.is<ir::Check>() && node.as<ir::Check>().site.kind == ir::Site::Kind::fault;
      if (is_fault && std::ranges::all_of(entry.mapped(), proves_it)) proved.insert(entry.key());
      for (const Path path : entry.mapped()) pass_on(entry.key(), path);
    }
    return proved;
  }

 private:
  bool proves(Path path, Value condition) {
    if (path == Paths::always) return false;
    if (!scratch_) scratch_ = graph_;
    simplify::Facts facts(*scratch_);
    paths_.tell(path, facts);
    return facts.prove(condition);
  }

  /// Many paths to one value are replaced by what they share, which keeps the pass linear.
  void reach(Value value, Path path) {
    constexpr std::size_t most_paths = 4;
    if (!graph_.can_fail(value)) return;
    std::vector<Path>& paths = pending_[value];
    if (std::ranges::any_of(paths, [&](Path other) { return paths_.common_start(other, path) == other; })) return;
    if (paths.size() == most_paths) {
      for (const Path other : std::exchange(paths, {})) path = paths_.common_start(other, path);
    }
    paths.push_back(path);
  }

  void pass_on(Value value, Path path) {
    const Node& node = graph_[value];
    if (node.chooses()) {
      const auto [condition, last] = as_binary(node);
      reach(condition, path);
      if (node.applies(Op::select)) reach(as_select(node).yes, paths_.extended(path, condition, true));
      reach(last, paths_.extended(path, condition, node.applies(Op::logical_and)));
    } else if (node.is<ir::Cond>()) {
      const auto [condition, yes, no] = as_cond(node);
      reach(condition, path);
      for (const Value result : yes.results) reach(result, paths_.extended(path, condition, true));
      for (const Value result : no.results) reach(result, paths_.extended(path, condition, false));
    } else {
      const bool needs_poison = node.is<ir::Call>() || (needs_poison_.contains(value) && !node.is<ir::Generate>());
      node.for_each_use([&](Value used) { reach(used, needs_poison ? Paths::always : path); });
      if (node.is<ir::For>()) reach(as_for(node).count, Paths::always);
    }
  }

  const Graph& graph_;
  Values roots_;
  /// A fault also ends a loop, which might run for ever on the zero that replaces a faulty value. It must do so even
  /// where the loop's result is thrown away. So no condition counts for what enters these nodes, which hold loops.
  std::unordered_set<Value> needs_poison_;
  Paths paths_;
  std::map<Value, std::vector<Path>> pending_;
  std::optional<Graph> scratch_;  ///< A copy of the graph, to which proofs may add nodes.
};

}  // namespace

ir::Program prove_checks(ir::Program&& program, const Request& /*request*/) {
  const std::unordered_set<Value> proved = CheckProver(program).run();
  if (proved.empty()) return std::move(program);
  return copy_program(program, [&](Value value, ir::Copier& copies, const ir::Builder& b) {
    if (!proved.contains(value)) return copies.copy(value);
    const auto check = as_check(program.graph[value]);
    return b.zero_unless(copies[check.condition], copies[check.value]);
  });
}

}  // namespace kiln::passes
