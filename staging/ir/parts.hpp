// Names for the operands and regions of each kind of node: `as_read(node).guard`, `as_fold(node).combine`.
//
// A node keeps its operands in one list and its regions in another, so that code which only follows or copies them
// works for every kind. What each position means is known here, in the builder, and in the verifier. The parts refer to
// the node itself, so those of a node that is not `const` can be assigned to.
#pragma once

#include <type_traits>
#include <utility>

#include "staging/ir/node.hpp"
#include "staging/ir/operations.hpp"

namespace kiln::ir {

/// Stands for `Node` or `const Node`.
template <class N>
concept SomeNode = std::same_as<std::remove_const_t<N>, Node>;

template <class N, class T>
using ConstLike = std::conditional_t<std::is_const_v<N>, const T, T>;

// clang-format off
template <class N> using One = ConstLike<N, Value>&;
template <class N> using Many = std::span<ConstLike<N, Value>>;
template <class N> using Inner = ConstLike<N, Region>&;

/// The operands from this position on.
template <SomeNode N> Many<N> operands_from(N& n, std::size_t first) { return Many<N>(n.operands).subspan(first); }

/// An operation with one operand, or a `Counter`, whose operand is its extent.
template <class N> struct UnaryParts { One<N> operand; };
template <SomeNode N> UnaryParts<N> as_unary(N& n) { return {n.operands[0]}; }

/// For an operation with one operand, both are that one.
template <class N> struct BinaryParts { One<N> left, right; };
template <SomeNode N> BinaryParts<N> as_binary(N& n) { return {n.operands.front(), n.operands.back()}; }

template <class N> struct SelectParts { One<N> condition, yes, no; };
template <SomeNode N> SelectParts<N> as_select(N& n) { return {n.operands[0], n.operands[1], n.operands[2]}; }

template <class N> struct ReadParts { One<N> array, guard; Many<N> indices; };
template <SomeNode N> ReadParts<N> as_read(N& n) { return {n.operands[0], n.operands[1], operands_from(n, 2)}; }

template <class N> struct CheckParts { const Site& site; One<N> condition, value; Many<N> details; };
template <SomeNode N> CheckParts<N> as_check(N& n) { return {std::get<Check>(n.kind).site, n.operands[0], n.operands[1], operands_from(n, 2)}; }

template <class N> struct ProjectParts { One<N> whole; std::size_t result; };
template <SomeNode N> ProjectParts<N> as_project(N& n) { return {n.operands[0], std::get<Project>(n.kind).result}; }

/// What all collectives have. The extents are those of the element's counters.
template <class N> struct CollectiveParts { Many<N> extents; Inner<N> element; };
template <SomeNode N> CollectiveParts<N> as_collective(N& n) { return {operands_from(n, 0).first(n.regions[0].parameters.size()), n.regions[0]}; }

/// For a `Fold` or a `Scan`. A scan that is not exclusive has no initial fields.
template <class N> struct FoldParts { Many<N> extents, initial; Inner<N> element, combine; };
template <SomeNode N> FoldParts<N> as_fold(N& n) {
  const auto [extents, element] = as_collective(n);
  return {extents, operands_from(n, extents.size()), element, n.regions[1]};
}

template <class N> struct SegmentParts { One<N> count, segments, guard; Many<N> initial; Inner<N> element, combine, start; };
template <SomeNode N> SegmentParts<N> as_segmented_fold(N& n) {
  return {n.operands[0], n.operands[1], n.operands[2], operands_from(n, 3), n.regions[0], n.regions[1], n.regions[2]};
}

/// The operands are the extents of the element's counters, and then those of the defaults'.
template <class N> struct PermuteParts { Inner<N> element, combine, defaults; One<N> position; };
template <SomeNode N> PermuteParts<N> as_permute(N& n) { return {n.regions[0], n.regions[1], n.regions[2], n.regions[0].results.back()}; }

template <class N> struct FilterParts { One<N> extent; Inner<N> element; One<N> keep; };
template <SomeNode N> FilterParts<N> as_filter(N& n) { return {n.operands[0], n.regions[0], n.regions[0].results.back()}; }

template <class N> struct SortParts { One<N> length; Inner<N> element, key; };
template <SomeNode N> SortParts<N> as_sort(N& n) { return {n.operands.back(), n.regions[0], n.regions[1]}; }

template <class N> struct CondParts { One<N> condition; Inner<N> yes, no; };
template <SomeNode N> CondParts<N> as_cond(N& n) { return {n.operands[0], n.regions[0], n.regions[1]}; }

/// What `For` and `While` share. `state` is the step's variables, and the step's results are the next state.
template <class N> struct LoopParts { Many<N> initial, state; Inner<N> step; };
template <SomeNode N> LoopParts<N> as_loop(N& n) {
  Inner<N> step = n.regions[0];
  return {operands_from(n, 0).last(step.results.size()), Many<N>(step.parameters).last(step.results.size()), step};
}

template <class N> struct ForParts { One<N> count, counter; };
template <SomeNode N> ForParts<N> as_for(N& n) { return {n.operands[0], n.regions[0].parameters[0]}; }

/// The loop's condition: before the first step, as the step's variable, and after the step.
template <class N> struct WhileParts { One<N> starts, going, goes_on; };
template <SomeNode N> WhileParts<N> as_while(N& n) { return {n.operands[0], n.regions[0].parameters[0], n.regions[0].results[0]}; }

template <class N> struct FunctionParts { Inner<N> body; };
template <SomeNode N> FunctionParts<N> as_function(N& n) { return {n.regions[0]}; }

template <class N> struct CallParts { One<N> function, guard; Many<N> arguments; };
template <SomeNode N> CallParts<N> as_call(N& n) { return {n.operands[0], n.operands[1], operands_from(n, 2)}; }

/// `extents` has one for each index. `left` and `right` are the two arrays' fields.
template <class N> struct ContractionParts { Many<N> extents, left, right; };
template <SomeNode N> ContractionParts<N> as_contraction(N& n) {
  const std::size_t indices = std::get<Contraction>(n.kind).rank + std::get<Contraction>(n.kind).summed;
  const std::size_t fields = operands_from(n, indices).size() / 2;
  return {operands_from(n, 0).first(indices), operands_from(n, indices).first(fields), operands_from(n, indices + fields)};
}

template <class N> struct PrintParts { const Site& site; One<N> earlier; Many<N> details; };
template <SomeNode N> PrintParts<N> as_print(N& n) { return {std::get<Print>(n.kind).site, n.operands[0], operands_from(n, 1)}; }

/// `given` are its results, and `sources` what they are differentiated by.
template <class N> struct HintParts { Hint::Role role; Many<N> given, sources; };
template <SomeNode N> HintParts<N> as_hint(N& n) {
  const Hint& hint = std::get<Hint>(n.kind);
  return {hint.role, operands_from(n, 0).first(hint.results), operands_from(n, hint.role == Hint::Role::input ? 0 : hint.results)};
}

template <class N> struct ReportParts { One<N> failed, value; Many<N> anchors; Inner<N> details; };
template <SomeNode N> ReportParts<N> as_report(N& n) { return {n.operands[0], n.operands[1], operands_from(n, 2), n.regions[0]}; }

template <class N> struct LoadParts { std::size_t buffer; One<N> guard, offset; };
template <SomeNode N> LoadParts<N> as_load(N& n) { return {std::get<Load>(n.kind).buffer, n.operands[0], n.operands[1]}; }

template <class N> struct StoreParts { std::size_t buffer; One<N> offset, value; Many<N> anchors; };
template <SomeNode N> StoreParts<N> as_store(N& n) { return {std::get<Store>(n.kind).buffer, n.operands[0], n.operands[1], operands_from(n, 2)}; }
// clang-format on

/// The counters that a collective or a `For` steps through.
inline Span counters_of(const Node& x) {
  return x.is<For>() ? Span(&as_for(x).counter, 1) : as_collective(x).element.parameters;
}

/// The buffer and the offset of a `Load` or a `Store`.
inline std::size_t buffer_of(const Node& x) { return x.is<Load>() ? as_load(x).buffer : as_store(x).buffer; }
inline Value offset_of(const Node& x) { return x.is<Load>() ? as_load(x).offset : as_store(x).offset; }

/// The guard of a `Read` or a `Load`, followed by its indices or its offset.
inline Span address_of(const Node& x) { return Span(x.operands).subspan(x.is<Read>() ? 1 : 0); }

/// The variables for the fields of a `combine` region's two elements.
inline Span left_side(const Region& combine) { return Span(combine.parameters).first(combine.results.size()); }
inline Span right_side(const Region& combine) { return Span(combine.parameters).last(combine.results.size()); }

/// One parameter or result of a function. An array has extents, and a single element has none.
struct PortValues {
  Values extents;
  Values fields;
};

/// Each port's extents, and then its fields.
inline Values flattened(const std::vector<PortValues>& ports) {
  Values values;
  for (const PortValues& port : ports) values = joined(joined(std::move(values), port.extents), port.fields);
  return values;
}

/// Whether an array of this layout is just its one field's scalars.
inline bool is_dense(const Port& port) {
  return port.fields.size() == 1 && port.stride == size_of(port.fields[0].type);
}

struct LibraryParts {
  std::vector<PortValues> arguments;
  std::vector<Values> result_extents;
};

/// Unlike the others, this makes copies.
inline LibraryParts as_library_call(const Node& node) {
  Span rest = node.operands;
  const auto take = [&](std::size_t count) { return to_values(std::exchange(rest, rest.subspan(count)).first(count)); };
  LibraryParts parts;
  const Signature& signature = node.as<LibraryCall>().signature;
  for (const Port& port : signature.parameters) parts.arguments.push_back({take(port.rank), take(port.fields.size())});
  for (const Port& port : signature.results) parts.result_extents.push_back(take(port.rank));
  return parts;
}

}  // namespace kiln::ir
