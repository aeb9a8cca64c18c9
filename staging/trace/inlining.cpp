// Calls a program from within a trace, by copying its nodes.
#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "staging/trace/scalars.hpp"

namespace kiln::trace {
namespace {

class Inliner {
 public:
  Inliner(const Builder& b, const ir::Program& callee)
      : b_(b), callee_(callee), requirements_(callee.requirements.begin(), callee.requirements.end()) {}

  Ports run(const Ports& arguments) {
    for (std::size_t k = 0; k < arguments.size(); ++k) {
      bind(callee_.parameters[k].extents, arguments[k].extents);
      bind(callee_.parameters[k].fields, arguments[k].fields);
    }
    const Values used = callee_.graph.reachable(callee_.roots());
    find_function_bodies(used);
    for (const Value value : used) {
      if (copies_.contains(value)) continue;
      const Value result = copy(value);
      copies_.emplace(value, result);
      const bool still_checks = requirements_.contains(value) && b_.graph().known(copied(value, 0)) != 1;
      if (still_checks && !b_.tracer().require(result)) unrequired_.push_back(result);
    }
    Ports results;
    for (const PortValues& port : callee_.results)
      results.push_back(guard({copied(port.extents), copied(port.fields)}));
    return results;
  }

 private:
  void bind(const Values& parameters, const Values& arguments) {
    for (std::size_t k = 0; k < parameters.size(); ++k) copies_.emplace(parameters[k], arguments[k]);
  }

  void find_function_bodies(const Values& used) {
    for (const Value value : used) {
      const ir::Node& node = callee_.graph[value];
      if (node.is<ir::Function>()) function_parameters_ = joined(function_parameters_, node.regions[0].parameters);
    }
  }

  [[nodiscard]] Values copied(Values values) const {
    for (Value& value : values) value = copies_.at(value);
    return values;
  }

  [[nodiscard]] Value copied(Value node, std::size_t operand) const {
    return copies_.at(callee_.graph[node].operands[operand]);
  }

  Value copy(Value value) {
    ir::Node node = callee_.graph[value];
    node.operands = copied(node.operands);
    for (ir::Region& region : node.regions) region = {copied(region.parameters), copied(region.results)};
    if (node.is<ir::Counter>()) return b_.graph().counter(node.operands[0]);
    if (node.is<ir::Usable>() && b_.scope().in_element) return b_.boolean(false);
    if (node.is<ir::Variable>()) return b_.graph().variable(node.type.scalar, node.operands);
    if (node.is<ir::Project>() && b_.scope().in_element && gives_arrays(b_.graph()[node.operands[0]])) {
      return as_selection(node);
    }
    if (node.is<ir::While, ir::Call>() && !callee_.graph.depends_on(value, function_parameters_)) {
      Value& runs = node.operands[node.is<ir::Call>() ? 1 : 0];
      runs = b_.both(has_arrays(node.operands) ? b_.scope().reached_outside : b_.scope().reached, runs);
    }
    return b_.add(std::move(node));
  }

  [[nodiscard]] bool has_arrays(const Values& values) const {
    return std::ranges::any_of(values, [&](Value value) { return b_.graph()[value].type.rank > 0; });
  }

  [[nodiscard]] bool gives_arrays(const ir::Node& node) const {
    return node.is<ir::Cond>() && has_arrays(node.regions[0].results);
  }

  /// A result of a `Cond` that gives arrays, which it may not do inside an element function.
  [[nodiscard]] Value as_selection(const ir::Node& project) const {
    const ir::Node& cond = b_.graph()[project.operands[0]];
    const Value choice = cond.operands[0];
    const PortValues first = {{}, {cond.regions[0].results[project.as<ir::Project>().result]}};
    const PortValues second = {{}, {cond.regions[1].results[project.as<ir::Project>().result]}};
    if (b_.graph().known(choice) == 0) return second.fields.front();
    const Values extents(project.extents().begin(), project.extents().end());
    return select_over(b_, extents, choice, first, second).fields.front();
  }

  /// Makes a result depend on the callee's requirements that could not become the caller's.
  [[nodiscard]] PortValues guard(const PortValues& result) const {
    if (unrequired_.empty()) return result;
    Values scalars = result.extents.empty() ? result.fields : result.extents;
    for (Value& scalar : scalars) {
      for (const Value requirement : unrequired_) {
        if (scalar == requirement) continue;
        ir::Node check = b_.graph()[requirement];
        check.type = {b_.type_of(scalar)};
        check.operands[1] = scalar;
        scalar = b_.add(std::move(check));
      }
    }
    if (result.extents.empty()) return {{}, scalars};
    return b_.generate(scalars, [&](const Values& at) { return b_.read(result, at); });
  }

  const Builder& b_;
  const ir::Program& callee_;
  std::unordered_set<Value> requirements_;
  std::unordered_map<Value, Value> copies_;
  Values function_parameters_;  ///< What uses these is guarded by the `Call`s of their functions.
  Values unrequired_;
};

}  // namespace

Staged call_program(const ir::Program& program, const List& arguments, Location where) {
  const Builder b("calling a Program", where);
  Ports ports;
  for (const Staged& argument : arguments) std::ranges::copy(b.open_all(argument), std::back_inserter(ports));
  return b.wrap(Inliner(b, program).run(ports));
}

}  // namespace kiln::trace
