#include "staging/ir/printer.hpp"

#include <fmt/core.h>

#include <array>
#include <unordered_map>

#include "staging/ir/operations.hpp"
#include "staging/ir/placement.hpp"

namespace kiln::ir {
namespace {

/// In the order of `Kind`.
constexpr std::array kind_names = {
    "constant", "argument", "literal", "counter",        "variable",     "apply",  "read", "check", "project",
    "generate", "fold",     "scan",    "segmented_fold", "permute",      "filter", "sort", "cond",  "for",
    "while",    "function", "call",    "usable",         "library_call", "report", "load", "store"};
static_assert(kind_names.size() == std::variant_size_v<Kind>);

/// Keeps a user's text on one line.
std::string quoted(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '\n') result += '\\';
    result += c == '\n' ? 'n' : c;
  }
  return result + '"';
}

std::string title_of(const Node& node) {
  if (node.is<Apply>())
    return std::string(describe(node.as<Apply>().op).name) + (node.is_by_target() ? ".by_target" : "");
  std::string title = kind_names.at(node.kind.index());
  if (node.is<Argument>()) title += fmt::format(".{}", node.as<Argument>().position);
  if (node.is<Project>()) title += fmt::format(".{}", node.as<Project>().result);
  if (node.is<Load>()) title += fmt::format(".{}", node.as<Load>().buffer);
  if (node.is<Store>()) title += fmt::format(".{}", node.as<Store>().buffer);
  if (node.is<Fold>() && node.as<Fold>().commutative) title += ".commutative";
  if (node.is<Fold>() && node.as<Fold>().repeated) title += ".repeated";
  if (node.is<Check>() && node.as<Check>().site.kind == Site::Kind::shape) title += ".shape";
  if (node.is<Function>() && !node.as<Function>().foreign_name.empty()) title += "." + node.as<Function>().foreign_name;
  if (node.is<Usable>()) title += "." + quoted(node.as<Usable>().library.name);
  if (node.is<LibraryCall>()) title += "." + quoted(node.as<LibraryCall>().library.name);
  if (node.is<Scan>()) {
    const Scan& scan = node.as<Scan>();
    title += fmt::format(".{}{}{}", scan.axis, scan.exclusive ? ".exclusive" : "", scan.backward ? ".backward" : "");
  }
  return title;
}

class Printer {
 public:
  Printer(const Graph& graph, std::span<const Value> roots, bool lists_arguments)
      : graph_(graph), placement_(graph, roots, [&](Value value) {
          return graph[value].is<Constant>() || (!lists_arguments && graph[value].is<Argument>());
        }) {}

  /// Constants stand for themselves. Other values are numbered as they first appear.
  std::string name(Value value) {
    const Node& node = graph_[value];
    if (node.is<Constant>()) return to_text(node.type.scalar, node.as<Constant>().bits);
    return fmt::format("%{}", numbers_.emplace(value, numbers_.size()).first->second);
  }

  std::string names(std::span<const Value> values) {
    return listed(values, [&](Value value) { return name(value); });
  }

  std::string declarations(std::span<const Value> values) {
    return listed(values, [&](Value value) { return declaration(value); });
  }

  void block(std::size_t number, std::string& out) {
    const std::string indent(2 * placement_[number].depth + 2, ' ');
    for (const Value value : placement_[number].nodes) {
      const Node& node = graph_[value];
      const bool typed = node.regions.empty() ? !node.is<Call, LibraryCall>() : node.is<Report>();
      out += indent + (typed ? declaration(value) : name(value));
      out += " = " + title_of(node);
      const auto operands = std::span(node.operands).first(node.operands.size() - node.extents().size());
      if (!operands.empty()) out += " " + names(operands);
      if (node.is<Check>()) out += remark(node.as<Check>().site);
      for (std::size_t k = 0; k < node.regions.size(); ++k) {
        out += fmt::format(" ({}) {{\n", declarations(node.regions[k].parameters));
        block(placement_.inner(value, k), out);
        out += fmt::format("{0}  yield {1}\n{0}}}", indent, names(node.regions[k].results));
      }
      out += '\n';
    }
  }

 private:
  template <class Show>
  static std::string listed(std::span<const Value> values, Show show) {
    std::string text;
    for (const Value value : values) text += (text.empty() ? "" : ", ") + show(value);
    return text;
  }

  static std::string remark(const Site& site) {
    const std::string_view file = std::string_view(site.file).substr(site.file.rfind('/') + 1);
    return " else " + quoted(fmt::format("{}:{}: {}", file, site.line, site.message));
  }

  std::string declaration(Value value) {
    const Node& node = graph_[value];
    std::string text = name(value);
    if (node.is<Counter>()) return text + " < " + name(node.operands[0]);
    text += fmt::format(": {}", name_of(node.type.scalar));
    return node.type.rank == 0 ? text : text + "[" + names(node.extents()) + "]";
  }

  const Graph& graph_;
  Placement placement_;
  std::unordered_map<Value, std::size_t> numbers_;
};

Values all_of(const std::vector<PortValues>& ports, bool with_extents) {
  Values values;
  for (const PortValues& port : ports) {
    if (with_extents || port.fields.empty()) values.insert(values.end(), port.extents.begin(), port.extents.end());
    values.insert(values.end(), port.fields.begin(), port.fields.end());
  }
  return values;
}

}  // namespace

std::string print(const Program& program) {
  Printer printer(program.graph, program.roots(), false);
  std::string out = fmt::format("program ({}) {{\n", printer.declarations(all_of(program.parameters, true)));
  printer.block(Placement::outermost, out);
  if (!program.requirements.empty()) out += fmt::format("  require {}\n", printer.names(program.requirements));
  return out + fmt::format("  return {}\n}}\n", printer.names(all_of(program.results, false)));
}

std::string print(const Graph& graph, std::span<const Value> roots) {
  Printer printer(graph, roots, true);
  std::string out = "{\n";
  printer.block(Placement::outermost, out);
  return out + fmt::format("  yield {}\n}}\n", printer.names(roots));
}

}  // namespace kiln::ir
