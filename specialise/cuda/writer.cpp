#include "specialise/cuda/writer.hpp"

#include <algorithm>
#include <range/v3/view/zip.hpp>
#include <utility>

namespace kiln::cuda {

Writer::Writer(const Sizing& sizing, emit::Preludes& preludes)
    : emit::Writer(sizing.kernel(), {.narrow_indices = sizing.narrows_indices(), .foreign_calls = true}, preludes),
      sizing_(sizing) {}

std::string Writer::pass(std::string_view stem, const Size& size, std::string_view type) {
  if (const auto constant = size.known()) return fmt::format("{}{}", *constant, type == "i64" ? "LL" : "");
  const std::string argument = available(size.value()) ? name(size.value()) : extra(stem, size);
  return fmt::format("{}({})", type, argument);
}

std::string Writer::pass_count(Span axes) {
  const Size count = sizing_.count(axes);
  return pass("count", count, sizing_.index_type(count));
}

bool Writer::return_if(const Conditions& conditions, std::string_view expression) {
  print("{}{};", conditions.empty() ? "" : fmt::format("if ({}) return ", all_hold(conditions)), expression);
  return !conditions.empty();
}

std::string Writer::extra(std::string_view stem, const Size& size) {
  const auto earlier = std::ranges::find(extras_, size.value(), &Extra::value);
  return earlier != extras_.end() ? earlier->name : extras_.emplace_back(Extra{fresh(stem), size.value()}).name;
}

std::string Writer::lambda(std::string_view stem, std::string_view parameters, const Body& body) {
  std::string name = fresh(stem);
  block(fmt::format("const auto {} = [&]({}) KILN_LAMBDA", name, parameters), body, ";");
  return name;
}

std::string Writer::lambda(std::string_view stem, Span counters, std::string_view more, const Body& body) {
  std::vector<std::string> names;
  std::vector<std::string> parameters;
  for (const Value counter : counters) {
    parameters.push_back(fmt::format("{} {}", type(counter), names.emplace_back(fresh("i"))));
  }
  if (!more.empty()) parameters.emplace_back(more);
  return lambda(stem, emit::listed(parameters), [&] {
    for (std::size_t k = 0; k < counters.size(); ++k) bind(counters[k], names[k]);
    body();
  });
}

std::string Writer::declare_record(Span fields, std::string_view stem) {
  std::string name = fresh(stem);
  print("using {} = {};", name, record_type(fields));
  return name;
}

void Writer::split(Span counters, std::string_view position, std::string_view type) {
  for (std::size_t axis = counters.size(); axis-- > 1;) {
    const std::string extent = (*this)(graph().extent_of(counters[axis]));
    define(counters[axis], fmt::format("kiln::take_index<{}>({}, {})", type, position, extent));
  }
  if (!counters.empty()) define(counters[0], position);
}

std::string Writer::declare_operator(const ir::Region& combine, const kernels::Laws& laws, std::string_view element) {
  hoist(combine.results);
  const std::string function =
      lambda("combine", fmt::format("{0} left, {0} right", element), [&] { write_combine(combine, element); });
  if (!laws.identity)
    return constant("auto", "op", call(instance("kiln::plain_operator", {element, laws.commutative}), {function}));
  std::vector<std::string> identity;
  for (const auto& [result, bits] : ranges::views::zip(combine.results, *laws.identity))
    identity.push_back(emit::literal(graph().type_of(result), bits));
  return constant("auto", "op",
                  call("kiln::padded_operator", {function, fmt::format("{}{{{}}}", element, emit::listed(identity))}));
}

std::string Writer::declare_stores(std::string_view stem, const ir::Region& region, std::string_view element) {
  const auto is_counter = [&](Value parameter) { return graph()[parameter].is<ir::Counter>(); };
  const auto fields = std::ranges::find_if_not(region.parameters, is_counter);
  return lambda(stem, std::span(region.parameters.begin(), fields), fmt::format("{} element", element), [&] {
    unpack(std::span(fields, region.parameters.end()), "element");
    compute(region.results);
  });
}

// ---- Wide accesses ----

void Writer::joining(const Body& body) {
  const bool before = std::exchange(joining_, true);
  body();
  joining_ = before;
}

void Writer::require(const Size& condition) {
  if (condition.known() != 1) conditions_.insert(condition.value());
}

Conditions Writer::take_alignment() {
  Conditions tests;
  for (const auto& [buffer, bytes] : std::exchange(buffer_alignments_, {})) {
    tests.push_back(fmt::format("kiln::is_aligned({}, {})", kernel().buffers[buffer].name, bytes));
  }
  for (const Value condition : std::exchange(conditions_, {})) tests.push_back((*this)(condition));
  return tests;
}

void Writer::preview(Span nodes) {
  if (!joining_) return;
  for (Join& found : find_joins(kernel(), nodes)) {
    use(prelude::wide);
    if (!kernel().buffers[found.buffer].aligned) {
      Index& alignment = buffer_alignments_[found.buffer];
      alignment = std::max(alignment, found.bytes);
    }
    conditions_.insert(found.conditions.begin(), found.conditions.end());
    const auto shared = std::make_shared<const Join>(std::move(found));
    for (const Join::Member& member : shared->members) {
      pending_joins_[member.access] = shared;
      joined_offsets_.insert(offset_of(graph()[member.access]));
    }
  }
}

bool Writer::intercept(Value value) {
  if (joined_offsets_.erase(value) > 0 && inline_offset(value)) return true;
  const auto pending = pending_joins_.find(value);
  if (pending == pending_joins_.end()) return false;
  const std::shared_ptr<const Join> whole = pending->second;
  for (const Join::Member& member : whole->members) pending_joins_.erase(member.access);
  if (graph()[value].is<ir::Load>()) {
    write_loads(*whole, value);
  } else {
    write_stores(*whole);
  }
  return true;
}

/// A join uses only one of its members' offsets, so none gets a line of its own.
bool Writer::inline_offset(Value value) {
  const Node& node = graph()[value];
  const auto has_its_type = [&](Value operand) { return type(operand) == type(value) || graph().known(operand); };
  if (!node.applies(Op::add) || !std::ranges::all_of(node.operands, has_its_type)) return false;
  bind(value,
       fmt::format("kiln::add<{}>({}, {})", type(value), name(as_binary(node).left), name(as_binary(node).right)));
  return true;
}

std::string Writer::address(Value access) const {
  const Node& node = graph()[access];
  return fmt::format("{} + {}", pointer(buffer_of(node), node.type.scalar), name(offset_of(node)));
}

void Writer::write_loads(const Join& join, Value first_met) {
  const Index at = std::ranges::find(join.members, first_met, &Join::Member::access)->at;
  std::string load =
      fmt::format("kiln::load_chunk<{}{}>({})", join.bytes, at == 0 ? "" : fmt::format(", {}", at), address(first_met));
  const Value guard = as_load(graph()[first_met]).guard;
  if (graph().known(guard) != 1) load = fmt::format("{} ? {} : kiln::Chunk<{}>{{}}", name(guard), load, join.bytes);
  const std::string chunk = constant("auto", "chunk", load);
  for (const auto& [access, byte] : join.members) {
    define(access, fmt::format("kiln::part<{}, {}>({})", ir::name_of(graph().type_of(access)), byte, chunk));
  }
}

// Stores come last, so all that they need is available when the first is met.
void Writer::write_stores(const Join& join) {
  std::vector<std::string> scalars;
  for (const Join::Member& member : join.members) {
    const Value stored = as_store(graph()[member.access]).value;
    const std::string_view wanted = ir::name_of(graph().type_of(stored));
    scalars.push_back(type(stored) == wanted ? name(stored) : fmt::format("{}({})", wanted, name(stored)));
    bind(member.access, name(stored));
  }
  invoke("kiln::store_chunk", {address(join.members.front().access), emit::listed(scalars)});
}

}  // namespace kiln::cuda
