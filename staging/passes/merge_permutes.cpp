// Makes one permute of those that send their elements to the same places, so that the keys are read once:
//
//   sums   = permute (i) { xs[i] to keys[i] } by +
//   counts = permute (i) { 1 to keys[i] } by +          become     permute (i) { (xs[i], 1) to keys[i] } by (+, +)
//
// It takes only operators that combine each field by one plain operation, since a GPU would otherwise need a lock for
// the merged element. It leaves updates alone, as each of those may be done in place.
#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

#include "staging/ir/placement.hpp"
#include "staging/passes/copy.hpp"
#include "staging/passes/passes.hpp"
#include "staging/simplify/rewriter.hpp"

namespace kiln::passes {
namespace {

constexpr std::size_t most_fields = 16;

bool may_merge(const Graph& graph, const Node& permute) {
  const auto [element, combine, defaults, position] = as_permute(permute);
  for (std::size_t k = 0; k < combine.results.size(); ++k) {
    const Node& result = graph[combine.results[k]];
    const auto applies = [&](Op op) { return result.applies(op); };
    const Values sides = {left_side(combine)[k], right_side(combine)[k]};
    if (std::ranges::none_of(std::array{Op::add, Op::min, Op::max, Op::bit_and, Op::bit_or, Op::bit_xor}, applies) ||
        !std::ranges::is_permutation(result.operands, sides)) {
      return false;
    }
  }
  return !permute.as<ir::Permute>().distinct && graph.copied_by(defaults).empty();
}

/// Numbers expressions, so that those of two permutes are equal if they differ only in their counters and in the
/// lines that their reports name.
class Numbering {
 public:
  explicit Numbering(const Graph& graph) : graph_(graph) {}

  /// The number of a permute's position, and those of the conditions under which computing it fails.
  std::pair<std::size_t, std::set<std::size_t>> of_position(const Node& permute) {
    const Span counters = counters_of(permute);
    const Value position = as_permute(permute).position;
    const auto is_open = [&](Value x) {
      return graph_[x].is<ir::Apply, ir::Read, ir::Report>() && graph_.depends_on(x, counters);
    };
    const auto follow = [&](Value x, const auto& visit) {
      if (is_open(x)) std::ranges::for_each(graph_[x].operands, visit);
    };
    std::unordered_map<Value, std::size_t> numbers;
    std::set<std::size_t> failures;
    for (const Value value : ir::walk({&position, 1}, follow)) {
      const Node& node = graph_[value];
      if (const auto axis = std::ranges::find(counters, value); axis != counters.end()) {
        numbers[value] = number_of({node.kind.index(), static_cast<std::size_t>(axis - counters.begin()), 0});
      } else if (!is_open(value)) {
        numbers[value] = number_of({index_of(value)});
      } else if (node.is<ir::Report>()) {
        failures.insert(numbers.at(as_report(node).failed));
        numbers[value] = numbers.at(as_report(node).value);
      } else {
        std::vector<std::size_t> parts = each(node.operands, [&](Value operand) { return numbers.at(operand); });
        const auto* apply = std::get_if<ir::Apply>(&node.kind);
        if (apply != nullptr && ir::describe(apply->op).commutative) std::ranges::sort(parts);
        parts.insert(parts.begin(), {node.kind.index(), static_cast<std::size_t>(node.type.scalar),
                                     apply != nullptr ? static_cast<std::size_t>(apply->op) : 0});
        numbers[value] = number_of(std::move(parts));
      }
    }
    return {numbers.at(position), failures};
  }

 private:
  std::size_t number_of(std::vector<std::size_t> parts) {
    return known_.try_emplace(std::move(parts), known_.size()).first->second;
  }

  const Graph& graph_;
  std::map<std::vector<std::size_t>, std::size_t> known_;
};

/// Whether a GPU's block could keep a copy of each target by itself, but not of all of them together.
bool outgrows_bins(const Graph& graph, const Values& permutes, const Schedule& schedule) {
  ir::Wide size = 1;
  for (const Value extent : graph.extents_of(as_permute(graph[permutes.front()]).defaults.parameters))
    size *= graph.known(extent).value_or(0);
  std::size_t bytes = 0;
  for (const Value permute : permutes) {
    for (const Value field : as_permute(graph[permute]).combine.results) bytes += ir::size_of(graph.type_of(field));
  }
  return size * bytes > schedule.cuda.bin_bytes && size * bytes <= schedule.cuda.bin_bytes * std::ssize(permutes);
}

/// The lists of permutes that become one. Those of one list have equally long chains of permutes before them. So none
/// needs another's result, not even by way of a second list.
std::vector<Values> find_partners(const ir::Program& program, const Schedule& schedule) {
  const Graph& graph = program.graph;
  const ir::Placement placement(graph, program.roots());
  Numbering numbering(graph);
  using Likeness =
      std::tuple<std::size_t, std::size_t, Values, std::size_t, std::pair<std::size_t, std::set<std::size_t>>>;
  std::map<Likeness, std::pair<Values, std::size_t>> classes;  // With their count of fields.
  std::vector<std::size_t> depths(graph.size());
  for (const Value value : graph.reachable(program.roots())) {
    const Node& node = graph[value];
    std::size_t& depth = depths[index_of(value)];
    node.for_each_use([&](Value used) { depth = std::max(depth, depths[index_of(used)]); });
    if (!node.is<ir::Permute>()) continue;
    ++depth;
    if (!may_merge(graph, node)) continue;
    auto& [permutes, fields] =
        classes[{placement.home(value), depth, node.operands, counters_of(node).size(), numbering.of_position(node)}];
    fields += as_permute(node).combine.results.size();
    if (fields <= most_fields) permutes.push_back(value);
  }
  std::vector<Values> partners;
  for (const auto& [likeness, members] : classes) {
    if (members.first.size() > 1 && !outgrows_bins(graph, members.first, schedule)) partners.push_back(members.first);
  }
  return partners;
}

/// Adds the permute that has the fields of them all. It takes the first one's position.
Value add_merged(Graph& graph, const Values& permutes) {
  const ir::Builder b(graph);
  const Node& first = graph[permutes.front()];
  ir::Region element = {b.counters(graph.extents_of(counters_of(first))), {}};
  ir::Region defaults = {b.counters(graph.extents_of(as_permute(first).defaults.parameters)), {}};
  ir::Region combine;
  Values right_sides;
  Values positions;
  for (const Value permute : permutes) {
    const auto own = as_permute(graph[permute]);
    append(element.results,
           simplify::substitute(graph, own.element.results, own.element.parameters, element.parameters));
    positions.push_back(element.results.back());
    element.results.pop_back();
    append(defaults.results,
           simplify::substitute(graph, own.defaults.results, own.defaults.parameters, defaults.parameters));
    append(combine.parameters, left_side(own.combine));
    append(right_sides, right_side(own.combine));
    append(combine.results, own.combine.results);
  }
  element.results.push_back(positions.front());
  append(combine.parameters, right_sides);
  return graph.add({ir::Permute{}, {}, first.operands, {element, combine, defaults}, first.location});
}

/// Copies a program, with some values standing for others.
class Redirector : public simplify::Rewriter {
 public:
  Redirector(const Graph& source, Graph& target, const std::unordered_map<Value, Value>& substitutes)
      : Rewriter(source, target), substitutes_(substitutes) {}

 private:
  std::optional<Value> rewrite(Scope scope, Value value) override {
    const auto substitute = substitutes_.find(value);
    return substitute == substitutes_.end() ? Rewriter::rewrite(scope, value) : need(scope, substitute->second);
  }

  const std::unordered_map<Value, Value>& substitutes_;
};

}  // namespace

ir::Program merge_permutes(ir::Program&& program, const Request& request) {
  Graph& graph = program.graph;
  if (!graph.holds<ir::Permute>()) return std::move(program);
  std::unordered_map<Value, Value> substitutes;
  for (const Values& permutes : find_partners(program, request.schedule)) {
    const Value merged = add_merged(graph, permutes);
    const Values extents = graph.extents_of(as_permute(graph[merged]).defaults.parameters);
    std::size_t next = 0;
    for (const Value permute : permutes) {
      const Values fields = as_permute(graph[permute]).combine.results;
      for (std::size_t k = 0; k < fields.size(); ++k) {
        const ScalarType type = graph.type_of(fields[k]);
        substitutes[graph.project(permute, k, type, extents)] = graph.project(merged, next++, type, extents);
      }
    }
  }
  if (substitutes.empty()) return std::move(program);
  ir::Program result;
  Redirector redirector(graph, result.graph, substitutes);
  copy_interface(program, result, [&](Value value) { return redirector(value); });
  return result;
}

}  // namespace kiln::passes
