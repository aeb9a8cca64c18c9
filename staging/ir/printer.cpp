#include "staging/ir/printer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <unordered_map>

#include "staging/ir/fields.hpp"
#include "staging/ir/operations.hpp"
#include "staging/ir/placement.hpp"

namespace kiln::ir {
namespace {

/// Keeps a user's text on one line.
std::string quoted(std::string_view text) { return fmt::format("{:?}", text); }

std::string flag(bool is_set, std::string_view name) { return is_set ? fmt::format(".{}", name) : ""; }

std::string title_of(const Node& node) {
  using fmt::format;
  // clang-format off
  return match<std::string>(node,
      [](const Constant&) { return "constant"; },
      [](const Argument& x) { return format("argument.{}", x.position); },
      [](const Literal&) { return "literal"; },
      [](const Counter&) { return "counter"; },
      [](const Variable&) { return "variable"; },
      [](const Apply& x) { return format("{}{}", describe(x.op).name, flag(x.by_target, "by_target")); },
      [](const Read&) { return "read"; },
      [](const Check& x) { return "check" + flag(x.site.kind == Site::Kind::shape, "shape"); },
      [](const Project& x) { return format("project.{}", x.result); },
      [](const Generate&) { return "generate"; },
      [](const Fold& x) { return "fold" + flag(x.commutative, "commutative") + flag(x.repeated, "repeated"); },
      [](const Scan& x) { return format("scan.{}{}{}", x.axis, flag(x.exclusive, "exclusive"), flag(x.backward, "backward")); },
      [](const SegmentedFold&) { return "segmented_fold"; },
      [](const Permute& x) { return "permute" + flag(x.distinct, "distinct"); },
      [](const Filter&) { return "filter"; },
      [](const Sort&) { return "sort"; },
      [](const Cond&) { return "cond"; },
      [](const For&) { return "for"; },
      [](const While&) { return "while"; },
      [](const Function& x) { return "function" + flag(!x.foreign_name.empty(), x.foreign_name); },
      [](const Call&) { return "call"; },
      [](const Hint& x) { return format("hint.{}", static_cast<int>(x.role)); },
      [](const Contraction& x) { return format("contraction.{}.{}", fmt::join(x.left, ""), fmt::join(x.right, "")); },
      [](const Usable& x) { return "usable." + quoted(x.library.name); },
      [](const LibraryCall& x) { return "library_call." + quoted(x.library.name); },
      [](const Print& x) { return "print." + quoted(x.site.message); },
      [](const Report&) { return "report"; },
      [](const Load& x) { return format("load.{}", x.buffer); },
      [](const Store& x) { return format("store.{}", x.buffer); });
  // clang-format on
}

class Printer {
 public:
  Printer(const Graph& graph, Span roots, bool lists_arguments)
      : graph_(graph), placement_(graph, roots, [&](Value value) {
          return graph[value].is<Constant>() || (!lists_arguments && graph[value].is<Argument>());
        }) {}

  /// Constants stand for themselves. Other values are numbered as they first appear.
  std::string name(Value value) {
    const Node& node = graph_[value];
    if (node.is<Constant>()) return to_text(node.type.scalar, node.as<Constant>().bits);
    return fmt::format("%{}", numbers_.emplace(value, numbers_.size()).first->second);
  }

  std::string names(Span values) {
    return listed(values, [&](Value value) { return name(value); });
  }

  std::string declarations(Span values) {
    return listed(values, [&](Value value) { return declaration(value); });
  }

  void block(std::size_t number, std::string& out) {
    const std::string indent(2 * placement_[number].depth + 2, ' ');
    for (const Value value : placement_[number].nodes) {
      const Node& node = graph_[value];
      out += indent + (has_several_results(node) ? name(value) : declaration(value));
      out += " = " + title_of(node);
      const auto operands = std::span(node.operands).first(node.operands.size() - node.extents().size());
      if (!operands.empty()) out += " " + names(operands);
      if (node.is<Check>()) out += remark(node.as<Check>().site);
      for (const Region& region : node.regions) {
        out += fmt::format(" ({}) {{\n", declarations(region.parameters));
        block(placement_.inner(region), out);
        out += fmt::format("{0}  yield {1}\n{0}}}", indent, names(region.results));
      }
      out += '\n';
    }
  }

 private:
  template <class Show>
  static std::string listed(Span values, Show show) {
    return fmt::format("{}", fmt::join(each(values, show), ", "));
  }

  static std::string remark(const Site& site) {
    const std::string_view file = std::string_view(site.file).substr(site.file.rfind('/') + 1);
    return " else " + quoted(fmt::format("{}:{}: {}", file, site.line, site.message));
  }

  std::string declaration(Value value) {
    const Node& node = graph_[value];
    std::string text = name(value);
    if (node.is<Counter>()) return text + " < " + name(graph_.extent_of(value));
    text += fmt::format(": {}", name_of(node.type.scalar));
    return node.type.rank == 0 ? text : text + "[" + names(node.extents()) + "]";
  }

  const Graph& graph_;
  Placement placement_;
  std::unordered_map<Value, std::size_t> numbers_;
};

/// An array's type shows its extents, so only a result without fields needs them listed.
Values returned(const Program& program) {
  Values values;
  for (const PortValues& port : program.results) append(values, port.fields.empty() ? port.extents : port.fields);
  return values;
}

}  // namespace

std::string print(const Program& program) {
  Printer printer(program.graph, program.roots(), false);
  std::string out = fmt::format("program ({}) {{\n", printer.declarations(flattened(program.parameters)));
  printer.block(Placement::outermost, out);
  if (!program.requirements.empty()) out += fmt::format("  require {}\n", printer.names(program.requirements));
  if (!program.effects.empty()) out += fmt::format("  perform {}\n", printer.names(program.effects));
  return out + fmt::format("  return {}\n}}\n", printer.names(returned(program)));
}

std::string print(const Graph& graph, Span roots) {
  Printer printer(graph, roots, true);
  std::string out = "{\n";
  printer.block(Placement::outermost, out);
  return out + fmt::format("  yield {}\n}}\n", printer.names(roots));
}

}  // namespace kiln::ir
