#include "specialise/emit/writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include <kiln/error.hpp>

#include "specialise/emit/expression.hpp"
#include "staging/ir/operations.hpp"
#include "staging/ir/placement.hpp"

namespace kiln::emit {

using ir::Node;
using ir::Value;

Writer::Writer(const plan::Kernel& kernel, Dialect dialect) : kernel_(kernel), dialect_(dialect) {
  for (const plan::Input& input : kernel.inputs) {
    bind(input.value, converted({input.name, graph().type_of(input.value)}, held(input.value)));
  }
}

void Writer::line(std::string_view text) {
  text_.append(2 * depth_, ' ');
  text_.append(text);
  text_.push_back('\n');
}

void Writer::block(std::string_view head, const std::function<void()>& body, std::string_view tail) {
  line(head.empty() ? std::string("{") : fmt::format("{} {{", head));
  const std::size_t mark = undo_.size();
  ++depth_;
  body();
  --depth_;
  for (; undo_.size() > mark; undo_.pop_back()) {
    auto& [value, earlier] = undo_.back();
    if (earlier.empty()) {
      names_.erase(value);
    } else {
      names_[value] = std::move(earlier);
    }
  }
  line(fmt::format("}}{}", tail));
}

void Writer::bind(Value value, std::string expression) { bind_results(value, {std::move(expression)}); }

void Writer::bind_results(Value node, std::vector<std::string> expressions) {
  // An empty list stands for "not bound" in `undo_`.
  if (expressions.empty()) expressions.emplace_back();
  undo_.emplace_back(node, std::exchange(names_[node], std::move(expressions)));
}

void Writer::define(Value value, std::string_view expression) {
  std::string variable = fresh(graph()[value].is<ir::Counter>() ? "k" : "v");
  line(fmt::format("const {} {} = {};", type(value), variable, expression));
  bind(value, std::move(variable));
}

bool Writer::available(Value value) const { return names_.contains(value) || graph()[value].is<ir::Constant>(); }

std::string Writer::name(Value value) const {
  const Node& node = graph()[value];
  return node.is<ir::Constant>() ? literal(held(value), node.as<ir::Constant>().bits) : result_name(value, 0);
}

std::string Writer::result_name(Value node, std::size_t result) const {
  const auto names = names_.find(node);
  if (names == names_.end()) {
    throw InternalError(fmt::format("{} uses %{} where it is not bound", kernel_.name, ir::index_of(node)));
  }
  return names->second.at(result);
}

ir::ScalarType Writer::held(Value value) const {
  // One short of the type's range, so that a counter can step past its last value.
  const ir::Wide limit = ir::range_of(ir::ScalarType::i32).high - 1;
  const ir::ScalarType declared = graph().type_of(value);
  const bool narrow =
      dialect_.narrow_indices && declared == ir::ScalarType::i64 && graph().bounds(value).within({-limit, limit});
  return narrow ? ir::ScalarType::i32 : declared;
}

std::string_view Writer::type(Value value) const { return ir::name_of(held(value)); }

std::string Writer::exact(Value value) const { return converted({name(value), held(value)}, graph().type_of(value)); }

std::string Writer::fresh(std::string_view stem) {
  // These would spell a type, as in `i32`.
  if (next_name_ == 8 || next_name_ == 16 || next_name_ == 32 || next_name_ == 64) ++next_name_;
  return fmt::format("{}{}", stem, next_name_++);
}

std::string Writer::pointer(std::size_t buffer, ir::ScalarType type) const {
  const plan::Buffer& memory = kernel_.buffers.at(buffer);
  if (memory.type == type) return memory.name;
  return fmt::format("reinterpret_cast<{}{}*>({})", memory.written ? "" : "const ", ir::name_of(type), memory.name);
}

std::string Writer::operator()(Value value) {
  compute({&value, 1});
  return name(value);
}

void Writer::compute(std::span<const Value> values) {
  const ir::Placement placement(graph(), values, [this](Value value) { return available(value); });
  ir::Values nodes = placement[ir::Placement::outermost].nodes;
  std::stable_partition(nodes.begin(), nodes.end(), [this](Value value) { return !graph()[value].is<ir::Store>(); });
  preview(nodes);
  for (const Value value : nodes) {
    if (!available(value) && !intercept(value)) write(value);
  }
}

void Writer::hoist(std::span<const Value> values) {
  ir::Values invariant;
  ir::Values pending(values.begin(), values.end());
  std::unordered_set<Value> seen;
  while (!pending.empty()) {
    const Value value = pending.back();
    pending.pop_back();
    if (available(value) || !seen.insert(value).second) continue;
    const Node& node = graph()[value];
    const ir::Values& free = graph().free_variables(value);
    if (!node.is<ir::Store>() && std::all_of(free.begin(), free.end(), [this](Value x) { return available(x); })) {
      invariant.push_back(value);
    } else if (node.is<ir::Report>()) {
      pending.insert(pending.end(), node.operands.begin(), node.operands.end());
    } else if (!node.is<ir::Counter, ir::Variable>()) {
      node.for_each_use([&](Value used) { pending.push_back(used); });
    }
  }
  compute(invariant);
}

void Writer::write(Value value) {
  const Node& node = graph()[value];
  const ir::Values& operands = node.operands;
  if (node.is<ir::Apply>()) {
    std::vector<Operand> texts;
    for (const Value operand : operands) texts.push_back({name(operand), held(operand)});
    define(value, expression(graph(), node, texts, held(value)));
  } else if (node.is<ir::Load>()) {
    const std::string load =
        fmt::format("{}[{}]", pointer(node.as<ir::Load>().buffer, node.type.scalar), name(operands[1]));
    const bool always = graph().known(operands[0]) == 1;
    define(value, always ? load : fmt::format("{} ? {} : {}", name(operands[0]), load, literal(node.type.scalar, 0)));
  } else if (node.is<ir::Store>()) {
    line(fmt::format("{}[{}] = {};", pointer(node.as<ir::Store>().buffer, node.type.scalar), name(operands[0]),
                     name(operands[1])));
    bind(value, name(operands[1]));
  } else if (node.is<ir::Project>()) {
    bind(value, result_name(operands[0], node.as<ir::Project>().result));
  } else if (node.is<ir::Fold>()) {
    write_fold(value);
  } else if (node.is<ir::For, ir::While>()) {
    write_loop(value);
  } else if (node.is<ir::Cond>()) {
    write_cond(value);
  } else if (node.is<ir::Function>()) {
    write_function(value);
  } else if (node.is<ir::Call>()) {
    write_call(value);
  } else if (node.is<ir::Report>()) {
    write_report(value);
  } else {
    throw InternalError(fmt::format("%{} cannot be part of the kernel {}", ir::index_of(value), kernel_.name));
  }
}

std::vector<std::string> foreign_sources(const plan::Kernel& kernel) {
  std::vector<std::string> sources;
  for (const Value value : kernel.graph.reachable(plan::roots_of(kernel.body))) {
    const auto* function = std::get_if<ir::Function>(&kernel.graph[value].kind);
    if (function == nullptr || function->foreign_name.empty()) continue;
    if (std::find(sources.begin(), sources.end(), function->foreign_source) == sources.end()) {
      sources.push_back(function->foreign_source);
    }
  }
  return sources;
}

}  // namespace kiln::emit
