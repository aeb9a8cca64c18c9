#include "staging/trace/staged.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "staging/ir/float_mode.hpp"
#include "staging/trace/tracer.hpp"

namespace kiln::trace {
namespace {

ir::Literal gather_field(const ir::Field& field, std::size_t stride, std::size_t count, const std::byte* data) {
  const std::size_t size = ir::size_of(field.type);
  std::vector<std::byte> bytes(count * size);
  for (std::size_t k = 0; k < count; ++k) std::memcpy(&bytes[k * size], data + k * stride + field.offset, size);
  return {std::make_shared<const std::vector<std::byte>>(std::move(bytes))};
}

/// Integers are extended by their signedness, so equal bits are equal numbers unless just one side is negative.
bool same_integer(ScalarType from, ir::Bits before, ScalarType to, ir::Bits after) {
  const bool top_bit = static_cast<Index>(before) < 0;
  return before == after && (!top_bit || ir::is_signed_integer(from) == ir::is_signed_integer(to));
}

/// No ports yet, and the innermost scope of `parts`.
Staged::Data joint_origin(const List& parts, Location where) {
  Staged::Data joint;
  for (const Staged& part : parts) {
    require_in_scope(part, where);
    if (part.data().scope <= joint.scope) continue;
    joint.scope = part.data().scope;
    joint.made = part.data().made;
  }
  return joint;
}

template <class T>
std::vector<T> run_of(const std::vector<T>& all, std::size_t first, std::size_t count) {
  const auto run = std::span(all).subspan(first, count);
  return {run.begin(), run.end()};
}

}  // namespace

Staged::Staged() : Staged(Data{{PortTerms{}}}) {}

Staged::Staged(Data data) : data_(std::make_shared<const Data>(std::move(data))) {
  for (const PortTerms& port : data_->ports) {
    if (port.fields.size() > max_fields) {
      reject(fmt::format("an element has {} fields, and the limit is {}", port.fields.size(), max_fields), data_->made);
    }
    if (port.extents.size() > max_rank) {
      reject(fmt::format("an array has rank {}, and the limit is {}", port.extents.size(), max_rank), data_->made);
    }
  }
}

Staged::Staged(const Staged& other) = default;
Staged& Staged::operator=(const Staged& other) = default;
Staged::~Staged() = default;

std::size_t Staged::port_count() const { return data_->ports.size(); }

int Staged::rank(std::size_t port) const { return static_cast<int>(data_->ports.at(port).extents.size()); }

std::vector<ScalarType> Staged::field_types(std::size_t port) const {
  return each(data_->ports.at(port).fields, [&](const Term& field) { return field.type; });
}

Staged constant(ScalarType type, ir::Bits bits) {
  return Staged({{PortTerms{.extents = {}, .fields = {{type, ir::Constant{bits}}}}}});
}

Staged constant(const PortLayout& layout, std::span<const Index> extents, const void* data) {
  const auto* bytes = static_cast<const std::byte*>(data);
  const auto count = std::accumulate(extents.begin(), extents.end(), std::size_t{1}, std::multiplies<std::size_t>{});
  PortTerms port;
  for (const Index extent : extents) port.extents.push_back({ScalarType::i64, ir::Constant{ir::to_bits(extent)}});
  for (const ir::Field& field : std::span(layout.fields, layout.field_count)) {
    if (extents.empty()) {
      port.fields.push_back({field.type, ir::Constant{ir::load_scalar(field.type, bytes + field.offset)}});
    } else {
      port.fields.push_back({field.type, gather_field(field, layout.stride, count, bytes)});
    }
  }
  return Staged({{std::move(port)}});
}

Staged adopt(ScalarType from, const void* number, ScalarType to, Location where) {
  const ir::DefaultFloatMode mode;
  const ir::Bits before = ir::load_scalar(from, number);
  const ir::Bits after = ir::describe(Op::cast).evaluate(from, to, {before});
  if (!ir::is_floating(to) && !same_integer(from, before, to, after)) {
    reject(fmt::format("{} does not fit in the staged type {}; cast the staged side to a wider type",
                       ir::to_text(from, before), ir::name_of(to)),
           where);
  }
  return constant(to, after);
}

Staged ports(const Staged& x, std::size_t first, std::size_t count) {
  return Staged({run_of(x.data().ports, first, count), x.data().scope, x.data().made});
}

Staged fields(const Staged& x, std::size_t first, std::size_t count) {
  const PortTerms& whole = x.data().ports.front();
  return Staged({{PortTerms{whole.extents, run_of(whole.fields, first, count)}}, x.data().scope, x.data().made});
}

Staged join_ports(const List& parts, Location where) {
  Staged::Data joint = joint_origin(parts, where);
  for (const Staged& part : parts) std::ranges::copy(part.data().ports, std::back_inserter(joint.ports));
  return Staged(std::move(joint));
}

Staged join_fields(const List& parts, Location where) {
  Staged::Data joint = joint_origin(parts, where);
  std::vector<Term>& all = joint.ports.emplace_back().fields;
  for (const Staged& part : parts) std::ranges::copy(part.data().ports.front().fields, std::back_inserter(all));
  return Staged(std::move(joint));
}

}  // namespace kiln::trace
