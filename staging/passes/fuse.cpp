// Computes the elements of a `Generate` where they are read, so that the array never lies in memory:
//
//   p = generate (i) { xs[i] * ys[i] }
//   fold (j) { p[j] }                       becomes     fold (j) { xs[j] * ys[j] }
//
// storage.hpp decides which arrays are better stored after all. The pass also writes out short folds within element
// functions, such as the sum over the three coordinates of a point, as plain arithmetic.
#include <unordered_map>

#include "staging/analysis/cost.hpp"
#include "staging/passes/copy.hpp"
#include "staging/passes/passes.hpp"
#include "staging/passes/storage.hpp"
#include "staging/simplify/rewriter.hpp"

namespace kiln::passes {
namespace {

/// Unrolling fixes a fold's grouping too, and for a short one is the fastest way to do so.
constexpr Index most_repeated_steps = 32;
constexpr Index most_unrolled_cost = 512;

class Fuser : public simplify::Rewriter {
 public:
  Fuser(const ir::Program& program, Graph& target, const Schedule& schedule)
      : Rewriter(program.graph, target),
        placement_(program.graph, program.roots()),
        choice_(choose_storage(program, placement_, schedule.recompute_limit)),
        most_steps_(schedule.unrolled_steps) {}

 private:
  std::optional<Value> rewrite(Scope scope, Value value) override {
    const Node& node = source()[value];
    if (node.is<ir::Read>() && is_inlined(as_read(node).array)) return inline_read(scope, node);
    if (node.is<ir::Project>() && is_unrolled(as_project(node).whole)) {
      const auto fields = unroll(scope, as_project(node).whole);
      return fields ? std::optional((*fields)[node.as<ir::Project>().result]) : std::nullopt;
    }
    if (!node.is<ir::Generate, ir::Fold>()) return Rewriter::rewrite(scope, value);
    Node marked = node;
    if (auto* fold = std::get_if<ir::Fold>(&marked.kind)) {
      fold->repeated = choice_.repeated_folds.contains(value);
    } else {
      std::get<ir::Generate>(marked.kind).stored_because = choice_.stored.at(value);
    }
    return rebuild(scope, value, marked);
  }

  [[nodiscard]] bool is_inlined(Value array) const {
    return source().maker_of<ir::Generate>(array) != nullptr &&
           !choice_.stored.contains(as_project(source()[array]).whole);
  }

  bool is_unrolled(Value value) {
    const Node& node = source()[value];
    if (!node.is<ir::Fold>() || !placement_[placement_.home(value)].in_element) return false;
    const auto [answer, is_new] = unrolled_.try_emplace(value, false);
    if (is_new) {
      const ir::Region& element = as_fold(node).element;
      const Index steps = analysis::steps_of(source(), node);
      const Index most_steps = choice_.repeated_folds.contains(value) ? most_repeated_steps : most_steps_;
      answer->second = steps <= most_steps &&
                       steps * analysis::cost_of(source(), element.results, element.parameters) <= most_unrolled_cost;
    }
    return answer->second;
  }

  std::optional<Values> unroll(Scope scope, Value value) {
    const auto fold = as_fold(source()[value]);
    const auto operands = need(scope, source()[value].operands);
    if (!operands) return std::nullopt;
    std::optional<Values> total = to_values(Span(*operands).last(fold.initial.size()));
    for (Index step = 0; total && step < analysis::steps_of(source(), source()[value]); ++step) {
      const Values indices = builder().unflatten(target().index(step), Span(*operands).first(fold.extents.size()));
      const auto element =
          need(enter(scope, value, fold.element, {indices.begin(), indices.end()}), fold.element.results);
      if (!element) return std::nullopt;
      append(*total, *element);
      total = need(enter(scope, value, fold.combine, {total->begin(), total->end()}), fold.combine.results);
    }
    return total;
  }

  ir::Placement placement_;
  StorageChoice choice_;
  Index most_steps_;
  std::unordered_map<Value, bool> unrolled_;
};

}  // namespace

ir::Program fuse(ir::Program&& program, const Request& request) {
  ir::Program fused;
  Fuser fuser(program, fused.graph, request.schedule);
  copy_interface(program, fused, [&](Value value) { return fuser(value); });
  return fused;
}

}  // namespace kiln::passes
