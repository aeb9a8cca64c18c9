// Scalar operations, applied to elements and to whole arrays alike.
#include <fmt/format.h>

#include <algorithm>

#include "staging/trace/broadcast.hpp"
#include "staging/trace/scalars.hpp"
#include "staging/trace/shapes.hpp"
#include "staging/trace/staged.hpp"

namespace kiln::trace {
namespace {

using Meaning = std::function<Values(const Builder&, const Elements&)>;

/// A trace for arithmetic on constants, if the thread has none: the results are constants, and outlive it.
std::unique_ptr<Tracer> scratch_trace(const List& operands, Location where) {
  const auto is_element = [](const Staged& x) { return x.rank() == 0; };
  if (Tracer::current() != nullptr || !std::ranges::all_of(operands, is_element)) return nullptr;
  return std::make_unique<Tracer>(where);
}

Staged elementwise(std::string_view name, const List& operands, Location where, const Meaning& meaning) {
  const auto scratch = scratch_trace(operands, where);
  const Builder b(name, where);
  const Ports ports = each(operands, [&](const Staged& operand) { return b.open(operand); });
  return b.wrap(b.generate(broadcast_shape(b, ports), [&](const Values& at) {
    return meaning(b, each(ports, [&](const PortValues& port) { return read_stretched(b, port, at); }));
  }));
}

std::string spelling(Op op) {
  if (op == Op::logical_and) return "operator&&";
  if (op == Op::logical_or) return "operator||";
  const ir::Operation& operation = ir::describe(op);
  return operation.symbol.empty() ? std::string(operation.name) : fmt::format("operator{}", operation.symbol);
}

Staged convert(Op op, const Staged& x, ScalarType to, Location where) {
  return elementwise(ir::describe(op).name, {x}, where, [&](const Builder& b, const Elements& elements) {
    Values fields = elements.front();
    for (Value& field : fields) field = b.convert(op, to, field);
    return fields;
  });
}

}  // namespace

Staged apply(Op op, const List& operands, Location where) {
  return elementwise(spelling(op), operands, where,
                     [&](const Builder& b, const Elements& elements) { return apply_to_elements(b, op, elements); });
}

Staged apply(Derived op, const List& operands, Location where) {
  return elementwise(describe(op).name, operands, where, [&](const Builder& b, const Elements& elements) {
    Values fields;
    for (const Values& element : elements) fields = joined(std::move(fields), element);
    return describe(op).build(b, fields);
  });
}

Staged cast(const Staged& x, ScalarType to, Location where) { return convert(Op::cast, x, to, where); }

Staged bit_cast(const Staged& x, ScalarType to, Location where) { return convert(Op::bit_cast, x, to, where); }

Staged to_indices(const Staged& x, Location where) {
  return elementwise("shape", {x}, where, [](const Builder& b, const Elements& xs) { return b.to_indices(xs[0]); });
}

Staged select(const Staged& condition, const Staged& a, const Staged& b, Location where) {
  const bool picks_whole_arrays =
      condition.rank() == 0 && (a.port_count() > 1 || (a.rank() > 0 && a.rank() == b.rank()));
  if (!picks_whole_arrays) {
    return elementwise("select", {condition, a, b}, where,
                       [](const Builder& each, const Elements& xs) { return each.select(xs[0][0], xs[1], xs[2]); });
  }
  const Builder whole("select", where);
  const Value choice = whole.open_scalar(condition);
  Ports chosen = whole.open_all(a);
  const Ports other = whole.open_all(b);
  for (std::size_t k = 0; k < chosen.size(); ++k) chosen[k] = select_port(whole, choice, chosen[k], other[k]);
  return whole.wrap(chosen);
}

Staged replace_fields(const Staged& x, std::size_t first, const Staged& part, Location where) {
  return elementwise("with", {x, part}, where, [&](const Builder& /*b*/, const Elements& elements) {
    Values fields = elements[0];
    std::ranges::copy(elements[1], std::span(fields).subspan(first).begin());
    return fields;
  });
}

Staged pick(const Staged& x, std::size_t count, const Staged& position, Location where) {
  return elementwise("operator[]", {x, position}, where, [&](const Builder& b, const Elements& elements) {
    IndexCheck check(b);
    const Value i = check.add(elements[1][0], {b.index(static_cast<Index>(count))}, 0);
    const Values& all = elements[0];
    const std::size_t width = all.size() / count;
    Values fields;
    for (std::size_t field = 0; field < width; ++field) {
      Value chosen = all[field];
      for (std::size_t k = 1; k < count; ++k) {
        chosen = b.select(b.equal(i, b.index(static_cast<Index>(k))), all[k * width + field], chosen);
      }
      fields.push_back(check.checked(chosen));
    }
    return fields;
  });
}

}  // namespace kiln::trace
