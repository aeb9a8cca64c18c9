#include "specialise/plan/groups.hpp"

#include <algorithm>

#include "staging/passes/algebra.hpp"
#include "staging/passes/copy.hpp"
#include "staging/passes/flow.hpp"
#include "staging/passes/storage.hpp"

namespace kiln::plan {

using ir::Node;
using ir::Value;
using ir::Values;

Datum datum_of(const ir::Graph& graph, Value value) {
  const Node& node = graph[value];
  return node.is<ir::Project>() ? Datum{node.operands[0], node.as<ir::Project>().result} : Datum{value};
}

Residence::Residence(const ir::Program& program) : graph_(program.graph), placement_(graph_, program.roots()) {
  // Inner blocks come after outer ones.
  for (std::size_t block = placement_.size(); block-- > 1;) {
    const Node& owner = graph_[placement_[block].owner];
    if (placement_[block].in_element || !owner.is<ir::Cond, ir::For, ir::While>()) continue;
    const Values& nodes = placement_[block].nodes;
    const Values& results = owner.regions[0].results;
    if (std::any_of(nodes.begin(), nodes.end(),
                    [&](Value x) {
                      return graph_[x].is_collective() || graph_[x].is<ir::LibraryCall>() || is_host_control(x);
                    }) ||
        std::any_of(results.begin(), results.end(), [&](Value x) { return graph_[x].type.rank > 0; })) {
      host_control_.insert(placement_[block].owner);
    }
  }
  const passes::Flow flow(graph_, program.roots());
  const auto is_seed = [&](Value value) {
    const Node& node = graph_[value];
    // The host waits for a filter's length at once.
    return node.is<ir::Read>() ||
           (node.is<ir::Project>() && !is_host_control(node.operands[0]) && !graph_[node.operands[0]].is<ir::Filter>());
  };
  on_device_ = flow.spread(is_seed, [&](Value value) {
    if (graph_[value].is<ir::Project, ir::Variable>()) return flow.origins(value);
    Values sources;
    if (graph_[value].is<ir::Apply, ir::Report>())
      graph_[value].for_each_use([&](Value used) { sources.push_back(used); });
    // A report's anchors are not computed.
    if (graph_[value].is<ir::Report>())
      sources.erase(sources.begin() + 2, sources.begin() + std::ssize(graph_[value].operands));
    return sources;
  });
}

namespace {

/// Beyond this, more members would cost registers and compile time, and save little.
constexpr std::size_t most_members = 128;

class Grouper {
 public:
  Grouper(const Residence& residence, std::size_t block)
      : residence_(residence), graph_(residence.graph()), placement_(residence.placement()), block_(block) {}

  Grouping run(std::span<const Value> results, std::span<const Value> sizes) {
    for (const Value value : placement_[block_].nodes) {
      const Node& node = graph_[value];
      if (residence_.is_host_control(value) && passes::has_initial_fields(node)) {
        for (const Value initial : std::span(node.operands).last(node.regions[0].results.size())) add_scalar(initial);
      }
      if (node.is_collective() || node.is<ir::Cond, ir::For, ir::While, ir::Call, ir::LibraryCall>()) add_member(value);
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

 private:
  /// What is known of a group's members, to decide who else may join.
  struct Makeup {
    bool is_open = false;  ///< Only maps, folds and scalar work.
    bool has_fold = false;
    bool has_rows = false;
  };

  [[nodiscard]] bool is_datum(Value value) const {
    const Node& node = graph_[value];
    if (node.is<ir::Argument, ir::Literal>()) return true;
    if (!node.is<ir::Project, ir::Variable, ir::Counter>()) return false;
    return placement_[placement_.home(node.is<ir::Project>() ? node.operands[0] : value)].depth <=
           placement_[block_].depth;
  }

  [[nodiscard]] Uses uses_of(Values pending, std::span<const Value> counters) const {
    Uses uses;
    std::unordered_set<Value> seen;
    const auto note = [&](Value value, bool pointwise) {
      Use& use = uses.try_emplace(datum_of(graph_, value), Use{value}).first->second;
      use.pointwise = use.pointwise && pointwise;
      passes::append(pending, graph_[value].extents());
    };
    while (!pending.empty()) {
      const Value value = pending.back();
      pending.pop_back();
      if (!seen.insert(value).second) continue;
      const Node& node = graph_[value];
      if (is_datum(value)) {
        note(value, false);
      } else if (node.is<ir::Read>() && is_datum(node.operands[0])) {
        note(node.operands[0],
             std::equal(node.operands.begin() + 2, node.operands.end(), counters.begin(), counters.end()));
        passes::append(pending, std::span(node.operands).subspan(1));
      } else {
        node.for_each_use([&](Value used) { pending.push_back(used); });
        for (const ir::Region& region : node.regions) passes::append(pending, region.parameters);
      }
    }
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
    return std::all_of(uses.begin(), uses.end(), [&](const auto& use) {
      const auto producer = group_of_.find(use.first.node);
      return producer == group_of_.end() || producer->second != group || predicate(use.second);
    });
  }

  [[nodiscard]] bool accepts(std::size_t group, const Values& extents, const Makeup& newcomer) const {
    const Makeup& present = makeups_[group];
    if (groups_[group].members.size() >= most_members || groups_[group].extents != extents) return false;
    if (!present.is_open) return !newcomer.has_fold && !newcomer.has_rows;
    return !(present.has_fold && newcomer.has_rows) && !(present.has_rows && newcomer.has_fold);
  }

  /// The group of its producer if it can follow there, else the latest over the same space, else a new one.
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
      const auto sibling = latest_.find(extents);
      if (sibling != latest_.end() && producer < sibling->second && accepts(sibling->second, extents, makeup))
        return sibling->second;
      latest_[extents] = groups_.size();
    }
    groups_.push_back({{}, {}, extents, {}, {}});
    makeups_.push_back(makeup);
    return groups_.size() - 1;
  }

  std::size_t join(const Values& extents, const Makeup& makeup, const Uses& uses) {
    const std::size_t group = choose_group(extents, makeup, uses);
    makeups_[group].has_fold = makeups_[group].has_fold || makeup.has_fold;
    makeups_[group].has_rows = makeups_[group].has_rows || makeup.has_rows;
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
    const bool is_map_or_fold = node.is<ir::Generate, ir::Fold>();
    const Makeup makeup = {
        is_map_or_fold || (node.is<ir::Cond, ir::For, ir::While, ir::Call>() && !residence_.is_host_control(value)),
        node.is<ir::Fold>(), node.is<ir::Generate>() && passes::has_long_fold(graph_, placement_, value)};
    Values extents;
    if (is_map_or_fold || node.is<ir::Scan, ir::Sort, ir::SegmentedFold>()) {
      extents = passes::extents_of(graph_, node.regions[node.is<ir::SegmentedFold>() ? 2 : 0].parameters);
    }
    const std::size_t group =
        join(extents, makeup, uses_of({value}, is_map_or_fold ? node.regions[0].parameters : Values{}));
    groups_[group].members.push_back(value);
    group_of_[value] = group;
  }

  /// Returns whether some group computes it.
  bool add_scalar(Value value) {
    if (graph_[value].type.rank > 0 || !residence_.is_on_device(value) || is_datum(value)) return false;
    if (scalars_.insert(value).second) {
      const std::size_t group = join({}, {.is_open = true}, uses_of({value}, {}));
      groups_[group].scalars.push_back(value);
    }
    return true;
  }

  void note_exports(const Uses& uses) {
    for (const auto& [datum, use] : uses) {
      if (const auto producer = group_of_.find(datum.node); producer != group_of_.end()) {
        groups_[producer->second].exports.emplace(datum, use.value);
      }
    }
  }

  const Residence& residence_;
  const ir::Graph& graph_;
  const ir::Placement& placement_;
  std::size_t block_;
  std::vector<Group> groups_;
  std::vector<Makeup> makeups_;
  std::unordered_map<Value, std::size_t> group_of_;
  std::map<Values, std::size_t> latest_;
  std::unordered_set<Value> scalars_;
};

}  // namespace

Grouping group_block(const Residence& residence, std::size_t block, std::span<const Value> results,
                     std::span<const Value> sizes) {
  return Grouper(residence, block).run(results, sizes);
}

}  // namespace kiln::plan
