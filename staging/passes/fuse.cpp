#include <unordered_map>

#include "staging/passes/algebra.hpp"
#include "staging/passes/copy.hpp"
#include "staging/passes/cost.hpp"
#include "staging/passes/passes.hpp"
#include "staging/passes/rewriter.hpp"
#include "staging/passes/storage.hpp"

namespace kiln::passes {
namespace {

using ir::Node;
using ir::Value;
using ir::Values;

constexpr Index most_unrolled_steps = 8;
/// Unrolling fixes a fold's grouping too, and for a short one is the fastest way to do so.
constexpr Index most_repeated_steps = 32;
constexpr Index most_unrolled_cost = 512;

class Fuser : public Rewriter {
 public:
  Fuser(const ir::Program& program, ir::Graph& target, Index recompute_limit)
      : Rewriter(program.graph, target),
        placement_(program.graph, program.roots()),
        choice_(choose_storage(program, placement_, recompute_limit)) {}

 private:
  std::optional<Value> rewrite(Scope scope, Value value) override {
    const Node& node = source()[value];
    if (node.is<ir::Read>() && is_inlined(source()[node.operands[0]])) return inline_read(scope, node);
    if (node.is<ir::Project>() && is_unrolled(node.operands[0])) {
      const auto fields = unroll(scope, node.operands[0]);
      return fields ? std::optional((*fields)[node.as<ir::Project>().result]) : std::nullopt;
    }
    if (!node.is<ir::Generate, ir::Fold>()) return Rewriter::rewrite(scope, value);
    Node marked = node;
    if (auto* fold = std::get_if<ir::Fold>(&marked.kind)) {
      fold->repeated = choice_.repeated_folds.contains(value);
    } else {
      marked.kind = ir::Generate{choice_.stored.at(value)};
    }
    return rebuild(scope, value, marked);
  }

  [[nodiscard]] bool is_inlined(const Node& array) const {
    return array.is<ir::Project>() && source()[array.operands[0]].is<ir::Generate>() &&
           !choice_.stored.contains(array.operands[0]);
  }

  bool is_unrolled(Value value) {
    const Node& node = source()[value];
    if (!node.is<ir::Fold>() || !placement_[placement_.home(value)].in_element) return false;
    const auto [answer, is_new] = unrolled_.try_emplace(value, false);
    if (is_new) {
      const ir::Region& element = node.regions[0];
      const Index steps = steps_of(source(), node);
      const Index most_steps = choice_.repeated_folds.contains(value) ? most_repeated_steps : most_unrolled_steps;
      answer->second =
          steps <= most_steps && steps * cost_of(source(), element.results, element.parameters) <= most_unrolled_cost;
    }
    return answer->second;
  }

  std::optional<Values> unroll(Scope scope, Value value) {
    const Node& fold = source()[value];
    const auto operands = need(scope, fold.operands);
    if (!operands) return std::nullopt;
    const auto extents = std::span(*operands).first(fold.regions[0].parameters.size());
    std::optional<Values> fields(std::in_place, operands->begin() + std::ssize(extents), operands->end());
    for (Index step = 0; fields && step < steps_of(source(), fold); ++step) {
      const Values indices = unflatten(target(), target().index(step), extents);
      const auto element = need(enter(scope, value, 0, {indices.begin(), indices.end()}), fold.regions[0].results);
      if (!element) return std::nullopt;
      append(*fields, *element);
      fields = need(enter(scope, value, 1, {fields->begin(), fields->end()}), fold.regions[1].results);
    }
    return fields;
  }

  ir::Placement placement_;
  StorageChoice choice_;
  std::unordered_map<Value, bool> unrolled_;
};

}  // namespace

ir::Program fuse(const ir::Program& program, const Request& request) {
  ir::Program fused;
  Fuser fuser(program, fused.graph, request.schedule.recompute_limit);
  copy_interface(program, fused, [&](Value value) { return fuser(value); });
  return fused;
}

}  // namespace kiln::passes
