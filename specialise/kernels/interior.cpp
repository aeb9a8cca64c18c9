#include "specialise/kernels/interior.hpp"

#include <algorithm>

#include "staging/simplify/inequalities.hpp"
#include "staging/simplify/rewriter.hpp"

namespace kiln::kernels {
namespace {

using simplify::Polynomial;

/// A comparison whose outcome changes at one point of the axis.
struct Crossing {
  Polynomial point;  ///< The first position of the upper side.
  bool true_above = false;
};

class InteriorFinder {
 public:
  InteriorFinder(Graph& graph, Value counter, Span outer)
      : graph_(graph),
        b_(graph),
        counter_(counter),
        outer_(outer),
        begin_(graph.index(0)),
        end_(graph.extent_of(counter)) {}

  /// What the node is in the interior, which shrinks to make that so.
  std::optional<Value> resolve(Value value) {
    const Node& node = graph_[value];
    if (!node.is<ir::Apply>() || node.operands.size() != 2 || graph_.can_fail(value) ||
        graph_.type_of(as_binary(node).left) != ScalarType::i64 || !graph_.depends_on(value, counter_)) {
      return std::nullopt;
    }
    const Op op = node.as<ir::Apply>().op;
    const auto [left, right] = as_binary(node);
    const Polynomial difference = simplify::exactly(graph_, right) - simplify::exactly(graph_, left);
    const auto crossing = crossing_of(op == Op::less ? difference - Polynomial(1) : difference);
    if (!crossing) return std::nullopt;
    switch (op) {
      case Op::less:
      case Op::less_equal:
        return graph_.boolean(settle(crossing->point, crossing->point) == crossing->true_above);
      case Op::min:
      case Op::max: {
        const bool ascending = settle(crossing->point, crossing->point) == crossing->true_above;
        return ascending == (op == Op::min) ? left : right;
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

  Interior finish(Values values) {
    const Value begin = b_.min(begin_, graph_.extent_of(counter_));
    return {begin, b_.max(begin, end_), std::move(values)};
  }

 private:
  /// Where `margin >= 0` changes, if it moves by one with each step.
  [[nodiscard]] std::optional<Crossing> crossing_of(const Polynomial& margin) const {
    const auto parts = margin.linear_in(counter_);
    const auto slope = parts ? parts->first.as_constant() : std::nullopt;
    if (!parts || (slope != 1 && slope != -1)) return std::nullopt;
    const Polynomial point = slope == 1 ? Polynomial() - parts->second : parts->second + Polynomial(1);
    if (!point.bounds(graph_).within(ir::range_of(ScalarType::i64))) return std::nullopt;
    for (const Value atom : point.atoms()) {
      const Values& free = graph_.free_variables(atom);
      const auto is_outer = [&](Value x) { return std::ranges::find(outer_, x) != outer_.end(); };
      if (graph_[atom].is<ir::Load, ir::Project>() || !std::ranges::all_of(free, is_outer)) return std::nullopt;
    }
    return Crossing{point, slope == 1};
  }

  /// Keeps the interior below `below` or from `above`, whichever looks longer. Returns whether it is above.
  bool settle(const Polynomial& below, const Polynomial& above) {
    const auto fixed = above.as_constant();
    const auto extent = graph_.known(graph_.extent_of(counter_));
    // A point that only the call decides is taken to lie near the end, unless it cannot be far from the start.
    constexpr ir::Wide near = 1024;
    const bool near_start =
        fixed ? !extent || *fixed <= *extent / 2
              : above.bounds(graph_).high <= std::min(near, graph_.bounds(graph_.extent_of(counter_)).high / 2);
    if (near_start) {
      begin_ = b_.max(begin_, above.build(graph_));
    } else {
      end_ = b_.min(end_, below.build(graph_));
    }
    return near_start;
  }

  Graph& graph_;
  simplify::Builder b_;
  Value counter_;
  Span outer_;
  Value begin_;
  Value end_;
};

}  // namespace

std::optional<Interior> find_interior(Graph& graph, Span values, Value counter, Span outer) {
  // A clamp is two steps deep, and a guard over a clamp three.
  constexpr int most_rounds = 4;
  InteriorFinder finder(graph, counter, outer);
  Values current(values.begin(), values.end());
  int round = 0;
  for (; round < most_rounds; ++round) {
    Values from;
    Values to;
    for (const Value value : graph.reachable(current)) {
      if (const auto resolved = finder.resolve(value)) {
        from.push_back(value);
        to.push_back(*resolved);
      }
    }
    if (from.empty()) break;
    current = simplify::substitute(graph, current, from, to);
  }
  return round == 0 ? std::nullopt : std::optional(finder.finish(std::move(current)));
}

}  // namespace kiln::kernels
