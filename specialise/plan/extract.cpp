#include "specialise/plan/extract.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <kiln/error.hpp>

#include "specialise/kernels/axes.hpp"
#include "specialise/kernels/operators.hpp"
#include "specialise/kernels/products.hpp"
#include "specialise/kernels/siblings.hpp"
#include "staging/ir/fields.hpp"
#include "staging/simplify/rewriter.hpp"

namespace kiln::plan {
namespace {

using ir::Region;

class Extractor : public simplify::Rewriter {
 public:
  Extractor(const Graph& graph, const Group& group, const Places& places, runtime::Register workers, Extracted& out)
      : Rewriter(graph, out.kernel.graph), group_(group), places_(places), out_(out) {
    const Value count = input({workers, {}}, ScalarType::i64, true, false);
    out.kernel.inputs.back().name = "workers";
    out.kernel.workers = count;
  }

  kernels::Body body() {
    if (group_.members.empty()) return map();
    const Node& leader = source()[leading()];
    return ir::match<kernels::Body>(
        leader, [&](const ir::Scan&) { return scan(leader); },
        [&](const ir::SegmentedFold&) { return segmented_fold(leader); },
        [&](const ir::Permute& kind) { return kind.distinct ? kernels::Body(replacement(leader)) : scatter(leader); },
        [&](const ir::Filter&) { return filter(leader); }, [&](const ir::Sort&) { return sort(leader); },
        // Work on scalars is a map without axes.
        [&](ir::AnyOf<ir::Generate, ir::Fold, ir::Single, ir::Cond, ir::Loop, ir::Call>) { return map(); },
        [](ir::AnyOf<ir::Function, ir::Contraction, ir::Hint, ir::LibraryCall>) -> kernels::Body {
          throw InternalError("a group is led by a node that no kernel computes");
        });
  }

  kernels::Body defaults() {
    Region region = copy_region(as_permute(source()[leading()]).defaults);
    const Value position = position_of(region.parameters);
    for (std::size_t k = 0; k < region.results.size(); ++k) {
      region.results[k] = store(places_.arrays.at({leading(), k}), position, region.results[k], region.parameters);
    }
    kernels::merge_axes(target(), region);
    return kernels::Map{region.parameters, region.results};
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
    const Datum array = datum_of(source(), as_read(read).array);
    const auto operands = need(scope, ir::address_of(read));
    const auto extents = need(scope, source()[as_read(read).array].extents().subspan(1));
    if (!operands || !extents) return std::nullopt;
    const Value guard = operands->front();
    if (is_member(array.node)) {
      const auto element = own_element(scope, array, std::span(*operands).subspan(1));
      if (!element) return std::nullopt;
      return builder().zero_unless(guard, *element);
    }
    // The first extent plays no part in a position.
    Values shape = {Value{}};
    append(shape, *extents);
    const Value position = builder().flatten(std::span(*operands).subspan(1), shape);
    // C, NumPy and DLPack take any byte but 0 for true, where C++ allows only 1.
    const bool is_truth = read.type.scalar == ScalarType::boolean;
    const ScalarType type = is_truth ? ScalarType::u8 : read.type.scalar;
    const kernels::FieldPlace place = place_of(places_.arrays.at(array), type, false);
    const Value offset = offset_of(place, position);
    const Value load = builder().load(place.buffer, type, access_guard(scope, read, Values{guard, offset}), offset);
    return is_truth ? builder().apply(Op::not_equal, {load, builder().zero(type)}) : load;
  }

  /// An element of an array that this kernel makes. Members read one another only at the kernel's own position, which
  /// is in range. So all readers share one copy, whatever their guards: two copies of a fold could round differently.
  std::optional<Value> own_element(Scope scope, Datum array, Span indices) {
    const Node& maker = source()[array.node];
    if (!maker.is<ir::Generate>()) return leader_fields_[array.result];
    const Region& region = as_collective(maker).element;
    const auto element =
        need(enter(scope, array.node, region, {indices.begin(), indices.end()}), region.results[array.result]);
    return element ? std::optional(builder().rounded(*element)) : std::nullopt;
  }

  /// Drops a report's anchors to the loops of the host. Here they would only be arguments that nothing uses.
  std::optional<Value> rewrite_report(Scope scope, Value value) {
    Node report = source()[value];
    const auto is_outside = [&](Value anchor) { return owner(scope, anchor) == Scope::outermost; };
    const auto anchors = as_report(report).anchors;
    report.operands.resize(report.operands.size() - std::ranges::remove_if(anchors, is_outside).size());
    return rebuild(scope, value, report);
  }

  [[nodiscard]] bool is_member(Value node) const {
    return std::ranges::find(group_.members, node) != group_.members.end();
  }

  [[nodiscard]] Value leading() const { return group_.members[0]; }

  Value input(runtime::Cell cell, ScalarType type, bool is_extent, bool may_be_on_device) {
    const std::size_t position = out_.inputs.size();
    const Value value = target().add({ir::Argument{position, is_extent}, {type}});
    out_.inputs.push_back(cell);
    out_.kernel.inputs.push_back(
        {fmt::format("{}{}", is_extent ? "size" : "scalar", position), value, may_be_on_device});
    return value;
  }

  Value input_for(Value value, const ScalarPlace& place) {
    const ir::Interval& bounds = source().bounds(value);
    const ScalarType type = source().type_of(value);
    const bool is_extent = type == ScalarType::i64 && bounds.within({0, ir::max_size});
    const Value argument = input(place.cell, type, is_extent, !place.on_host);
    // A bound that the program knows lets the kernel use narrow indices.
    const bool narrow = is_extent && bounds.within(ir::range_of(ScalarType::i32));
    return narrow ? builder().min(argument, target().index(static_cast<Index>(bounds.high))) : argument;
  }

  kernels::FieldPlace place_of(const Storage& storage, ScalarType type, bool written) {
    const auto [buffer, is_new] = buffers_.try_emplace(storage.slot, out_.buffers.size());
    if (is_new) {
      out_.buffers.push_back(storage.slot);
      out_.kernel.buffers.push_back({storage.name, type, written, storage.aligned});
    }
    const std::size_t unit = ir::size_of(type);
    return {buffer->second, static_cast<Index>(storage.stride / unit), static_cast<Index>(storage.offset / unit)};
  }

  Value offset_of(const kernels::FieldPlace& place, Value position) {
    const Value scaled = builder().times(position, target().index(place.stride));
    return builder().plus(scaled, target().index(place.offset));
  }

  Value store(const Storage& storage, Value position, Value value, const Values& anchors) {
    const kernels::FieldPlace place = place_of(storage, target().type_of(value), true);
    return builder().store(place.buffer, offset_of(place, position), value, anchors);
  }

  Value store_scalar(Datum datum, Value value) {
    const runtime::Slot slot = places_.scalars.at(datum).cell.memory;
    const Storage storage = {slot, fmt::format("cell{}", static_cast<std::size_t>(slot)),
                             ir::size_of(target().type_of(value)), 0, true};
    return store(storage, target().index(0), value, {});
  }

  // ---- Bodies ----

  Values counters_for(Span extents) { return builder().counters((*this)(extents)); }

  Value position_of(const Values& counters) { return builder().flatten(counters, target().extents_of(counters)); }

  Values variables_for(Span originals) {
    return each(originals, [&](Value original) { return target().variable(source().type_of(original)); });
  }

  /// The stores of every exported array, for one element.
  Values array_stores(const Values& indices, Value position, const Values& anchors) {
    Values stores;
    for (const auto& [datum, value] : group_.exports) {
      if (source()[value].type.rank == 0) continue;
      const Node& maker = source()[datum.node];
      const Value field = maker.is<ir::Generate>() ? instantiate(as_collective(maker).element, indices)[datum.result]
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
    leader_fields_ =
        variables_for(Span(as_collective(leader).element.results).first(fields_of(source(), leader).count));
    const Value position = indices ? builder().flatten(*indices, (*this)(group_.extents)) : position_of(counters);
    Values stores = array_stores(indices.value_or(counters), position, counters);
    append(counters, leader_fields_);
    return {std::move(counters), std::move(stores)};
  }

  kernels::Map map() {
    const Values counters = counters_for(group_.extents);
    Region element = {counters, {}};
    kernels::MergedFold folds;
    for (const Value member : group_.members) {
      const Node& fold = source()[member];
      if (!fold.is<ir::Fold>()) continue;
      append(element.results, instantiate(as_fold(fold).element, counters));
      const Region combine = copy_region(as_fold(fold).combine);
      folds.add((*this)(as_fold(fold).initial), combine, kernels::laws_of(source(), fold).commutative);
    }
    const Values element_stores = array_stores(counters, position_of(counters), counters);
    append(element.results, element_stores);
    element.results = kernels::move_checks_to_operands(target(), element.results);
    kernels::merge_axes(target(), element);
    if (folds.empty() && !counters.empty())
      return {element.parameters, kernels::merge_sibling_folds(target(), element.results)};

    if (folds.empty()) return {{}, scalar_stores()};

    const Values results = folds.build(target(), std::move(element));
    auto next = results.begin();
    for (const Value member : group_.members) {
      const std::size_t count = source()[member].is<ir::Fold>() ? as_fold(source()[member]).initial.size() : 0;
      for (std::size_t k = 0; k < count; ++k) fold_results_[{member, k}] = *next++;
    }
    Values stores = scalar_stores();
    // The fold's loop also writes the group's arrays. So it must run even if no scalar turns out to use its result, as
    // in `0 * sum(xs)`.
    if (!element_stores.empty()) stores.push_back(results.front());
    return {{}, std::move(stores)};
  }

  /// Counters for the axes of `kernels::Scan`, and the indices that they stand for.
  std::pair<Values, Values> scan_space(const ir::Scan& kind) {
    const ir::Builder& b = builder();
    const Values extents = (*this)(group_.extents);
    const Span outer = Span(extents).first(kind.axis);
    const Span inner = Span(extents).subspan(kind.axis + 1);
    Values counters = b.counters(Values{b.product(outer), extents[kind.axis]});
    Values indices = b.unflatten(counters.front(), outer);
    indices.push_back(kind.backward ? b.minus(b.minus(extents[kind.axis], b.index(1)), counters.back())
                                    : counters.back());
    const bool has_inner = target().known(b.product(inner)) != 1;
    append(indices,
           b.unflatten(has_inner ? counters.emplace_back(target().counter(b.product(inner))) : b.index(0), inner));
    return {counters, indices};
  }

  kernels::Scan scan(const Node& node) {
    const auto& kind = node.as<ir::Scan>();
    const auto [counters, indices] = scan_space(kind);
    kernels::Scan body = {
        {counters, instantiate(as_fold(node).element, indices)}, copy_region(as_fold(node).combine), kind.exclusive};
    const auto [store_counters, store_indices] = scan_space(kind);
    body.store = mapped_store(store_counters, store_indices);
    if (!kind.exclusive) return body;
    const Span initial = as_fold(node).initial;
    body.initial = (*this)(initial);
    body.finish.parameters = variables_for(initial);
    for (std::size_t k = 0; k < initial.size(); ++k)
      fold_results_[{leading(), initial.size() + k}] = body.finish.parameters[k];
    body.finish.results = scalar_stores();
    return body;
  }

  kernels::SegmentedFold segmented_fold(const Node& node) {
    const auto fold = as_segmented_fold(node);
    return {copy_region(fold.element), copy_region(fold.combine), copy_region(fold.start),
            (*this)(fold.guard),       (*this)(fold.initial),     mapped_store(counters_for(group_.extents))};
  }

  /// Counters for the axes of `kernels::Sort`, and the indices that they stand for.
  std::pair<Values, Values> sort_space() {
    const Values extents = (*this)(group_.extents);
    const Span outer = Span(extents).first(extents.size() - 1);
    const Value rows = builder().product(outer);
    const bool has_rows = target().known(rows) != 1;
    const Values counters = builder().counters(has_rows ? Values{rows, extents.back()} : Values{extents.back()});
    const Value row = has_rows ? counters.front() : target().index(0);
    return {counters, joined(builder().unflatten(row, outer), {counters.back()})};
  }

  kernels::Sort sort(const Node& node) {
    const auto [counters, indices] = sort_space();
    kernels::Sort body = {{counters, instantiate(as_sort(node).element, indices)}, copy_region(as_sort(node).key), {}};
    const auto [store_counters, store_indices] = sort_space();
    body.store = mapped_store(store_counters, store_indices);
    return body;
  }

  kernels::Map replacement(const Node& node) {
    Region element = copy_region(as_permute(node).element);
    const Value position = element.results.back();
    element.results.pop_back();
    for (std::size_t k = 0; k < element.results.size(); ++k)
      element.results[k] = store(places_.arrays.at({leading(), k}), position, element.results[k], element.parameters);
    element.results = kernels::move_checks_to_operands(target(), element.results);
    kernels::merge_axes(target(), element);
    return {element.parameters, kernels::merge_sibling_folds(target(), element.results)};
  }

  kernels::Scatter scatter(const Node& node) {
    const auto [element, combine, defaults, position] = as_permute(node);
    const Values extents = (*this)(source().extents_of(defaults.parameters));
    kernels::Scatter body = {copy_region(element), copy_region(combine), builder().product(extents), {}};
    kernels::merge_axes(target(), body.element);
    for (std::size_t k = 0; k < combine.results.size(); ++k) {
      body.target.push_back(place_of(places_.arrays.at({leading(), k}), source().type_of(element.results[k]), true));
    }
    return body;
  }

  kernels::Filter filter(const Node& node) {
    const Value count = target().variable(ScalarType::i64);
    return {copy_region(as_filter(node).element),
            mapped_store(counters_for(as_collective(node).extents)),
            {{count}, {store_scalar({leading(), fields_of(source(), node).count}, count)}}};
  }

  const Group& group_;
  const Places& places_;
  Extracted& out_;
  std::map<runtime::Slot, std::size_t> buffers_;
  std::map<Datum, Value> fold_results_;
  Values leader_fields_;  ///< One element of the first member's results, where the others map them.
};

void note_reports(kernels::Kernel& kernel) {
  const Values values = kernel.graph.reachable(kernels::roots_of(kernel.body));
  kernel.reports = std::ranges::any_of(values, [&](Value value) { return kernel.graph[value].is<ir::Report>(); });
}

}  // namespace

Extracted extract(const Graph& graph, const Group& group, const Places& places, runtime::Register workers) {
  Extracted out;
  out.kernel.body = Extractor(graph, group, places, workers, out).body();
  note_reports(out.kernel);
  return out;
}

Extracted extract_defaults(const Graph& graph, const Group& group, const Places& places, runtime::Register workers) {
  Extracted out;
  out.kernel.body = Extractor(graph, group, places, workers, out).defaults();
  note_reports(out.kernel);
  return out;
}

}  // namespace kiln::plan
