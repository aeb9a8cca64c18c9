// Finds the stretch of an axis where comparisons of its counter with a bound all come out the common way.
#include <algorithm>

#include "specialise/plan/analysis.hpp"
#include "staging/passes/algebra.hpp"
#include "staging/shapes/inequalities.hpp"

namespace kiln::plan {
namespace {

using ir::Op;
using ir::Value;
using shapes::Polynomial;

/// A comparison whose outcome changes at one point of the axis.
struct Crossing {
  Polynomial point;  ///< The first position of the upper side.
  bool true_above = false;
};

class InteriorFinder {
 public:
  InteriorFinder(ir::Graph& graph, Value counter, std::span<const Value> outer)
      : graph_(graph), counter_(counter), outer_(outer), begin_(graph.index(0)), end_(graph.extent_of(counter)) {}

  /// What the node is in the interior, which shrinks to make that so.
  std::optional<Value> resolve(Value value) {
    const ir::Node& node = graph_[value];
    if (!node.is<ir::Apply>() || node.operands.size() != 2 || graph_.can_fail(value) ||
        graph_.type_of(node.operands[0]) != ir::ScalarType::i64 || !graph_.depends_on(value, counter_)) {
      return std::nullopt;
    }
    const Op op = node.as<ir::Apply>().op;
    const Polynomial difference = shapes::exactly(graph_, node.operands[1]) - shapes::exactly(graph_, node.operands[0]);
    const auto crossing = crossing_of(op == Op::less ? difference - Polynomial(1) : difference);
    if (!crossing) return std::nullopt;
    switch (op) {
      case Op::less:
      case Op::less_equal:
        return graph_.boolean(settle(crossing->point, crossing->point) == crossing->true_above);
      case Op::min:
      case Op::max: {
        const bool ascending = settle(crossing->point, crossing->point) == crossing->true_above;
        return node.operands[ascending == (op == Op::min) ? 0 : 1];
      }
      case Op::equal:
      case Op::not_equal: {
        const Polynomial zero_at = crossing->true_above ? crossing->point : crossing->point - Polynomial(1);
        settle(zero_at, zero_at + Polynomial(1));
        return graph_.boolean(op == Op::not_equal);
      }
      default:
        return std::nullopt;
    }
  }

  Interior finish(ir::Values values) {
    const Value begin = passes::apply(graph_, Op::min, {begin_, graph_.extent_of(counter_)});
    return {begin, passes::apply(graph_, Op::max, {begin, end_}), std::move(values)};
  }

 private:
  /// Where `margin >= 0` changes, if it moves by one with each step.
  [[nodiscard]] std::optional<Crossing> crossing_of(const Polynomial& margin) const {
    const auto parts = margin.linear_in(counter_);
    const auto slope = parts ? parts->first.as_constant() : std::nullopt;
    if (!parts || (slope != 1 && slope != -1)) return std::nullopt;
    const Polynomial point = slope == 1 ? Polynomial() - parts->second : parts->second + Polynomial(1);
    if (!point.bounds(graph_).within(ir::range_of(ir::ScalarType::i64))) return std::nullopt;
    for (const Value atom : point.atoms()) {
      const ir::Values& free = graph_.free_variables(atom);
      const auto is_outer = [&](Value x) { return std::find(outer_.begin(), outer_.end(), x) != outer_.end(); };
      if (graph_[atom].is<ir::Load, ir::Project>() || !std::all_of(free.begin(), free.end(), is_outer))
        return std::nullopt;
    }
    return Crossing{point, slope == 1};
  }

  /// Keeps the interior below `below` or from `above`, whichever looks longer. Returns whether it is above.
  bool settle(const Polynomial& below, const Polynomial& above) {
    const auto fixed = above.as_constant();
    const auto extent = graph_.known(graph_.extent_of(counter_));
    const bool near_start = fixed && (!extent || *fixed <= *extent / 2);
    if (near_start) {
      begin_ = passes::apply(graph_, Op::max, {begin_, above.build(graph_)});
    } else {
      end_ = passes::apply(graph_, Op::min, {end_, below.build(graph_)});
    }
    return near_start;
  }

  ir::Graph& graph_;
  Value counter_;
  std::span<const Value> outer_;
  Value begin_;
  Value end_;
};

}  // namespace

std::optional<Interior> find_interior(ir::Graph& graph, std::span<const Value> values, Value counter,
                                      std::span<const Value> outer) {
  // A clamp is two steps deep, and a guard over a clamp three.
  constexpr int most_rounds = 4;
  InteriorFinder finder(graph, counter, outer);
  ir::Values current(values.begin(), values.end());
  int round = 0;
  for (; round < most_rounds; ++round) {
    ir::Values from;
    ir::Values to;
    for (const Value value : graph.reachable(current)) {
      if (const auto resolved = finder.resolve(value)) {
        from.push_back(value);
        to.push_back(*resolved);
      }
    }
    if (from.empty()) break;
    current = substitute(graph, current, from, to);
  }
  return round == 0 ? std::nullopt : std::optional(finder.finish(std::move(current)));
}

}  // namespace kiln::plan
