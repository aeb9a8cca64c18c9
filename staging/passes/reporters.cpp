#include "staging/passes/reporters.hpp"

#include <algorithm>

namespace kiln::passes {
namespace {

/// Whether a node does no more than pass on values from outside it, which are then added to `used`.
bool only_passes_on(const Graph& graph, Value value, Values& used) {
  const Node& node = graph[value];
  if (!node.is<ir::Apply, ir::Read, ir::Generate, ir::Fold, ir::LibraryCall>()) return false;
  Values inner;
  bool holds_report = false;
  ir::walk({&value, 1}, [&](Value part, const auto& visit) {
    if (!graph.can_fail(part)) return;
    if (part != value && !graph.depends_on(part, inner)) return used.push_back(part);
    holds_report = holds_report || graph[part].is<ir::Report, ir::Cond, ir::Call>();
    for (const ir::Region& region : graph[part].regions) append(inner, region.parameters);
    graph[part].for_each_use(visit);
  });
  return !holds_report;
}

/// A `bool` that needs all of a scalar or an array.
Value touching(const ir::Builder& b, Value x) {
  const Values extents = to_values(b.graph()[x].extents());
  const auto is_odd = [&](const Values& at) {
    const Value element = at.empty() ? x : b.read(x, at);
    return Values{b.apply(Op::not_equal, {element, element})};
  };
  if (extents.empty()) return is_odd({}).front();
  const Values none = {b.boolean(false)};
  const auto either = [&](const Values& p, const Values& q) { return Values{b.apply(Op::bit_or, {p[0], q[0]})}; };
  return b.fold({.commutative = true}, b.region(extents, is_odd), none, b.combine(none, either)).front();
}

}  // namespace

Value just_reports(const ir::Builder& b, Value value) {
  const Graph& graph = b.graph();
  Value all = b.boolean(false);
  ir::walk({&value, 1}, [&](Value part, const auto& visit) {
    if (!graph.can_fail(part)) return;
    Values used;
    const bool is_result = graph[part].is<ir::Project>();
    if (!only_passes_on(graph, is_result ? as_project(graph[part]).whole : part, used)) {
      all = b.apply(Op::bit_or, {all, touching(b, part)});
      return;
    }
    std::ranges::for_each(used, visit);
    std::ranges::for_each(graph[part].extents(), visit);
  });
  return all;
}

}  // namespace kiln::passes
