// Prepares updates to be done in place. The planner lets an update write over the old array if nothing needs that
// afterwards, so this pass moves all other reads of it before the update.
//
//   t = m(i, all);  m.at(i) = m(j, all);  m.at(j) = t          swaps two rows
//
// Fusion has made `t` a read of the first `m` by the second update, so the first would have to copy the whole matrix.
// Here `t` becomes an array again, a *snapshot*, and is made first. So does `m(j, all)`, since an update cannot read
// other places of the array that it is writing. Single elements need no snapshot: see plan/kept.hpp.
//
// An array that is updated and then returned is made in the result's memory from the start. For that, the copy at its
// end goes, and one that starts as an argument gets a copy at its start, which `into` that argument then skips.
#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "staging/analysis/inner_arrays.hpp"
#include "staging/analysis/lineage.hpp"
#include "staging/passes/copy.hpp"
#include "staging/passes/passes.hpp"
#include "staging/simplify/rewriter.hpp"

namespace kiln::passes {
namespace {

constexpr ir::Generate snapshot = {"it is read before an update overwrites its source"};

/// What to change, in terms of the old program.
struct Rearrangement {
  std::unordered_map<Value, Values> before;  ///< For an updater, the nodes that must come before it.
  std::unordered_set<Value> stored_reads;
  std::unordered_set<Value> stored_elements;  ///< The updates whose elements are stored first.
};

class ReadMover {
 public:
  ReadMover(const ir::Program& program, const ir::Placement& placement, const Values& values)
      : graph_(program.graph), placement_(placement) {
    for (const Value value : values) {
      for (const Value operand : graph_[value].operands) {
        if (graph_[operand].type.rank > 0) users_[operand].push_back(value);
      }
    }
  }

  void consider(Value array, Value updater) {
    Values before;
    Values late_reads;
    Values own_reads;
    for (const Value user : users_[array]) {
      const std::optional<Value> piece = piece_of(user, placement_.home(updater));
      if (piece == updater) {
        if (is_hazard(user, updater)) own_reads.push_back(user);
      } else if (piece > updater && !needs(*piece, updater)) {
        before.push_back(*piece);
      } else if (piece > updater) {
        if (!can_store(user, updater)) return;
        late_reads.push_back(user);
      }
    }
    // Many snapshots that may each be as large as the array would cost more than its copy.
    const auto may_be_large = [&](Value read) { return std::ssize(counters_in(read)) >= graph_[array].type.rank; };
    if (std::ranges::count_if(late_reads, may_be_large) > 2) return;
    // In `m.at(r, r) -= m(r, k, newaxis) * m(k, r)`, a row and a column are less to store than the whole value.
    const auto is_thin = [&](Value read) {
      return counters_in(read).size() < counters_of(graph_[updater]).size() && can_store(read, updater);
    };
    if (std::ranges::all_of(own_reads, is_thin)) {
      append(late_reads, own_reads);
    } else if (std::ranges::equal(as_collective(graph_[updater]).extents, graph_[array].extents())) {
      return;
    } else {
      changes.stored_elements.insert(updater);
    }
    changes.stored_reads.insert(late_reads.begin(), late_reads.end());
    append(changes.before[updater], joined(before, late_reads));
  }

  Rearrangement changes;

 private:
  /// The node of a block that is this one, or holds it.
  [[nodiscard]] std::optional<Value> piece_of(Value value, std::size_t block) const {
    for (; placement_.home(value) != block; value = placement_[placement_.home(value)].owner) {
      if (placement_.home(value) == ir::Placement::outermost) return std::nullopt;
    }
    return value;
  }

  [[nodiscard]] bool needs(Value value, Value earlier) const {
    const Values used = ir::walk({&value, 1}, [&](Value next, const auto& visit) {
      if (next > earlier) graph_[next].for_each_use(visit);
    });
    return std::ranges::binary_search(used, earlier);
  }

  [[nodiscard]] bool is_hazard(Value read, Value updater) const {
    const Node& node = graph_[updater];
    return node.is<ir::Permute>() && graph_.depends_on(read, as_permute(node).element.parameters) &&
           !analysis::reads_own_place(graph_, node, graph_[read]);
  }

  [[nodiscard]] Values counters_in(Value read) const { return analysis::inner_variables(graph_, placement_, read); }

  /// Whether a read can be made for all values of its counters, before the update.
  [[nodiscard]] bool can_store(Value read, Value updater) const {
    const Values counters = counters_in(read);
    const auto is_at_hand = [&](Value variable) {
      return placement_.encloses(placement_.home(variable), placement_.home(updater));
    };
    const auto is_known_before = [&](Value variable) {
      if (std::ranges::count(counters, variable) == 0) return is_at_hand(variable);
      return graph_[variable].is<ir::Counter>() &&
             std::ranges::all_of(graph_.free_variables(graph_.extent_of(variable)), is_at_hand);
    };
    return graph_[read].is<ir::Read>() && !counters.empty() && !needs(read, updater) &&
           std::ranges::all_of(graph_.free_variables(read), is_known_before) &&
           !graph_.can_fail(as_read(graph_[read]).guard);
  }

  const Graph& graph_;
  const ir::Placement& placement_;
  std::unordered_map<Value, Values> users_;
};

/// Copies a program. Nodes run in the order in which they are added, so this is where reads are moved.
class Rearranger {
 public:
  Rearranger(const ir::Program& program, const ir::Placement& placement, Rearrangement changes)
      : program_(program),
        source_(program.graph),
        placement_(placement),
        changes_(std::move(changes)),
        b_(result_.graph),
        copies_(source_, b_),
        states_(source_.size(), State::waiting) {}

  /// Lets a result be the last array of a line of updates, and not a copy of it.
  void return_directly(std::size_t port, const analysis::Lineage& lineage) {
    const Values& fields = program_.results[port].fields;
    if (program_.results[port].extents.empty() || !is_dense(program_.signature.results[port])) return;
    const Node* const copy = source_.maker_of<ir::Generate>(fields[0]);
    const Values copied = copy != nullptr ? source_.copied_by(as_collective(*copy).element) : fields;
    if (copied.size() != 1 || !lineage.predecessor(copied[0])) return;
    if (copy != nullptr && source_.maker_of<ir::Permute>(copied[0]) != nullptr) return;
    direct_results_[port] = copied[0];
    Value first = copied[0];
    while (lineage.predecessor(*lineage.predecessor(first))) first = *lineage.predecessor(first);
    if (source_[*lineage.predecessor(first)].is<ir::Argument>() &&
        source_.maker_of<ir::For, ir::While>(first) != nullptr)
      copied_arguments_.emplace(as_project(source_[first]).whole, as_project(source_[first]).result);
  }

  ir::Program run(const Values& values) {
    for (const Value value : values) add(value);
    copy_interface(program_, result_, [&](Value value) { return copies_[value]; });
    for (const auto& [port, array] : direct_results_) result_.results[port].fields = {copies_[array]};
    return std::move(result_);
  }

 private:
  enum class State : std::uint8_t { waiting, begun, added };

  State& state_of(Value value) { return states_[index_of(value)]; }

  void add(Value value) {
    if (state_of(value) != State::waiting) return;
    state_of(value) = State::begun;
    if (const auto earlier = changes_.before.find(value); earlier != changes_.before.end()) {
      for (const Value reader : earlier->second) add_early(reader);
    }
    copies_[value] = copy(value);
    state_of(value) = State::added;
  }

  /// Two updates may each read the other's old array. Then only one can come first.
  void add_early(Value reader) {
    const Values missing = ir::walk({&reader, 1}, [&](Value value, const auto& visit) {
      if (state_of(value) != State::waiting) return;
      source_[value].for_each_use(visit);
      for (const ir::Region& region : source_[value].regions) std::ranges::for_each(region.parameters, visit);
    });
    if (std::ranges::any_of(missing, [&](Value value) { return state_of(value) == State::begun; })) return;
    for (const Value value : missing) add(value);
  }

  Value copy(Value value) {
    Node node = copies_.translate(value);
    if (changes_.stored_elements.contains(value)) store_element(node);
    for (auto [at, last] = copied_arguments_.equal_range(value); at != last; ++at) {
      Value& initial = as_loop(node).initial[at->second];
      initial = unchanged_copy(initial, node.location);
    }
    const Value plain = b_.add_copy(std::move(node));
    if (!changes_.stored_reads.contains(value)) return plain;
    const Values counters = copies_(analysis::inner_variables(source_, placement_, value));
    return stored({plain}, counters, source_.location_of(value), counters).front();
  }

  /// Reads at `at` of new arrays of these values.
  Values stored(const Values& values, const Values& counters, ir::Location where, const Values& at) {
    const auto element = [&](const Values& fresh) { return simplify::substitute(b_.graph(), values, counters, fresh); };
    return b_.read(b_.generate(b_.graph().extents_of(counters), element, where, snapshot), at);
  }

  void store_element(Node& permute) {
    auto& [counters, results] = as_permute(permute).element;
    const bool distinct = permute.as<ir::Permute>().distinct;  // Then the position is plain arithmetic.
    const Values fields =
        stored({results.begin(), results.end() - (distinct ? 1 : 0)}, counters, permute.location, counters);
    std::ranges::copy(fields, results.begin());
  }

  /// An update that changes nothing.
  Value unchanged_copy(Value array, ir::Location where) {
    const ir::PortValues whole = {to_values(b_.graph()[array].extents()), {array}};
    const ir::Region nothing =
        b_.region(Values{b_.index(0)}, [&](const Values& at) { return Values{b_.zero(b_.type_of(array)), at[0]}; });
    const ir::Region keep_fresh =
        b_.combine(whole.fields, [](const Values& fresh, const Values& /*old*/) { return fresh; });
    const Value node = b_.add({ir::Permute{.distinct = true},
                               {},
                               joined({b_.index(0)}, whole.extents),
                               {nothing, keep_fresh, b_.elements_of(whole)},
                               where});
    return b_.project(node, whole.fields, whole.extents).fields.front();
  }

  const ir::Program& program_;
  const Graph& source_;
  const ir::Placement& placement_;
  Rearrangement changes_;
  ir::Program result_;
  simplify::Builder b_;
  ir::Copier copies_;
  std::vector<State> states_;
  std::map<std::size_t, Value> direct_results_;
  std::multimap<Value, std::size_t> copied_arguments_;  ///< Loops, and the positions in their state.
};

}  // namespace

ir::Program reuse_arrays(ir::Program&& program, const Request& /*request*/) {
  if (!program.graph.holds<ir::Permute>()) return std::move(program);
  const Values roots = interface_of(program);
  const Values values = program.graph.reachable(roots);
  const analysis::Lineage lineage(program.graph, values);
  if (lineage.updaters().empty()) return std::move(program);

  const ir::Placement placement(program.graph, roots);
  ReadMover mover(program, placement, values);
  for (const Value value : values) {
    if (const auto earlier = lineage.predecessor(value))
      mover.consider(*earlier, as_project(program.graph[value]).whole);
  }
  Rearranger rearranger(program, placement, std::move(mover.changes));
  for (std::size_t port = 0; port < program.results.size(); ++port) rearranger.return_directly(port, lineage);
  return rearranger.run(values);
}

}  // namespace kiln::passes
