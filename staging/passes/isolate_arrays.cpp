// Adds copies of the arrays that must lie in memory in a certain way, so that the planner never has to.
//
//   return xs, an argument      becomes     return generate (i) { xs[i] }
//
// After this pass each array result is made by one collective, which can write it straight to the caller's memory, with
// the fields of an element side by side. The arrays that loops and branches pass on are *dense*: one field, without
// gaps. Those that a library takes have its layout. Most of the copies cost nothing, since fusion inlines their source.
#include <algorithm>
#include <range/v3/view/zip.hpp>
#include <unordered_set>

#include "staging/passes/copy.hpp"
#include "staging/passes/passes.hpp"

namespace kiln::passes {
namespace {

Values copy_of(const ir::Builder& b, const Values& arrays) {
  const Node& first = b.graph()[arrays.front()];
  const auto element = [&](const Values& at) { return b.read({{}, arrays}, at); };
  return b.generate(to_values(first.extents()), element, first.location).fields;
}

/// The layout in which a library writes one field of its results, and the field's place in that layout.
std::pair<const ir::Port*, std::size_t> library_result(const Graph& graph, const Node& project) {
  const ir::Port* port = graph[as_project(project).whole].as<ir::LibraryCall>().signature.results.data();
  std::size_t field = project.as<ir::Project>().result;
  for (; field >= port->fields.size(); ++port) field -= port->fields.size();
  return {port, field};
}

class Isolator {
 public:
  explicit Isolator(const ir::Program& program)
      : program_(program), source_(program.graph), b_(isolated_.graph), copies_(source_, b_) {}

  ir::Program run() {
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
      if (!in_place[port]) fields = copy_of(b_, fields);
    }
    return std::move(isolated_);
  }

 private:
  [[nodiscard]] bool is_from_library(Value array) const { return source_.maker_of<ir::LibraryCall>(array) != nullptr; }

  /// Whether a library writes just these fields, in this layout.
  [[nodiscard]] bool is_one_library_result(const Values& fields, const ir::Port& layout) const {
    for (std::size_t k = 0; k < fields.size(); ++k) {
      if (!is_from_library(fields[k])) return false;
      const Node& first = source_[fields[0]];
      const auto [port, field] = library_result(source_, source_[fields[k]]);
      if (port != library_result(source_, first).first || *port != layout || field != k) return false;
    }
    return true;
  }

  void note_layout(const Values& fields, const ir::Port& layout) {
    if (!is_dense(layout)) interleaved_.insert(fields.begin(), fields.end());
  }

  /// Whether one node makes all these fields, and can write them straight to a result. It then has to.
  bool take_in_place(const Values& fields, const ir::Port& layout) {
    if (layout.rank == 0) return true;
    for (std::size_t k = 0; k < fields.size(); ++k) {
      const Node& node = source_[fields[k]];
      if (!node.is<ir::Project>() || as_project(node).whole != as_project(source_[fields[0]]).whole ||
          taken_.contains(fields[k]) || std::ranges::count(fields, fields[k]) > 1) {
        return false;
      }
    }
    const bool is_collective = fields.empty() || source_[as_project(source_[fields[0]]).whole].is_collective();
    if (!is_collective && !is_one_library_result(fields, layout)) return false;
    taken_.insert(fields.begin(), fields.end());
    note_layout(fields, layout);
    return true;
  }

  Value densely(Value value) {
    const Node& node = source_[value];
    const bool is_sparse = node.is<ir::Literal>() || interleaved_.contains(value) ||
                           (is_from_library(value) && !is_dense(*library_result(source_, node).first));
    return node.type.rank > 0 && is_sparse ? copy_of(b_, {copies_[value]})[0] : copies_[value];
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
    return is_one_library_result(fields, layout) ? copies_(fields) : copy_of(b_, copies_(fields));
  }

  Value copy(const Node& original) {
    Node node = copies_.translate(original);
    if (node.is<ir::Cond, ir::For, ir::While>()) {
      node.operands = densely(original.operands);
      for (auto&& [from, region] : ranges::views::zip(original.regions, node.regions))
        region.results = densely(from.results);
    } else if (node.is<ir::LibraryCall>()) {
      ir::LibraryParts parts = as_library_call(node);
      const ir::LibraryParts given = as_library_call(original);
      const auto& call = node.as<ir::LibraryCall>();
      for (auto&& [to, from, layout] : ranges::views::zip(parts.arguments, given.arguments, call.signature.parameters))
        to.fields = laid_out(from.fields, layout);
      return b_.library_call(call, parts, node.location);
    }
    return b_.add_copy(std::move(node));
  }

  const ir::Program& program_;
  const Graph& source_;
  ir::Program isolated_;
  simplify::Builder b_;
  ir::Copier copies_;
  std::unordered_set<Value> taken_;        ///< Written straight to a result.
  std::unordered_set<Value> interleaved_;  ///< Lie among other fields, in an argument or a result.
};

}  // namespace

ir::Program isolate_arrays(ir::Program&& program, const Request& /*request*/) { return Isolator(program).run(); }

}  // namespace kiln::passes
