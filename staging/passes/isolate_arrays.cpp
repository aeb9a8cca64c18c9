#include <algorithm>
#include <unordered_set>

#include "staging/ir/library.hpp"
#include "staging/passes/copy.hpp"
#include "staging/passes/passes.hpp"

namespace kiln::passes {
namespace {

using ir::Node;
using ir::Value;
using ir::Values;

Values copy_of(ir::Graph& graph, const Values& arrays) {
  return generate(graph, graph[arrays[0]].extents(), graph[arrays[0]].location, [&](const Values& counters) {
    Values fields;
    for (const Value array : arrays) fields.push_back(read(graph, array, counters));
    return fields;
  });
}

/// The layout in which a library writes one field of its results, and the field's place in that layout.
std::pair<const ir::Port*, std::size_t> library_result(const ir::Graph& graph, const Node& project) {
  const ir::Port* port = graph[project.operands[0]].as<ir::LibraryCall>().signature.results.data();
  std::size_t field = project.as<ir::Project>().result;
  for (; field >= port->fields.size(); ++port) field -= port->fields.size();
  return {port, field};
}

class Isolator {
 public:
  Isolator(const ir::Program& program, ir::Program& isolated)
      : program_(program), source_(program.graph), isolated_(isolated), copies_(source_, isolated.graph) {}

  void run() {
    for (std::size_t port = 0; port < program_.parameters.size(); ++port) {
      note_layout(program_.parameters[port].fields, program_.signature.parameters[port]);
    }
    std::vector<bool> in_place;
    for (std::size_t port = 0; port < program_.results.size(); ++port) {
      in_place.push_back(take_in_place(program_.results[port].fields, program_.signature.results[port]));
    }
    for (const Value value : source_.reachable(interface_of(program_))) copies_[value] = copy(source_[value]);
    copy_interface(program_, isolated_, [&](Value value) { return copies_[value]; });
    for (std::size_t port = 0; port < isolated_.results.size(); ++port) {
      Values& fields = isolated_.results[port].fields;
      if (!in_place[port]) fields = copy_of(isolated_.graph, fields);
    }
  }

 private:
  [[nodiscard]] bool is_from_library(const Node& node) const {
    return node.is<ir::Project>() && source_[node.operands[0]].is<ir::LibraryCall>();
  }

  void note_layout(const Values& fields, const ir::Port& layout) {
    if (!is_dense(layout)) interleaved_.insert(fields.begin(), fields.end());
  }

  /// Whether one node makes all these fields, and can write them straight to a result. It then has to.
  bool take_in_place(const Values& fields, const ir::Port& layout) {
    if (layout.rank == 0) return true;
    for (std::size_t k = 0; k < fields.size(); ++k) {
      const Node& node = source_[fields[k]];
      if (!node.is<ir::Project>() || node.operands[0] != source_[fields[0]].operands[0] || taken_.contains(fields[k]) ||
          std::count(fields.begin(), fields.end(), fields[k]) > 1) {
        return false;
      }
      if (is_from_library(node)) {
        const auto [port, field] = library_result(source_, node);
        if (port != library_result(source_, source_[fields[0]]).first || *port != layout || field != k) return false;
      } else if (!source_[node.operands[0]].is_collective()) {
        return false;
      }
    }
    taken_.insert(fields.begin(), fields.end());
    note_layout(fields, layout);
    return true;
  }

  Value densely(Value value) {
    const Node& node = source_[value];
    const bool is_sparse = node.is<ir::Literal>() || interleaved_.contains(value) ||
                           (is_from_library(node) && !is_dense(*library_result(source_, node).first));
    return node.type.rank > 0 && is_sparse ? copy_of(isolated_.graph, {copies_[value]})[0] : copies_[value];
  }

  Values densely(Values values) {
    for (Value& value : values) value = densely(value);
    return values;
  }

  Values laid_out(const Values& fields, const ir::Port& layout) {
    if (layout.rank == 0 || fields.empty() || is_dense(layout)) return densely(fields);
    for (std::size_t port = 0; port < program_.parameters.size(); ++port) {
      if (program_.parameters[port].fields == fields && program_.signature.parameters[port] == layout)
        return copies_(fields);
    }
    return copy_of(isolated_.graph, copies_(fields));
  }

  Value copy(const Node& original) {
    Node node = copies_.translate(original);
    if (node.is<ir::Cond, ir::For, ir::While>()) {
      node.operands = densely(original.operands);
      for (std::size_t k = 0; k < node.regions.size(); ++k)
        node.regions[k].results = densely(original.regions[k].results);
    } else if (node.is<ir::LibraryCall>()) {
      auto next = node.operands.begin();
      auto layout = node.as<ir::LibraryCall>().signature.parameters.begin();
      for (const auto& [extents, fields] : ir::library_ports(original).arguments) {
        next = std::ranges::copy(laid_out(fields, *layout++), next + std::ssize(extents)).out;
      }
    }
    return copies_.add(std::move(node));
  }

  const ir::Program& program_;
  const ir::Graph& source_;
  ir::Program& isolated_;
  Copies copies_;
  std::unordered_set<Value> taken_;        ///< Written straight to a result.
  std::unordered_set<Value> interleaved_;  ///< Lie among other fields, in an argument or a result.
};

}  // namespace

ir::Program isolate_arrays(const ir::Program& program, const Request& /*request*/) {
  ir::Program isolated;
  Isolator(program, isolated).run();
  return isolated;
}

}  // namespace kiln::passes
