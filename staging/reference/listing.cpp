#include "staging/reference/listing.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <unordered_set>
#include <utility>

#include "staging/ir/fields.hpp"
#include "staging/ir/placement.hpp"

namespace kiln::reference {
namespace {

constexpr auto never = static_cast<Value>(std::numeric_limits<std::uint32_t>::max());

bool is_given(const Node& node) { return node.is<ir::Constant, ir::Argument, ir::Counter, ir::Variable>(); }

/// When arrays can be freed. An update that is the last user of its array takes the memory, and need not copy it.
class Lifetimes {
 public:
  using Place = std::pair<std::size_t, Value>;  ///< A block, and a value that it uses.

  Lifetimes(const ir::Program& program, const ir::Placement& placement) : graph_(program.graph), placement_(placement) {
    for (const Value root : program.roots()) note(root, never, ir::Placement::outermost);
    for (std::size_t block = 0; block < placement.size(); ++block) {
      for (const Value value : placement[block].nodes) {
        for (const Value operand : graph_[value].operands) note(operand, value, block);
        for (const ir::Region& region : graph_[value].regions) {
          for (const Value result : region.results) note(result, never, placement.inner(region));
        }
      }
    }
  }

  /// The last node of each block that needs each array, or `never` if it is among the block's results.
  [[nodiscard]] const std::map<Place, Value>& last_users() const { return last_; }

  /// Whether nothing after the block needs the value: it is the block's own, or this branch is its last user.
  [[nodiscard]] bool ends_in(std::size_t block, Value value) const {
    const ir::Block& here = placement_[block];
    if (captured_.contains(value) || has_many_counters(block)) return false;
    if (placement_.home(value) == block) return true;
    return graph_[here.owner].is<ir::Cond>() && last_.at({here.parent, value}) == here.owner &&
           ends_in(here.parent, value);
  }

  [[nodiscard]] bool has_many_counters(std::size_t block) const {
    const ir::Region* const region = placement_[block].region;
    return region != nullptr && region->parameters.size() > 1 && graph_[region->parameters.back()].is<ir::Counter>();
  }

 private:
  void note(Value used, Value user, std::size_t block) {
    const Node& node = graph_[used];
    if (node.is<ir::Argument>() || (node.type.rank == 0 && !has_several_results(node))) return;
    for (;; block = placement_[block].parent) {
      Value& last = last_[{block, used}];
      last = std::max(last, user);
      if (block == placement_.home(used)) return;
      user = placement_[block].owner;
      if (graph_[user].is<ir::Function>()) captured_.insert(used);
    }
  }

  const Graph& graph_;
  const ir::Placement& placement_;
  std::map<Place, Value> last_;
  std::unordered_set<Value> captured_;  ///< By a function, which may be called at any later time.
};

void order_by_counters(const Graph& graph, const Values& counters, BlockCode& code) {
  const auto last_used = [&](const Instruction& instruction) {
    std::size_t axis = counters.size() - 1;
    while (axis > 0 && !graph.depends_on(static_cast<Value>(instruction.target), counters[axis])) --axis;
    return axis;
  };
  std::ranges::stable_sort(code.instructions, {}, last_used);
  for (std::size_t axis = 0; axis < counters.size(); ++axis) {
    const auto first = std::ranges::lower_bound(code.instructions, axis, {}, last_used);
    code.first_using.push_back(first - code.instructions.begin());
  }
}

/// A scan's totals, or a filter's length, come after the arrays.
std::size_t count_of_results(const Graph& graph, const Node& node) {
  const std::size_t fields = fields_of(graph, node).count;
  return (node.is<ir::Scan>() ? 2 * fields : fields) + (node.is<ir::Filter>() ? 1 : 0);
}

Instruction decode(const Graph& graph, Value value) {
  using enum Instruction::Code;
  const Node& node = graph[value];
  Instruction instruction = {.code = node.is<ir::Read>() ? read : other, .node = &node, .target = index_of(value)};
  if (!node.is<ir::Apply>()) return instruction;
  instruction.code = node.chooses() ? choice : strict;
  instruction.evaluate = ir::describe(node.as<ir::Apply>().op).evaluate;
  instruction.operand_type = graph.type_of(as_binary(node).left);
  for (std::size_t k = 0; k < instruction.operands.size(); ++k) {
    instruction.operands[k] = index_of(node.operands[std::min(k, node.operands.size() - 1)]);
  }
  return instruction;
}

}  // namespace

Listing::Listing(const ir::Program& program) : register_count(program.graph.size()) {
  const Graph& graph = program.graph;
  const ir::Placement placement(graph, program.roots(), [&](Value value) { return is_given(graph[value]); });
  const std::unordered_set<Value> requirements(program.requirements.begin(), program.requirements.end());
  std::vector<std::size_t> first_results(graph.size());
  std::vector<Instruction*> instruction_of(graph.size());
  blocks.resize(placement.size());
  // A block comes after its parent, and a node after what it uses.
  for (std::size_t block = 0; block < placement.size(); ++block) {
    blocks[block].instructions.reserve(placement[block].nodes.size());
    for (const Value value : placement[block].nodes) {
      const Node& node = graph[value];
      Instruction& instruction = blocks[block].instructions.emplace_back(decode(graph, value));
      instruction_of[index_of(value)] = &instruction;
      const ir::Fields fields = fields_of(graph, node);
      instruction.field_count = fields.count;
      first_results[index_of(value)] = std::exchange(register_count, register_count + count_of_results(graph, node));
      instruction.first_result = first_results[index_of(node.is<ir::Project>() ? as_project(node).whole : value)];
      if (!fields.regions.empty()) instruction.first_block = placement.inner(*fields.regions.front().region);
      instruction.is_requirement = requirements.contains(value);
    }
  }

  const Lifetimes lifetimes(program, placement);
  for (const auto& [place, user] : lifetimes.last_users()) {
    const auto [block, value] = place;
    if (!lifetimes.ends_in(block, value)) continue;
    std::vector<std::size_t>& dead = user == never ? blocks[block].given : instruction_of[index_of(user)]->dead;
    if (graph[value].type.rank > 0) dead.push_back(index_of(value));
    for (std::size_t k = 0; k < count_of_results(graph, graph[value]); ++k)
      dead.push_back(first_results[index_of(value)] + k);
    if (user != never && graph[user].is<ir::For, ir::While>() &&
        !lifetimes.last_users().contains({placement.inner(as_loop(graph[user]).step), value}))
      instruction_of[index_of(user)]->taken.push_back(index_of(value));
  }
  for (std::size_t block = 0; block < placement.size(); ++block) {
    if (lifetimes.has_many_counters(block))
      order_by_counters(graph, placement[block].region->parameters, blocks[block]);
  }
}

}  // namespace kiln::reference
