#include "specialise/plan/groups.hpp"

#include <algorithm>
#include <unordered_map>

#include "staging/analysis/direction.hpp"
#include "staging/analysis/flow.hpp"

namespace kiln::plan {

Datum datum_of(const Graph& graph, Value value) {
  const Node& node = graph[value];
  return node.is<ir::Project>() ? Datum{as_project(node).whole, as_project(node).result} : Datum{value};
}

namespace {

/// Beyond this, more members would cost registers and compile time, and save little.
constexpr std::size_t most_members = 128;

class Grouper {
 public:
  Grouper(const Division& division, std::size_t block)
      : division_(division), graph_(division.graph()), placement_(division.placement()), block_(block) {}

  Grouping run(Span results, Span sizes) {
    for (const Value value : placement_[block_].nodes) {
      const Node& node = graph_[value];
      if (division_.is_host_control(value)) {
        for (const Value initial : fields_of(graph_, node).initial) add_scalar(initial);
      }
      if (node.is<ir::Print>()) add_print(value);
      if (has_several_results(node) && !node.is<ir::Function>()) add_member(value);
      if (division_.is_kept(value)) add_kept(value);
    }
    Values unfinished(sizes.begin(), sizes.end());
    for (const Value result : results) {
      if (!add_scalar(result)) unfinished.push_back(result);
    }
    Uses final_uses = uses_of(unfinished, {});
    for (const Group& group : groups_) note_exports(group.uses);
    note_exports(final_uses);
    return {std::move(groups_), std::move(final_uses)};
  }

  Group alone(Value scalar) const { return {{}, {scalar}, {}, uses_of({scalar}, {}), {}}; }

 private:
  /// What is known of a group's members, to decide who else may join.
  struct Makeup {
    bool is_open = false;      ///< It has only maps, folds and scalar work, and so any of those may join it.
    bool has_fold = false;     ///< It folds a whole array.
    bool has_rows = false;     ///< It has a map with long folds in its elements, or a product of matrices.
    bool folds_along = false;  ///< Some long or whole fold follows the rows of what it reads.
    bool folds_down = false;   ///< Some goes down columns.
    bool transposes = false;   ///< Some map without long folds goes down columns.

    void absorb(const Makeup& other) {
      has_fold |= other.has_fold;
      has_rows |= other.has_rows;
      folds_along |= other.folds_along;
      folds_down |= other.folds_down;
      transposes |= other.transposes;
    }

    /// Whether a kernel that is shaped for these folds would make the other's work slower than it is alone.
    [[nodiscard]] bool hinders(const Makeup& other) const {
      return (folds_along && other.folds_down) || ((folds_along || folds_down) && other.transposes);
    }
  };

  [[nodiscard]] Makeup makeup_of(Value member) const {
    const Node& node = graph_[member];
    if (!node.is<ir::Generate, ir::Fold>())
      return {.is_open = node.is<ir::Cond, ir::For, ir::While, ir::Call>() && !division_.is_host_control(member)};
    const Values folds = node.is<ir::Fold>() ? Values{member} : analysis::long_folds(graph_, placement_, member);
    const bool has_rows = node.is<ir::Generate>() && (!folds.empty() || node.as<ir::Generate>().is_product);
    Makeup makeup = {.is_open = true, .has_fold = node.is<ir::Fold>(), .has_rows = has_rows};
    for (const Value fold : folds)
      (analysis::goes_down_columns(graph_, placement_, fold) ? makeup.folds_down : makeup.folds_along) = true;
    makeup.transposes =
        folds.empty() && node.operands.size() > 1 && analysis::goes_down_columns(graph_, placement_, member);
    return makeup;
  }

  [[nodiscard]] bool is_datum(Value value) const {
    const Node& node = graph_[value];
    if (node.is<ir::Argument, ir::Literal>()) return true;
    if (!node.is<ir::Project, ir::Variable, ir::Counter, ir::Print>() && !division_.is_kept(value)) return false;
    return placement_[placement_.home(datum_of(graph_, value).node)].depth <= placement_[block_].depth;
  }

  /// What some values need from memory or registers. `is_pointwise` tells the reads of the element's own place.
  [[nodiscard]] Uses uses_of(const Values& values, const std::function<bool(const Node&)>& is_pointwise) const {
    Uses uses;
    ir::walk(values, [&](Value value, const auto& visit) {
      const auto note = [&](Value datum, bool pointwise) {
        Use& use = uses.try_emplace(datum_of(graph_, datum), Use{datum}).first->second;
        use.pointwise = use.pointwise && pointwise;
        std::ranges::for_each(graph_[datum].extents(), visit);
      };
      const Node& node = graph_[value];
      if (is_datum(value)) {
        note(value, false);
      } else if (node.is<ir::Read>() && is_datum(as_read(node).array)) {
        note(as_read(node).array, is_pointwise && is_pointwise(node));
        std::ranges::for_each(ir::address_of(node), visit);
      } else {
        node.for_each_use(visit);
        for (const ir::Region& region : node.regions) std::ranges::for_each(region.parameters, visit);
      }
    });
    return uses;
  }

  /// The last group that makes any of these.
  [[nodiscard]] std::optional<std::size_t> last_producer(const Uses& uses) const {
    std::optional<std::size_t> last;
    for (const auto& use : uses) {
      if (const auto group = group_of_.find(use.first.node); group != group_of_.end())
        last = std::max(last, {group->second});
    }
    return last;
  }

  template <class Predicate>
  [[nodiscard]] bool all_uses_of(std::size_t group, const Uses& uses, Predicate predicate) const {
    return std::ranges::all_of(uses, [&](const auto& use) {
      const auto producer = group_of_.find(use.first.node);
      return producer == group_of_.end() || producer->second != group || predicate(use.second);
    });
  }

  [[nodiscard]] bool accepts(std::size_t group, const Values& extents, const Makeup& newcomer) const {
    const Makeup& present = makeups_[group];
    if (groups_[group].members.size() >= most_members || groups_[group].extents != extents) return false;
    if (extents.empty() && !present.is_open) return false;
    if (!present.is_open) return !newcomer.has_fold && !newcomer.has_rows;
    if (present.hinders(newcomer) || newcomer.hinders(present)) return false;
    return !(present.has_fold && newcomer.has_rows) && !(present.has_rows && newcomer.has_fold);
  }

  /// The group of its producer if it can follow there, else a recent one over the same space, else a new one.
  std::size_t choose_group(const Values& extents, const Makeup& makeup, const Uses& uses) {
    const auto producer = last_producer(uses);
    if (makeup.is_open && producer) {
      const Makeup& present = makeups_[*producer];
      const bool follows =
          extents.empty()
              ? present.is_open && (present.has_fold || groups_[*producer].extents.empty()) &&
                    all_uses_of(*producer, uses, [&](const Use& use) { return graph_[use.value].type.rank == 0; })
              : accepts(*producer, extents, makeup) &&
                    all_uses_of(*producer, uses, [](const Use& use) { return use.pointwise; });
      if (follows) return *producer;
    }
    if (makeup.is_open) {
      // Folds of two directions may alternate, so the latest group is not the only one worth trying.
      constexpr std::size_t most_tried = 3;
      std::vector<std::size_t>& siblings = latest_[extents];
      for (const std::size_t sibling : siblings) {
        if (producer < sibling && accepts(sibling, extents, makeup)) return sibling;
      }
      siblings.insert(siblings.begin(), groups_.size());
      if (siblings.size() > most_tried) siblings.pop_back();
    }
    groups_.push_back({{}, {}, extents, {}, {}});
    makeups_.push_back(makeup);
    return groups_.size() - 1;
  }

  std::size_t join(const Values& extents, const Makeup& makeup, const Uses& uses) {
    const std::size_t group = choose_group(extents, makeup, uses);
    makeups_[group].absorb(makeup);
    for (const auto& [datum, use] : uses) {
      if (const auto producer = group_of_.find(datum.node); producer != group_of_.end() && producer->second == group)
        continue;
      Use& merged = groups_[group].uses.try_emplace(datum, use).first->second;
      merged.pointwise = merged.pointwise && use.pointwise;
    }
    return group;
  }

  void add_member(Value value) {
    const Node& node = graph_[value];
    // The index space of the maps that may join it, and the counters at which it reads its own group's arrays.
    Span space;
    Span counters;
    ir::match(
        node, [&](ir::AnyOf<ir::Generate, ir::Fold>) { space = counters = counters_of(node); },
        [&](ir::AnyOf<ir::Scan, ir::Sort, ir::SegmentedFold>) { space = fields_of(graph_, node).space->parameters; },
        // No map can follow these in their own kernel.
        [](ir::AnyOf<ir::Permute, ir::Filter, ir::Cond, ir::Loop, ir::Call, ir::LibraryCall>) {},
        [](ir::AnyOf<ir::Single, ir::Function, ir::Contraction, ir::Hint>) {});
    const auto is_pointwise = [&](const Node& read) { return std::ranges::equal(as_read(read).indices, counters); };
    const std::size_t group = join(graph_.extents_of(space), makeup_of(value), uses_of({value}, is_pointwise));
    groups_[group].members.push_back(value);
    group_of_[value] = group;
    for (const auto& [datum, use] : uses_while_working(value)) {
      if (!use.pointwise) groups_[group].held.insert(datum);
    }
  }

  [[nodiscard]] Uses uses_while_working(Value value) const {
    const Node& node = graph_[value];
    if (node.is<ir::For, ir::While>() && division_.is_host_control(value))
      return uses_of(joined({node.operands.front()}, as_loop(node).step.results), {});
    if (!node.is<ir::Permute>()) return {};
    const auto [element, combine, defaults, position] = as_permute(node);
    return uses_of(joined(joined(node.operands, element.results), combine.results),
                   [&](const Node& read) { return analysis::reads_own_place(graph_, node, read); });
  }

  /// One kernel computes all that the line shows.
  void add_print(Value value) {
    Values unfinished;
    for (const Value operand : graph_[value].operands) {
      if (!add_scalar(operand)) unfinished.push_back(operand);
    }
    const std::size_t group = group_of_[value] = join({}, {}, uses_of(unfinished, {}));
    groups_[group].members.push_back(value);
  }

  /// A kernel computes one that is on the device. The host computes any other when it is first needed, which cannot be
  /// before its operands exist.
  void add_kept(Value value) {
    const Uses uses = uses_of(graph_[value].operands, {});
    if (division_.is_on_device(value)) {
      const std::size_t group = group_of_[value] = join({}, {.is_open = true}, uses);
      groups_[group].members.push_back(value);
    } else if (const auto producer = last_producer(uses)) {
      group_of_[value] = *producer;
    }
  }

  /// Returns whether some group computes it.
  bool add_scalar(Value value) {
    if (graph_[value].type.rank > 0 || !division_.is_on_device(value) || is_datum(value)) return false;
    if (scalars_.insert(value).second) {
      const std::size_t group = join({}, {.is_open = true}, uses_of({value}, {}));
      groups_[group].scalars.push_back(value);
    }
    return true;
  }

  void note_exports(const Uses& uses) {
    for (const auto& [datum, use] : uses) {
      const auto producer = group_of_.find(datum.node);
      if (producer != group_of_.end() && !division_.is_kept_on_host(datum.node)) {
        groups_[producer->second].exports.emplace(datum, use.value);
      }
    }
  }

  const Division& division_;
  const Graph& graph_;
  const ir::Placement& placement_;
  std::size_t block_;
  std::vector<Group> groups_;
  std::vector<Makeup> makeups_;
  std::unordered_map<Value, std::size_t> group_of_;
  std::map<Values, std::vector<std::size_t>> latest_;
  std::unordered_set<Value> scalars_;
};

}  // namespace

Grouping group_block(const Division& division, std::size_t block, Span results, Span sizes) {
  return Grouper(division, block).run(results, sizes);
}

Group group_of_scalar(const Division& division, Value scalar) {
  std::size_t block = division.placement().home(scalar);
  while (!division.is_host_block(block)) block = division.placement()[block].parent;
  return Grouper(division, block).alone(scalar);
}

}  // namespace kiln::plan
