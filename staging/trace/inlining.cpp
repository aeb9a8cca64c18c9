// Calls a program from within a trace, by copying its nodes.
#include <algorithm>
#include <range/v3/view/zip.hpp>
#include <unordered_map>
#include <unordered_set>

#include "staging/ir/copier.hpp"
#include "staging/trace/broadcast.hpp"
#include "staging/trace/effects.hpp"
#include "staging/trace/loops.hpp"
#include "staging/trace/scalars.hpp"

namespace kiln::trace {
namespace {

class Inliner {
 public:
  Inliner(const Builder& b, const ir::Program& callee)
      : b_(b),
        callee_(callee),
        copies_(callee.graph, b),
        requirements_(callee.requirements.begin(), callee.requirements.end()) {}

  Ports run(const Ports& arguments) {
    const Values parameters = flattened(callee_.parameters);
    const Values given = flattened(arguments);
    for (const auto& [parameter, argument] : ranges::views::zip(parameters, given)) copies_[parameter] = argument;
    const Values used = callee_.graph.reachable(callee_.roots());
    for (const Value value : used) {
      const Node& node = callee_.graph[value];
      if (node.is<ir::Function>()) append(function_parameters_, as_function(node).body.parameters);
      if (node.is<ir::For>()) loop_counters_.insert(as_for(node).counter);
    }
    for (const Value value : used) {
      if (callee_.graph[value].is<ir::Argument>()) continue;
      const Value result = copies_[value] = copy(value);
      const bool still_checks =
          requirements_.contains(value) && b_.graph().known(copies_[as_check(callee_.graph[value]).condition]) != 1;
      if (still_checks && !b_.tracer().require(result)) unrequired_.push_back(result);
    }
    for (const Value effect : callee_.effects) perform(copies_[effect]);
    return each(callee_.results,
                [&](const PortValues& port) { return guard({copies_(port.extents), copies_(port.fields)}); });
  }

 private:
  /// The callee was traced as a whole function. Here it may stand in a branch or an element function, and so its nodes
  /// are changed to what tracing would have made of them in that place.
  Value copy(Value value) {
    const Node& original = callee_.graph[value];
    Node node = copies_.translate(original);
    const Scope scope = b_.scope();
    if (is_no_lines(callee_.graph, value)) return lines_before();
    if (original.applies(Op::max) && callee_.graph.free_variables(value).empty() &&
        as_binary(original).left == as_binary(original).right)
      return unstretchable(b_, as_binary(node).left);
    if (loop_counters_.contains(value)) return loop_counter(b_, as_unary(node).operand);
    if (node.is<ir::Usable>() && scope.in_element) return b_.boolean(false);
    if (auto* usable = std::get_if<ir::Usable>(&node.kind)) renumber(usable->library);
    if (auto* call = std::get_if<ir::LibraryCall>(&node.kind)) renumber(call->library);
    if (node.is<ir::Project>()) {
      const auto [whole, result] = as_project(original);
      if (results_.contains(whole)) return results_.at(whole)[result];
      const Node& maker = b_.graph()[copies_[whole]];
      if (scope.in_element && maker.is<ir::Cond>() && b_.graph().has_arrays(as_cond(maker).yes.results))
        return as_selection(node);
    }
    if (node.is<ir::While, ir::Call>() && !callee_.graph.depends_on(value, function_parameters_)) {
      Value& runs = node.is<ir::Call>() ? as_call(node).guard : as_while(node).starts;
      runs = b_.both(b_.graph().has_arrays(node.operands) ? scope.reached_outside : scope.reached, runs);
    }
    if (!node.is<ir::For, ir::While>() || !scope.in_element) return b_.add_copy(std::move(node));
    const auto [initial, state, step] = as_loop(node);
    const auto counter = node.is<ir::For>() ? std::optional(as_for(node).counter) : std::nullopt;
    const Effects none = {b_.boolean(true), b_.boolean(false)};
    results_[value] = add_loop(b_, {counter, to_values(initial), to_values(state), step.results}, none);
    return {};
  }

  [[nodiscard]] Value lines_before() const {
    if (b_.scope().in_element)
      b_.reject("a Program that prints cannot be called inside an element function; call the function itself");
    return lines_so_far(b_);
  }

  void perform(Value effect) const {
    Effects& effects = b_.tracer().effects.back();
    if (b_.type_of(effect) == ScalarType::boolean) {
      effects.sound = both_sound(b_, effects.sound, b_.either(b_.negation(b_.scope().reached), effect));
    } else {
      effects.lines = effect;
    }
  }

  void renumber(ir::LibraryName& library) const {
    if (library.users) library.users = b_.tracer().number_of(callee_.libraries.at(*library.users));
  }

  /// A result of a `Cond` that gives arrays, which it may not do inside an element function.
  [[nodiscard]] Value as_selection(const Node& project) const {
    const auto [whole, k] = as_project(project);
    const auto [choice, yes, no] = as_cond(b_.graph()[whole]);
    const PortValues first = {{}, {yes.results[k]}};
    const PortValues second = {{}, {no.results[k]}};
    if (b_.graph().known(choice) == 0) return second.fields.front();

    return select_over(b_, to_values(project.extents()), choice, first, second).fields.front();
  }

  /// Makes a result depend on the callee's requirements that could not become the caller's.
  [[nodiscard]] PortValues guard(const PortValues& result) const {
    if (unrequired_.empty()) return result;
    Values scalars = result.extents.empty() ? result.fields : result.extents;
    for (Value& scalar : scalars) {
      for (const Value requirement : unrequired_) {
        if (scalar == requirement) continue;
        Node check = b_.graph()[requirement];
        check.type = {b_.type_of(scalar)};
        as_check(check).value = scalar;
        scalar = b_.add(std::move(check));
      }
    }
    if (result.extents.empty()) return {{}, scalars};
    return b_.generate(scalars, [&](const Values& at) { return b_.read(result, at); });
  }

  const Builder& b_;
  const ir::Program& callee_;
  ir::Copier copies_;
  std::unordered_set<Value> requirements_;
  std::unordered_map<Value, Values> results_;  ///< Those of each loop inside an element function.
  std::unordered_set<Value> loop_counters_;
  Values function_parameters_;  ///< What uses these is guarded by the `Call`s of their functions.
  Values unrequired_;
};

}  // namespace

Staged call_program(const ir::Program& program, const List& arguments, Location where) {
  const Builder b("calling a Program", where);
  Ports ports;
  for (const Staged& argument : arguments) std::ranges::copy(b.open_all(argument), std::back_inserter(ports));
  return b.wrap(Inliner(b, program.hinted ? *program.hinted : program).run(ports));
}

}  // namespace kiln::trace
