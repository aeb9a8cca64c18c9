#include <algorithm>
#include <limits>

#include "tests/fuzz/grammar.hpp"

namespace kiln::fuzz {

std::vector<Extent> Array::extents() const {
  std::vector<Extent> all;
  all.reserve(ranges.size());
  for (int axis = 0; axis < rank(); ++axis) all.push_back(extent(axis));
  return all;
}

Range Array::size() const {
  Range product = {1, 1};
  for (const Range& range : ranges) product = {product.low * range.low, product.high * range.high};
  return product;
}

Context Context::repeated(Index times) const {
  Context inner = *this;
  inner.work = std::max<Index>(work / std::max<Index>(times, 1), 2);
  return inner;
}

Context Context::in_element(Index times, const List& elements) const {
  Context inner = repeated(times);
  if (outside == nullptr) inner.outside = this;
  for (const Staged& element : elements) std::ranges::copy(fields_of(element), std::back_inserter(inner.scalars));
  return inner;
}

Context Context::at_index(Index times, const List& index) const {
  Context inner = in_element(times, index);
  inner.counters.insert(inner.counters.end(), index.begin(), index.end());
  return inner;
}

Staged compute(Op op, const List& operands) { return trace::apply(op, operands, nowhere); }
Staged compute(Derived op, const List& operands) { return trace::apply(op, operands, nowhere); }
Staged select(const Staged& condition, const Staged& a, const Staged& b) {
  return trace::select(condition, a, b, nowhere);
}
Staged cast(const Staged& x, ScalarType type) { return type_of(x) == type ? x : trace::cast(x, type, nowhere); }
Staged index(Index value) { return number(ScalarType::i64, value); }
Staged join(const List& parts) { return trace::join_fields(parts, nowhere); }
ScalarType type_of(const Staged& x) { return x.field_types().front(); }
Staged is_positive(const Staged& count) { return compute(Op::less, {index(0), count}); }

Staged number(ScalarType type, Index value) {
  return trace::constant(type, ir::with_type(type, [&]<class T>(T) { return ir::to_bits(static_cast<T>(value)); }));
}

List fields_of(const Staged& x) {
  List fields(x.field_types().size());
  for (std::size_t k = 0; k < fields.size(); ++k) fields[k] = trace::fields(x, k, 1);
  return fields;
}

Staged convert(const Staged& x, const Types& types) {
  const List from = fields_of(x);
  List to;
  for (const ScalarType type : types) to.push_back(cast(from[to.size() % from.size()], type));
  return join(to);
}

Staged tame(const Staged& x) { return ir::is_floating(type_of(x)) ? cast(cast(x, ScalarType::i8), type_of(x)) : x; }

ir::Bits any_bits(ScalarType type, std::uint64_t entropy) {
  const std::uint64_t kind = entropy % 16;
  const std::uint64_t rest = entropy / 16;
  const Index small = static_cast<Index>((rest + 4) % 17) - 4;
  return ir::with_type(type, [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    if constexpr (std::is_same_v<T, bool>) {
      return rest % 2;
    } else if constexpr (!Limits::is_integer) {
      const std::array awkward = {-T{0}, Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN(), T{1e10}, T{0.5}};
      if (kind == 15) return ir::to_bits(awkward[rest % awkward.size()]);
      return ir::to_bits(kind < 8 ? static_cast<T>(small)
                                  : static_cast<T>(static_cast<Index>(rest % 2001) - 1000) / T{7});
    } else {
      if (kind == 15) return ir::to_bits(rest % 2 == 0 ? Limits::max() : Limits::min());
      return ir::to_bits(kind < 11 ? static_cast<T>(small) : static_cast<T>(rest * 0x9e3779b97f4a7c15U));
    }
  });
}

ScalarType any_type(Dice& dice, ir::Domain domain) {
  using enum ScalarType;
  Types types = {i32, i64, f32, i32, i64, f32, f64, boolean, i8, u8, i16, u16, u32, u64, f16, bf16};
  std::erase_if(types, [&](ScalarType type) { return !ir::contains(domain, type); });
  return dice.pick(types);
}

Types any_types(Dice& dice) {
  Types types(dice.pick<std::size_t>({1, 1, 1, 1, 2, 2, 3}));
  for (ScalarType& type : types) type = any_type(dice);
  return types;
}

Index any_length(Dice& dice, Index most) {
  const Index kind = dice.below(16);
  if (kind < 6) return std::min(kind + 1, most);
  if (kind == 6) return 0;
  const auto top = static_cast<Index>(std::bit_width(static_cast<std::uint64_t>(std::max<Index>(most, 1)))) - 1;
  if (kind < 10) return dice.below(std::min(most, Index{1} << dice.between(0, top)) + 1);
  const Index power = Index{1} << dice.between(std::min<Index>(2, top), top);
  return std::min(power + dice.pick({0, -1, 1}), most);
}

}  // namespace kiln::fuzz
