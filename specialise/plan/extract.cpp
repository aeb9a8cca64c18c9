#include "specialise/plan/extract.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "specialise/plan/analysis.hpp"
#include "specialise/plan/axes.hpp"
#include "specialise/plan/siblings.hpp"
#include "staging/ir/operations.hpp"
#include "staging/passes/algebra.hpp"
#include "staging/passes/copy.hpp"

namespace kiln::plan {
namespace {

using ir::Node;
using ir::Op;
using ir::Region;
using ir::Value;
using ir::Values;
using passes::append;
using passes::apply;

class Extractor : public passes::Rewriter {
 public:
  Extractor(const ir::Graph& graph, const Group& group, const Places& places, runtime::Register workers, Extracted& out)
      : Rewriter(graph, out.kernel.graph), group_(group), places_(places), out_(out) {
    const Value count = input({workers, {}}, ir::ScalarType::i64, true, false);
    out.kernel.inputs.back().name = "workers";
    out.kernel.workers = count;
  }

  Body body() {
    const Node* leader = group_.members.empty() ? nullptr : &source()[group_.members[0]];
    if (leader == nullptr || !leader->is_collective() || leader->is<ir::Generate, ir::Fold>()) return map();
    if (leader->is<ir::Scan>()) return scan(*leader);
    if (leader->is<ir::SegmentedFold>()) return segmented_fold(*leader);
    if (leader->is<ir::Permute>()) return scatter(*leader);
    if (leader->is<ir::Filter>()) return filter(*leader);
    return Sort{copy_region(leading(), 0), copy_region(leading(), 1), mapped_store(counters_for(group_.extents))};
  }

  Body defaults() {
    Region region = copy_region(leading(), 2);
    const Value position = position_of(region.parameters);
    for (std::size_t k = 0; k < region.results.size(); ++k) {
      region.results[k] = store(places_.arrays.at({leading(), k}), position, region.results[k], region.parameters);
    }
    merge_axes(target(), region);
    return Map{region.parameters, region.results};
  }

 private:
  // ---- What crosses the kernel's edge ----

  std::optional<Value> rewrite(Scope scope, Value value) override {
    const Node& node = source()[value];
    if (const auto ready = scope == Scope::outermost ? at_hand(value) : std::nullopt) return ready;
    if (node.is<ir::Read>()) return rewrite_read(scope, node);
    if (scope != Scope::outermost && node.is<ir::Report>()) return rewrite_report(scope, value);
    return Rewriter::rewrite(scope, value);
  }

  /// A scalar that has been computed before: by this kernel's own fold, or outside it. Arithmetic that only the host
  /// has done is repeated, as the kernel can then simplify with it.
  std::optional<Value> at_hand(Value value) {
    const Datum datum = datum_of(source(), value);
    if (const auto folded = fold_results_.find(datum); folded != fold_results_.end()) return folded->second;
    const auto place = places_.scalars.find(datum);
    if (place == places_.scalars.end() && source()[value].is<ir::Constant, ir::Apply>()) return std::nullopt;
    if (const auto fetched = places_.registers.find(value)) return input_for(value, {{*fetched, {}}, true});
    const bool is_output = is_member(datum.node) || std::ranges::count(group_.scalars, value) > 0;
    if (place == places_.scalars.end() || is_output) return std::nullopt;
    return input_for(value, place->second);
  }

  std::optional<Value> rewrite_read(Scope scope, const Node& read) {
    const Datum array = datum_of(source(), read.operands[0]);
    const auto operands = need(scope, std::span(read.operands).subspan(1));
    const auto extents = need(scope, source()[read.operands[0]].extents().subspan(1));
    if (!operands || !extents) return std::nullopt;
    const Value guard = operands->front();
    if (is_member(array.node)) {
      const auto element = own_element(scope, array, std::span(*operands).subspan(1));
      if (!element) return std::nullopt;
      return apply(target(), Op::select, {guard, *element, target().constant(read.type.scalar, 0)});
    }
    // The first extent plays no part in a position.
    Values shape = {Value{}};
    append(shape, *extents);
    const Value position = passes::flatten(target(), std::span(*operands).subspan(1), shape);
    // C, NumPy and DLPack take any byte but 0 for true, where C++ allows only 1.
    const bool is_truth = read.type.scalar == ir::ScalarType::boolean;
    const ir::ScalarType type = is_truth ? ir::ScalarType::u8 : read.type.scalar;
    const FieldPlace place = place_of(places_.arrays.at(array), type, false);
    Values address = {guard, offset_of(place, position)};
    address[0] = access_guard(scope, read, address);
    const Value load = passes::simplified(target(), {ir::Load{place.buffer}, {type}, std::move(address)});
    return is_truth ? apply(target(), Op::not_equal, {load, target().constant(type, 0)}) : load;
  }

  /// An element of an array that this kernel makes. Members read one another only at the kernel's own position, which
  /// is in range. So all readers share one copy, whatever their guards: two copies of a fold could round differently.
  std::optional<Value> own_element(Scope scope, Datum array, std::span<const Value> indices) {
    const Node& maker = source()[array.node];
    if (!maker.is<ir::Generate>()) return leader_fields_[array.result];
    const Scope body = enter(scope, array.node, 0, {indices.begin(), indices.end()});
    const auto element = need(body, maker.regions[0].results[array.result]);
    return element ? std::optional(passes::rounded(target(), *element)) : std::nullopt;
  }

  /// An anchor that the host binds would be an argument that nothing uses, and differs between steps of a loop.
  std::optional<Value> rewrite_report(Scope scope, Value value) {
    Node report = source()[value];
    const auto is_outside = [&](Value anchor) { return owner(scope, anchor) == Scope::outermost; };
    const auto anchors = std::span(report.operands).subspan(2);
    report.operands.resize(report.operands.size() - std::ranges::remove_if(anchors, is_outside).size());
    return rebuild(scope, value, report);
  }

  [[nodiscard]] bool is_member(Value node) const {
    return std::find(group_.members.begin(), group_.members.end(), node) != group_.members.end();
  }

  [[nodiscard]] Value leading() const { return group_.members[0]; }

  Value input(runtime::Cell cell, ir::ScalarType type, bool is_extent, bool may_be_on_device) {
    const std::size_t position = out_.inputs.size();
    const Value value = target().add({ir::Argument{position, is_extent}, {type}});
    out_.inputs.push_back(cell);
    out_.kernel.inputs.push_back(
        {fmt::format("{}{}", is_extent ? "size" : "scalar", position), value, may_be_on_device});
    return value;
  }

  Value input_for(Value value, const ScalarPlace& place) {
    const ir::Interval& bounds = source().bounds(value);
    const ir::ScalarType type = source().type_of(value);
    const bool is_extent = type == ir::ScalarType::i64 && bounds.within({0, ir::max_size});
    const Value argument = input(place.cell, type, is_extent, !place.on_host);
    // A bound that the program knows lets the kernel use narrow indices.
    const bool narrow = is_extent && bounds.within(ir::range_of(ir::ScalarType::i32));
    return narrow ? apply(target(), Op::min, {argument, target().index(static_cast<Index>(bounds.high))}) : argument;
  }

  FieldPlace place_of(const Storage& storage, ir::ScalarType type, bool written) {
    const auto [buffer, is_new] = buffers_.try_emplace(storage.slot, out_.buffers.size());
    if (is_new) {
      out_.buffers.push_back(storage.slot);
      out_.kernel.buffers.push_back({storage.name, type, written, storage.aligned});
    }
    const std::size_t unit = ir::size_of(type);
    return {buffer->second, static_cast<Index>(storage.stride / unit), static_cast<Index>(storage.offset / unit)};
  }

  Value offset_of(const FieldPlace& place, Value position) {
    const Value scaled = apply(target(), Op::multiply, {position, target().index(place.stride)});
    return apply(target(), Op::add, {scaled, target().index(place.offset)});
  }

  Value store(const Storage& storage, Value position, Value value, const Values& anchors) {
    const ir::ScalarType type = target().type_of(value);
    const FieldPlace place = place_of(storage, type, true);
    Values operands = {offset_of(place, position), value};
    append(operands, anchors);
    return passes::simplified(target(), {ir::Store{place.buffer}, {type}, std::move(operands)});
  }

  Value store_scalar(Datum datum, Value value) {
    const runtime::Slot slot = places_.scalars.at(datum).cell.memory;
    const Storage storage = {slot, fmt::format("cell{}", static_cast<std::size_t>(slot)),
                             ir::size_of(target().type_of(value)), 0, true};
    return store(storage, target().index(0), value, {});
  }

  // ---- Bodies ----

  Values counters_for(std::span<const Value> extents) {
    Values counters;
    for (const Value extent : (*this)(extents)) counters.push_back(target().counter(extent));
    return counters;
  }

  Value position_of(const Values& counters) {
    return passes::flatten(target(), counters, passes::extents_of(target(), counters));
  }

  Values variables_like(std::span<const Value> originals) {
    Values variables;
    for (const Value original : originals) variables.push_back(target().variable(source().type_of(original)));
    return variables;
  }

  /// The stores of every exported array, for one element.
  Values array_stores(const Values& indices, Value position, const Values& anchors) {
    Values stores;
    for (const auto& [datum, value] : group_.exports) {
      if (source()[value].type.rank == 0) continue;
      const Value field = source()[datum.node].is<ir::Generate>() ? instantiate(datum.node, 0, indices)[datum.result]
                                                                  : leader_fields_[datum.result];
      stores.push_back(store(places_.arrays.at(datum), position, field, anchors));
    }
    return stores;
  }

  Values scalar_stores() {
    Values stores;
    for (const auto& [datum, value] : group_.exports) {
      if (source()[value].type.rank == 0) stores.push_back(store_scalar(datum, (*this)(value)));
    }
    for (const Value scalar : group_.scalars) stores.push_back(store_scalar({scalar}, (*this)(scalar)));
    return stores;
  }

  /// A region from counters and the leader's fields to the stores of the whole group.
  Region mapped_store(Values counters, std::optional<Values> indices = {}) {
    const Node& leader = source()[leading()];
    leader_fields_ = variables_like(std::span(leader.regions[0].results).first(leader.field_count()));
    Values stores = array_stores(indices.value_or(counters), position_of(counters), counters);
    append(counters, leader_fields_);
    return {std::move(counters), std::move(stores)};
  }

  Map map() {
    const Values counters = counters_for(group_.extents);
    Region element = {counters, {}};
    FoldParts folds;
    for (const Value member : group_.members) {
      const Node& fold = source()[member];
      if (!fold.is<ir::Fold>()) continue;
      append(element.results, instantiate(member, 0, counters));
      folds.add((*this)(std::span(fold.operands).last(fold.field_count())), copy_region(member, 1),
                algebra_of(source(), fold).commutative);
    }
    const Values element_stores = array_stores(counters, position_of(counters), counters);
    append(element.results, element_stores);
    merge_axes(target(), element);
    if (folds.empty() && !counters.empty()) return {element.parameters, merge_sibling_folds(target(), element.results)};

    if (folds.empty()) return {{}, scalar_stores()};

    const Values results = folds.build(target(), std::move(element));
    auto next = results.begin();
    for (const Value member : group_.members) {
      const std::size_t count = source()[member].is<ir::Fold>() ? source()[member].field_count() : 0;
      for (std::size_t k = 0; k < count; ++k) fold_results_[{member, k}] = *next++;
    }
    Values stores = scalar_stores();
    // The fold's loop also writes the group's arrays. So it must run even if no scalar turns out to use its result, as
    // in `0 * sum(xs)`.
    if (!element_stores.empty()) stores.push_back(results.front());
    return {{}, std::move(stores)};
  }

  /// Counters for (outer, scanned, inner), and the indices that they stand for.
  std::pair<Values, Values> scan_space(std::size_t axis) {
    const Values extents = (*this)(group_.extents);
    Values counters;
    Values indices;
    for (const auto part :
         {std::span(extents).first(axis), std::span(extents).subspan(axis, 1), std::span(extents).subspan(axis + 1)}) {
      counters.push_back(target().counter(passes::product(target(), part)));
      append(indices, passes::unflatten(target(), counters.back(), part));
    }
    return {counters, indices};
  }

  Scan scan(const Node& node) {
    const auto& kind = node.as<ir::Scan>();
    const auto [counters, indices] = scan_space(kind.axis);
    Scan body = {{counters, instantiate(leading(), 0, indices)},
                 copy_region(leading(), 1),
                 kind.backward,
                 kind.exclusive,
                 {},
                 {},
                 {}};
    const auto [store_counters, store_indices] = scan_space(kind.axis);
    body.store = mapped_store(store_counters, store_indices);
    if (!kind.exclusive) return body;
    const auto initial = std::span(node.operands).last(node.field_count());
    body.initial = (*this)(initial);
    body.finish.parameters = variables_like(initial);
    for (std::size_t k = 0; k < initial.size(); ++k)
      fold_results_[{leading(), initial.size() + k}] = body.finish.parameters[k];
    body.finish.results = scalar_stores();
    return body;
  }

  SegmentedFold segmented_fold(const Node& node) {
    return {copy_region(leading(), 0),
            copy_region(leading(), 1),
            copy_region(leading(), 2),
            (*this)(node.operands[2]),
            (*this)(std::span(node.operands).subspan(3)),
            mapped_store(counters_for(group_.extents))};
  }

  Scatter scatter(const Node& node) {
    const Values extents = (*this)(passes::extents_of(source(), node.regions[2].parameters));
    Scatter body = {copy_region(leading(), 0), copy_region(leading(), 1), passes::product(target(), extents), {}};
    merge_axes(target(), body.element);
    for (std::size_t k = 0; k < node.field_count(); ++k) {
      body.target.push_back(
          place_of(places_.arrays.at({leading(), k}), source().type_of(node.regions[0].results[k]), true));
    }
    return body;
  }

  Filter filter(const Node& node) {
    const Value count = target().variable(ir::ScalarType::i64);
    const Values extent = passes::extents_of(source(), node.regions[0].parameters);
    return {copy_region(leading(), 0),
            mapped_store(counters_for(extent)),
            {{count}, {store_scalar({leading(), node.field_count()}, count)}}};
  }

  const Group& group_;
  const Places& places_;
  Extracted& out_;
  std::map<runtime::Slot, std::size_t> buffers_;
  std::map<Datum, Value> fold_results_;
  Values leader_fields_;  ///< One element of the first member's results, where the others map them.
};

void note_reports(Kernel& kernel) {
  const Values values = kernel.graph.reachable(roots_of(kernel.body));
  kernel.reports =
      std::any_of(values.begin(), values.end(), [&](Value value) { return kernel.graph[value].is<ir::Report>(); });
}

}  // namespace

Extracted extract(const ir::Graph& graph, const Group& group, const Places& places, runtime::Register workers) {
  Extracted out;
  out.kernel.body = Extractor(graph, group, places, workers, out).body();
  note_reports(out.kernel);
  return out;
}

Extracted extract_defaults(const ir::Graph& graph, const Group& group, const Places& places,
                           runtime::Register workers) {
  Extracted out;
  out.kernel.body = Extractor(graph, group, places, workers, out).defaults();
  note_reports(out.kernel);
  return out;
}

}  // namespace kiln::plan
