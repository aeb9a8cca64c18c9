#include <algorithm>
#include <unordered_set>

#include "staging/ir/operations.hpp"
#include "staging/passes/copy.hpp"
#include "staging/passes/passes.hpp"

namespace kiln::passes {
namespace {

using ir::Node;
using ir::Value;
using ir::Values;

bool is_dense(const ir::Port& port) {
  return port.fields.size() == 1 && port.stride == ir::size_of(port.fields[0].type);
}

Values copy_of(ir::Graph& graph, const Values& arrays, std::span<const Value> extents) {
  return generate(graph, extents, graph[arrays[0]].location, [&](const Values& counters) {
    Values fields;
    for (const Value array : arrays) fields.push_back(read(graph, array, counters));
    return fields;
  });
}

/// Whether these are results of one collective, none of them yet in `taken`. If so, it takes them.
bool take_in_place(const ir::Graph& graph, const Values& fields, std::unordered_set<Value>& taken) {
  const bool possible = std::all_of(fields.begin(), fields.end(), [&](Value field) {
    const Node& node = graph[field];
    return node.is<ir::Project>() && graph[node.operands[0]].is_collective() &&
           node.operands[0] == graph[fields[0]].operands[0] && !taken.contains(field) &&
           std::count(fields.begin(), fields.end(), field) == 1;
  });
  if (possible) taken.insert(fields.begin(), fields.end());
  return possible;
}

}  // namespace

ir::Program isolate_arrays(const ir::Program& program, const Request& /*request*/) {
  const ir::Graph& source = program.graph;
  std::unordered_set<Value> interleaved;
  for (std::size_t port = 0; port < program.parameters.size(); ++port) {
    const Values& fields = program.parameters[port].fields;
    if (!is_dense(program.signature.parameters[port])) interleaved.insert(fields.begin(), fields.end());
  }
  std::vector<bool> in_place;
  std::unordered_set<Value> taken;
  for (std::size_t port = 0; port < program.results.size(); ++port) {
    const auto& [extents, fields] = program.results[port];
    in_place.push_back(extents.empty() || take_in_place(source, fields, taken));
    if (in_place.back() && !is_dense(program.signature.results[port])) interleaved.insert(fields.begin(), fields.end());
  }

  ir::Program isolated;
  ir::Graph& graph = isolated.graph;
  Copies copies(source, graph);
  const auto pack = [&](const Values& originals, Values& passed) {
    for (std::size_t k = 0; k < passed.size(); ++k) {
      const Node& node = source[originals[k]];
      if (node.type.rank > 0 && (node.is<ir::Literal>() || interleaved.contains(originals[k]))) {
        passed[k] = copy_of(graph, {passed[k]}, graph[passed[k]].extents())[0];
      }
    }
  };
  for (const Value value : source.reachable(interface_of(program))) {
    Node node = copies.translate(source[value]);
    if (node.is<ir::Cond, ir::For, ir::While>()) {
      pack(source[value].operands, node.operands);
      for (std::size_t k = 0; k < node.regions.size(); ++k)
        pack(source[value].regions[k].results, node.regions[k].results);
    }
    copies[value] = copies.add(std::move(node));
  }
  copy_interface(program, isolated, [&](Value value) { return copies[value]; });
  for (std::size_t port = 0; port < isolated.results.size(); ++port) {
    Values& fields = isolated.results[port].fields;
    if (!in_place[port]) fields = copy_of(graph, fields, graph[fields[0]].extents());
  }
  return isolated;
}

}  // namespace kiln::passes
