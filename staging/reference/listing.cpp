#include "staging/reference/listing.hpp"

#include <algorithm>
#include <limits>
#include <unordered_set>

#include "staging/ir/fields.hpp"
#include "staging/ir/placement.hpp"

namespace kiln::reference {
namespace {

constexpr auto never = static_cast<Value>(std::numeric_limits<std::uint32_t>::max());

bool is_given(const Node& node) { return node.is<ir::Constant, ir::Argument, ir::Counter, ir::Variable>(); }

/// For each value, the last node of its own block that needs it, or `never` if it must outlast the block.
std::vector<Value> find_last_users(const ir::Program& program, const ir::Placement& placement) {
  const Graph& graph = program.graph;
  std::vector<Value> last(graph.size());
  const auto note = [&](Value used, Value user, std::size_t block) {
    if (is_given(graph[used])) return;
    for (; block != placement.home(used); block = placement[block].parent) {
      user = placement[block].owner;
      if (graph[user].is<ir::Function>()) last[index_of(used)] = never;
    }
    last[index_of(used)] = std::max(last[index_of(used)], user);
  };
  for (const Value root : program.roots()) note(root, never, ir::Placement::outermost);
  for (std::size_t block = 0; block < placement.size(); ++block) {
    for (const Value value : placement[block].nodes) {
      const Node& node = graph[value];
      for (const Value operand : node.operands) note(operand, value, block);
      for (const ir::Region& region : node.regions) {
        for (const Value result : region.results) note(result, never, placement.inner(region));
      }
    }
  }
  return last;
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
  const std::vector<Value> last_users = find_last_users(program, placement);
  const std::unordered_set<Value> requirements(program.requirements.begin(), program.requirements.end());

  std::vector<std::size_t> first_results(graph.size());
  std::vector<std::vector<std::size_t>> dead_after(graph.size());
  blocks.resize(placement.size());
  // A block comes after its parent, and a node after what it uses.
  for (std::size_t block = 0; block < placement.size(); ++block) {
    for (const Value value : placement[block].nodes) {
      const Node& node = graph[value];
      Instruction& instruction = blocks[block].emplace_back(decode(graph, value));
      const ir::Fields fields = fields_of(graph, node);
      instruction.field_count = fields.count;
      // A scan's totals, or a filter's length, come after the arrays.
      const std::size_t results =
          (node.is<ir::Scan>() ? 2 * fields.count : fields.count) + (node.is<ir::Filter>() ? 1 : 0);
      first_results[index_of(value)] = register_count;
      register_count += results;
      instruction.first_result = first_results[index_of(node.is<ir::Project>() ? as_project(node).whole : value)];
      if (!fields.regions.empty()) instruction.first_block = placement.inner(*fields.regions.front().region);
      instruction.is_requirement = requirements.contains(value);
      instruction.dead = std::move(dead_after[index_of(value)]);

      const Value last_user = last_users[index_of(value)];
      if (last_user == never) continue;
      std::vector<std::size_t>& dead = dead_after[index_of(last_user)];
      if (node.type.rank > 0) dead.push_back(index_of(value));
      for (std::size_t k = 0; k < results; ++k) dead.push_back(instruction.first_result + k);
    }
  }
}

}  // namespace kiln::reference
