// `filter` and the sorts.
#include <limits>

#include "staging/trace/scalars.hpp"

namespace kiln::trace {
namespace {

/// Elements up to this size travel with their keys through a sort. For larger ones a gather is cheaper.
constexpr std::size_t max_carried_bytes = 8;

/// Records in the order of their first fields.
PortValues sorted(const Builder& b, const Values& extents, const ir::Region& records) {
  const Values record = b.variables_like(records.results);
  const ir::Region key = {record, {ordered_bits(b, record.front())}};
  return b.project(b.sort(records, key), record, extents);
}

}  // namespace

Value ordered_bits(const Builder& b, Value x) {
  const ScalarType type = b.type_of(x);
  const ScalarType key = ir::unsigned_type(ir::size_of(type));
  if (type == ScalarType::boolean || type == key) return b.cast(key, x);
  const ir::Bits top = ir::Bits{1} << (8 * ir::size_of(type) - 1);
  const Value sign = b.graph().constant(key, top);
  const Value bits = b.convert(Op::bit_cast, key, x);
  if (!ir::is_floating(type)) return b.apply(Op::bit_xor, {bits, sign});
  const Value magnitude = b.apply(Op::bit_and, {bits, b.graph().constant(key, top - 1)});
  const Value infinity = b.convert(Op::bit_cast, key, b.number(x, std::numeric_limits<double>::infinity()));
  const Value above = b.plus(sign, magnitude);
  const Value below = b.minus(sign, magnitude);
  const Value number = b.select(b.less(bits, sign), above, below);
  return b.select(b.less(infinity, magnitude), b.graph().constant(key, top | (top - 1)), number);
}

Staged filter(const Staged& xs, Body keep, Location where) {
  const Builder b("filter", where);
  const PortValues source = b.open(xs);
  const ir::Region elements = b.region(source.extents, [&](const Values& at) {
    const Values fields = b.read(source, at);
    return joined(fields, b.run(keep, {fields}));
  });
  const Value node = b.filter(elements);
  const Value length = b.graph().project(node, source.fields.size(), ScalarType::i64);
  return b.wrap(b.project(node, source.fields, {length}));
}

Staged sort(const Staged& xs, Location where) {
  const Builder b("sort", where);
  const PortValues source = b.open(xs);
  return b.wrap(sorted(b, source.extents, b.elements_of(source)));
}

Staged sort_by(const Staged& xs, Body key, Location where) {
  const Builder b("sort_by", where);
  const PortValues source = b.open(xs);
  std::size_t bytes = 0;
  for (const Value field : source.fields) bytes += ir::size_of(b.type_of(field));
  const bool carried = bytes <= max_carried_bytes;
  PortValues records = sorted(b, source.extents, b.region(source.extents, [&](const Values& at) {
    const Values fields = b.read(source, at);
    return joined({ordered_bits(b, b.run(key, {fields}).front())}, carried ? fields : at);
  }));
  records.fields.erase(records.fields.begin());
  if (carried) return b.wrap(records);
  return b.wrap(b.generate(source.extents, [&](const Values& at) { return b.read(source, b.read(records, at)); }));
}

}  // namespace kiln::trace
