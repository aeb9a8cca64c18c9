#include "staging/ir/graph.hpp"

#include <boost/container_hash/hash.hpp>
#include <iterator>

#include "staging/ir/operations.hpp"

namespace kiln::ir {
namespace {

std::size_t distinction(const Node& node) {
  return match<std::size_t>(
      node, [](const Constant& kind) { return kind.bits; }, [](const Argument& kind) { return kind.position; },
      [](const Literal& kind) { return boost::hash_value(kind.bytes.get()); },
      [](const Counter& kind) { return kind.serial; }, [](const Variable& kind) { return kind.serial; },
      [](const Apply& kind) { return static_cast<std::size_t>(kind.op); }, [](const Hint& kind) { return kind.serial; },
      [](const Project& kind) { return kind.result; }, [](const Load& kind) { return kind.buffer; },
      [](AnyOf<Read, Check, Collective, Cond, Loop, Function, Call, Contraction, Usable, LibraryCall, Print, Report,
               Store>) { return 0; });
}

std::size_t hash_of(const Node& node) {
  std::size_t hash = hash_of_kind(node);
  node.for_each_use([&](Value used) { boost::hash_combine(hash, index_of(used)); });
  for (const Region& region : node.regions) {
    for (const Value parameter : region.parameters) boost::hash_combine(hash, index_of(parameter));
  }
  return hash;
}

bool same(const Node& a, const Node& b) {
  return a.operands == b.operands && a.type == b.type && a.regions == b.regions && a.kind == b.kind;
}

}  // namespace

std::size_t hash_of_kind(const Node& node) {
  std::size_t hash = node.kind.index();
  boost::hash_combine(hash, distinction(node));
  return hash;
}

Value Graph::add(Node node) {
  const std::size_t hash = hash_of(node);
  if (const auto equal = by_hash_.find(hash, [&](Value other) { return same((*this)[other], node); })) return *equal;
  const auto value = static_cast<Value>(entries_.size());
  bool fails = node.is<Check, Report>();
  node.for_each_use([&](Value used) { fails = fails || can_fail(used); });
  // A counter exists only where its extent did not fail.
  fails = fails && !node.is<Counter>();
  const std::uint32_t free = find_free_variables(node, value);
  const Interval interval = find_bounds(node);
  node.for_each_use([&](Value used) { linked_.push_back(used); });
  for (const Region& region : node.regions) append(linked_, region.parameters);
  static_assert(std::variant_size_v<Kind> <= 64);
  kinds_ |= std::uint64_t{1} << node.kind.index();
  entries_.push_back({std::move(node), interval});
  links_.push_back({linked_.size(), free, fails});
  by_hash_.insert(hash, value);
  return value;
}

std::uint32_t Graph::find_free_variables(const Node& node, Value self) {
  if (free_sets_.empty()) free_sets_.emplace_back();
  // The answer so far: an operand's set for as long as that covers the others', and then one of its own.
  std::uint32_t shared = 0;
  std::optional<Values> own;
  node.for_each_use([&](Value used) {
    const std::uint32_t theirs = links_[index_of(used)].free;
    if (theirs == shared || theirs == 0) return;
    const Values& so_far = own ? *own : free_sets_[shared];
    const Values& more = free_sets_[theirs];
    if (std::ranges::includes(so_far, more)) return;
    if (std::ranges::includes(more, so_far)) {
      shared = theirs;
      own.reset();
      return;
    }
    Values merged;
    std::ranges::set_union(so_far, more, std::back_inserter(merged));
    own = std::move(merged);
  });
  const bool is_variable = node.is<Counter, Variable>();
  if (!own && !is_variable && node.regions.empty()) return shared;
  Values free = own ? std::move(*own) : free_sets_[shared];
  for (const Region& region : node.regions) {
    for (const Value parameter : region.parameters) std::erase(free, parameter);
  }
  if (is_variable) free.push_back(self);
  free_sets_.push_back(std::move(free));
  return free_sets_.size() - 1;
}

Interval Graph::find_bounds(const Node& node) const {
  const Interval any = range_of(node.type.scalar);
  if (is_floating(node.type.scalar)) return any;
  if (node.is<Constant>()) {
    const Bits bits = node.as<Constant>().bits;
    const Wide value = is_signed_integer(node.type.scalar) ? Wide{static_cast<Index>(bits)} : Wide{bits};
    return {value, value};
  }
  if (node.is<Argument>() && node.as<Argument>().is_extent) return {0, max_size};
  if (node.is<Counter>()) {
    // If the extent is 0 or 1, the counter can only be 0. But if the simplifier knew that, a read at the counter would
    // no longer use it, would leave the loop, and would then happen even for no elements. So its bounds stay loose.
    const Interval& extent = bounds(as_unary(node).operand);
    const Wide last = std::min<Wide>(extent.high, max_size) - 1;
    return {0, extent.low > 0 ? last : std::max(last, range_of(ScalarType::i16).high)};
  }
  if (node.is<Report>()) return bounds(as_report(node).value);
  if (node.is<Check>()) {
    const Interval& value = bounds(as_check(node).value);
    return {std::min<Wide>(value.low, 0), std::max<Wide>(value.high, 0)};
  }
  if (node.is<Project>() && node.type.rank == 0 && (*this)[as_project(node).whole].is<Filter>()) {
    return {0, std::clamp<Wide>(bounds(as_filter((*this)[as_project(node).whole]).extent).high, 1, max_size)};
  }
  if (node.is<Apply>()) {
    std::array<Interval, 3> operands;
    std::ranges::transform(node.operands, operands.begin(), [&](Value x) { return bounds(x); });
    const Interval exact =
        exact_bounds(node.as<Apply>().op, node.type.scalar, std::span(operands).first(node.operands.size()));
    if (exact.within(any)) return exact;
  }
  return any;
}

Value Graph::constant(ScalarType type, Bits bits) { return add({Constant{bits}, {type}}); }

Value Graph::counter(Value extent) { return add({Counter{size()}, {ScalarType::i64}, {extent}}); }

Value Graph::variable(ScalarType type, Values extents) {
  const auto rank = static_cast<int>(extents.size());
  return add({Variable{size()}, {type, rank}, std::move(extents)});
}

Value Graph::project(Value node, std::size_t result, ScalarType type, const Values& extents) {
  Values operands = extents;
  operands.insert(operands.begin(), node);
  return add(
      {Project{result}, {type, static_cast<int>(extents.size())}, std::move(operands), {}, (*this)[node].location});
}

Node Graph::application(Op op, Values operands) const {
  const Form form = describe(op).form;
  ScalarType type = type_of(operands[form == Form::choice ? 1 : 0]);
  if (form == Form::comparison) type = ScalarType::boolean;
  if (form == Form::counting) type = ScalarType::i32;
  return {Apply{op}, {type}, std::move(operands)};
}

Values Graph::extents_of(Span counters) const {
  return each(counters, [&](Value counter) { return extent_of(counter); });
}

Values Graph::free_variables(Span values) const {
  Values all;
  for (const Value value : values) append(all, free_variables(value));
  sort_uniquely(all);
  return all;
}

Values Graph::copied_by(const Region& region) const {
  Values arrays;
  for (const Value result : region.results) {
    if (!(*this)[result].is<Read>()) return {};
    const auto [array, guard, indices] = as_read((*this)[result]);
    if (known(guard) != 1 || !std::ranges::equal(indices, region.parameters) || depends_on(array, indices) ||
        !std::ranges::equal((*this)[array].extents(), extents_of(indices)))
      return {};
    arrays.push_back(array);
  }
  return arrays;
}

bool Graph::has_arrays(Span values) const {
  return std::ranges::any_of(values, [&](Value value) { return (*this)[value].type.rank > 0; });
}

std::optional<Index> Graph::known(Value value) const {
  const Node& node = (*this)[value];
  if (!node.is<Constant>() || is_floating(node.type.scalar)) return std::nullopt;
  return static_cast<Index>(node.as<Constant>().bits);
}

bool Graph::depends_on(Value value, Value variable) const {
  const Values& free = free_variables(value);
  return std::ranges::binary_search(free, variable);
}

bool Graph::depends_on(Value value, Span variables) const {
  return std::ranges::any_of(variables, [&](Value variable) { return depends_on(value, variable); });
}

Values Graph::reachable(Span roots) const {
  return walk(roots, [&](Value value, const auto& visit) {
    const std::size_t k = index_of(value);
    std::for_each(linked_.begin() + (k == 0 ? 0 : links_[k - 1].end), linked_.begin() + links_[k].end, visit);
  });
}

Location Graph::location_of(Value value) const {
  Location found;
  walk({&value, 1}, [&](Value used, const auto& visit) {
    if (found.line == 0) found = (*this)[used].location;
    if (found.line == 0) (*this)[used].for_each_use(visit);
  });
  return found;
}

bool Graph::grouping_matters(const Region& combine) const {
  constexpr std::array never_round = {Op::select, Op::min, Op::max, Op::fmin, Op::fmax, Op::abs, Op::negate};
  bool rounds = false;
  walk(combine.results, [&](Value value, const auto& visit) {
    if (rounds || !depends_on(value, combine.parameters)) return;
    const Node& node = (*this)[value];
    const bool computes =
        node.is<Project>() || (node.is<Apply>() && std::ranges::count(never_round, node.as<Apply>().op) == 0);
    rounds = computes && is_floating(node.type.scalar);
    node.for_each_use(visit);
  });
  return rounds;
}

}  // namespace kiln::ir
