#include "specialise/emit/writer.hpp"

#include <algorithm>
#include <utility>

#include <kiln/error.hpp>

#include "specialise/emit/expression.hpp"
#include "staging/ir/fields.hpp"
#include "staging/ir/placement.hpp"

namespace kiln::emit {
namespace {

/// `x`, if the node is `cast<f32>(cast<f16>(x))` or its like for `bf16`. One function does that in fewer steps than
/// two.
std::optional<Value> rounded_through_half(const Graph& graph, const Node& node) {
  if (!node.applies(Op::cast)) return std::nullopt;
  const Node& inner = graph[as_unary(node).operand];
  return inner.applies(Op::cast) && ir::is_half(inner.type.scalar) ? std::optional(as_unary(inner).operand)
                                                                   : std::nullopt;
}

}  // namespace

Writer::Writer(kernels::Kernel& kernel, Dialect dialect, Preludes& preludes)
    : kernel_(kernel), dialect_(dialect), preludes_(preludes) {
  for (const kernels::Input& input : kernel.inputs) {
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
  print("}}{}", tail);
}

void Writer::bind(Value value, std::string expression) { bind_results(value, {std::move(expression)}); }

void Writer::bind_results(Value node, std::vector<std::string> expressions) {
  // An empty list stands for "not bound" in `undo_`.
  if (expressions.empty()) expressions.emplace_back();
  undo_.emplace_back(node, std::exchange(names_[node], std::move(expressions)));
}

void Writer::define(Value value, std::string_view expression) {
  bind(value, constant(type(value), graph()[value].is<ir::Counter>() ? "k" : "v", expression));
}

std::string Writer::constant(std::string_view type, std::string_view stem, std::string_view initialiser) {
  std::string name = fresh(stem);
  print("const {} {} = {};", type, name, initialiser);
  return name;
}

std::vector<std::string> Writer::names_of(Span values) const {
  return each(values, [&](Value value) { return name(value); });
}

std::string Writer::record_type(Span fields) const {
  return instance("kiln::Record", {listed(each(fields, [&](Value x) { return ir::name_of(graph().type_of(x)); }))});
}

std::string Writer::record(Span fields, std::optional<std::string_view> type) {
  compute(fields);
  return fmt::format("{}{{{}}}", type ? std::string(*type) : record_type(fields), listed(names_of(fields)));
}

void Writer::unpack(Span variables, std::string_view record) {
  for (std::size_t k = 0; k < variables.size(); ++k) define(variables[k], field(record, k));
}

void Writer::bind_record(Value node, std::string_view record) {
  bind_results(node, fields(record, fields_of(graph(), graph()[node]).count));
}

void Writer::write_combine(const ir::Region& combine, std::optional<std::string_view> type) {
  unpack(left_side(combine), "left");
  unpack(right_side(combine), "right");
  print("return {};", record(combine.results, type));
}

bool Writer::available(Value value) const { return names_.contains(value) || graph()[value].is<ir::Constant>(); }

std::string Writer::name(Value value) const {
  const Node& node = graph()[value];
  return node.is<ir::Constant>() ? literal(held(value), node.as<ir::Constant>().bits) : result_name(value, 0);
}

std::string Writer::result_name(Value node, std::size_t result) const {
  const auto names = names_.find(node);
  if (names == names_.end()) {
    throw InternalError(fmt::format("{} uses %{} where it is not bound", kernel_.name, index_of(node)));
  }
  return names->second.at(result);
}

ScalarType Writer::held(Value value) const {
  // One short of the type's range, so that a counter can step past its last value.
  const ir::Wide limit = ir::range_of(ScalarType::i32).high - 1;
  const ScalarType declared = graph().type_of(value);
  const bool narrow =
      dialect_.narrow_indices && declared == ScalarType::i64 && graph().bounds(value).within({-limit, limit});
  return narrow ? ScalarType::i32 : declared;
}

std::string_view Writer::type(Value value) const { return ir::name_of(held(value)); }

std::string Writer::exact(Value value) const { return converted({name(value), held(value)}, graph().type_of(value)); }

std::string Writer::fresh(std::string_view stem) {
  // These would spell a type, as in `i32`.
  if (next_name_ == 8 || next_name_ == 16 || next_name_ == 32 || next_name_ == 64) ++next_name_;
  return fmt::format("{}{}", stem, next_name_++);
}

std::string Writer::pointer(std::size_t buffer, ScalarType type) const {
  const kernels::Buffer& memory = kernel_.buffers.at(buffer);
  if (memory.type == type) return memory.name;
  return fmt::format("reinterpret_cast<{}{}*>({})", memory.written ? "" : "const ", ir::name_of(type), memory.name);
}

std::string Writer::operator()(Value value) {
  compute({&value, 1});
  return name(value);
}

void Writer::compute(Span values) {
  const ir::Placement placement(graph(), values, [this](Value value) { return available(value); });
  Values nodes = placement[ir::Placement::outermost].nodes;
  std::stable_partition(nodes.begin(), nodes.end(), [this](Value value) { return !graph()[value].is<ir::Store>(); });
  preview(nodes);
  for (const Value value : nodes) {
    if (!available(value) && !intercept(value)) write(value);
  }
}

void Writer::hoist(Span values) {
  Values invariant;
  ir::walk(values, [&](Value value, const auto& visit) {
    if (available(value)) return;
    const Node& node = graph()[value];
    const Values& free = graph().free_variables(value);
    if (!node.is<ir::Store>() && std::ranges::all_of(free, [this](Value x) { return available(x); })) {
      invariant.push_back(value);
    } else if (node.is<ir::Report>()) {
      std::ranges::for_each(node.operands, visit);
    } else if (!node.is<ir::Counter, ir::Variable>()) {
      node.for_each_use(visit);
    }
  });
  compute(invariant);
}

void Writer::write(Value value) {
  const Node& node = graph()[value];
  const auto write_apply = [&](const ir::Apply&) {
    if (const auto source = rounded_through_half(graph(), node); source && available(*source)) {
      const ScalarType half = graph().type_of(as_unary(node).operand);
      return define(value, fmt::format("kiln::through_{}({})", ir::name_of(half), name(*source)));
    }
    const auto operands = each(node.operands, [&](Value x) { return Operand{name(x), held(x)}; });
    define(value, expression(graph(), node, operands, held(value)));
  };
  const auto write_load = [&](const ir::Load&) {
    const auto [buffer, guard, offset] = as_load(node);
    const std::string load = fmt::format("{}[{}]", pointer(buffer, node.type.scalar), name(offset));
    define(value, graph().known(guard) == 1
                      ? load
                      : fmt::format("{} ? {} : {}", name(guard), load, literal(node.type.scalar, 0)));
  };
  const auto write_store = [&](const ir::Store&) {
    const auto [buffer, offset, stored, anchors] = as_store(node);
    print("{}[{}] = {};", pointer(buffer, node.type.scalar), name(offset), name(stored));
    bind(value, name(stored));
  };
  // clang-format off
  ir::match(node, write_apply, write_load, write_store,
      [&](const ir::Project& x) { bind(value, result_name(as_project(node).whole, x.result)); },
      [&](const ir::Fold&) { write_fold(value); },
      [&](ir::Loop) { write_loop(value); },
      [&](const ir::Cond&) { write_cond(value); },
      [&](const ir::Function&) { write_function(value); },
      [&](const ir::Call&) { write_call(value); },
      [&](const ir::Report&) { write_report(value); },
      [&](ir::AnyOf<ir::Leaf, ir::Read, ir::Check, ir::Generate, ir::Scan, ir::SegmentedFold, ir::Permute, ir::Filter,
                    ir::Sort, ir::Contraction, ir::Hint, ir::Usable, ir::LibraryCall, ir::Print>) {
        throw InternalError(fmt::format("%{} cannot be part of the kernel {}", index_of(value), kernel_.name));
      });
  // clang-format on
}

}  // namespace kiln::emit
