#include "staging/passes/poison.hpp"

#include <algorithm>
#include <iterator>

#include "staging/passes/algebra.hpp"
#include "staging/passes/copy.hpp"
#include "staging/passes/rewriter.hpp"

namespace kiln::passes {

using ir::Op;
using ir::Value;
using ir::Values;

Poison Tags::from_tag(Values tag, bool is_fault) {
  if (graph_[tag[0]].type.rank > 0) return {{}, std::move(tag)};
  if (graph_.known(tag[0]) == 0) return {};
  const auto [number, is_new] = numbers_.try_emplace(tag, causes_.size());
  if (is_new) causes_.push_back({std::move(tag), is_fault});
  return {{number->second}};
}

Poison Tags::either(const Poison& a, const Poison& b) {
  // A longer list becomes one tag, which keeps the pass linear.
  constexpr std::size_t most_causes = 12;
  Poison both;
  std::set_union(a.causes.begin(), a.causes.end(), b.causes.begin(), b.causes.end(), std::back_inserter(both.causes));
  return both.causes.size() > most_causes ? from_tag(to_tag(both), has_fault(both)) : both;
}

Poison Tags::chosen(Value condition, const Poison& yes, const Poison& no) {
  Poison result;
  const auto add_side = [&](const Poison& side, const Poison& other, bool taken_if) {
    for (const std::size_t number : side.causes) {
      Cause cause = causes_[number];
      if (!std::binary_search(other.causes.begin(), other.causes.end(), number)) {
        const Value taken = taken_if ? condition : apply(graph_, Op::logical_not, {condition});
        cause.tag[0] = apply(graph_, Op::logical_and, {taken, cause.tag[0]});
      }
      result = either(result, from_tag(std::move(cause.tag), cause.is_fault));
    }
  };
  add_side(yes, no, true);
  add_side(no, yes, false);
  return result;
}

Poison Tags::of_element(const Poison& array, Value guard, std::span<const Value> indices) {
  Poison whole_array = chosen(guard, {array.causes}, {});
  if (array.elements.empty()) return whole_array;
  Values tag;
  for (const Value part : array.elements) {
    Values operands = {part, guard};
    append(operands, indices);
    tag.push_back(simplified(graph_, {ir::Read{}, {graph_.type_of(part)}, std::move(operands)}));
  }
  return either(whole_array, from_tag(std::move(tag), true));
}

Values Tags::to_tag(const Poison& poison, std::span<const Value> extents) {
  if (!extents.empty()) {
    if (poison.causes.empty() && !poison.elements.empty()) return poison.elements;
    return generate(graph_, extents, {},
                    [&](const Values& counters) { return to_tag(of_element(poison, graph_.boolean(true), counters)); });
  }
  if (poison.causes.empty()) return whole({graph_.boolean(false)});
  Values tag = whole(causes_[poison.causes.back()].tag);
  for (auto number = poison.causes.rbegin() + 1; number != poison.causes.rend(); ++number) {
    tag = first_of(whole(causes_[*number].tag), tag);
  }
  return tag;
}

Poison Tags::first_over(const Values& counters, const Poison& poison) {
  if (poison.causes.empty()) return {};
  Values operands = extents_of(graph_, counters);
  Values fresh;
  for (const Value extent : operands) fresh.push_back(graph_.counter(extent));
  Values tag = substitute(graph_, to_tag(poison), counters, fresh);
  // A part that is the same at every point, as the number of the only site, need not be folded.
  ir::Region element = {fresh, {}};
  Values left;
  Values right;
  std::vector<std::size_t> folded;
  for (std::size_t k = 0; k < width_; ++k) {
    if (k > 0 && graph_.known(tag[k])) continue;
    folded.push_back(k);
    element.results.push_back(tag[k]);
    operands.push_back(graph_.constant(type_of_part(k), 0));
    left.push_back(graph_.variable(type_of_part(k)));
    right.push_back(graph_.variable(type_of_part(k)));
  }
  ir::Region combine = {left, first_of(left, right)};
  append(combine.parameters, right);
  const Value fold = graph_.add({ir::Fold{true}, {}, std::move(operands), {element, combine}});
  for (std::size_t k = 0; k < folded.size(); ++k) tag[folded[k]] = graph_.project(fold, k, type_of_part(folded[k]));
  return from_tag(std::move(tag), has_fault(poison));
}

Poison Tags::first_in(const Poison& array, std::span<const Value> extents) {
  if (array.elements.empty()) return {};
  Values counters;
  for (const Value extent : extents) counters.push_back(graph_.counter(extent));
  return first_over(counters, of_element({{}, array.elements}, graph_.boolean(true), counters));
}

Poison Tags::of_whole(const Poison& array, std::span<const Value> extents) {
  return either(array, first_in(array, extents));
}

Poison Tags::varying(Poison poison, const Values& counters) const {
  const auto varies = [&](Value part) { return graph_.depends_on(part, counters); };
  std::erase_if(poison.causes, [&](std::size_t k) { return std::ranges::none_of(causes_[k].tag, varies); });
  return poison;
}

Value Tags::reported(Value value, const Poison& poison, const Values& anchors) {
  for (const std::size_t number : poison.causes) {
    const Cause& cause = causes_[number];
    Values operands = {cause.tag[0], value};
    append(operands, anchors);
    const ir::Report report = {reports_++, cause.is_fault ? std::optional(number) : std::nullopt};
    const ir::Region details = {{}, {cause.tag.begin() + 1, cause.tag.end()}};
    value = simplified(graph_, {report, {graph_.type_of(value)}, std::move(operands), {details}});
  }
  return value;
}

Values Tags::first_of(const Values& a, const Values& b) {
  Values tag = {apply(graph_, Op::logical_or, {a[0], b[0]})};
  for (std::size_t k = 1; k < a.size(); ++k) tag.push_back(apply(graph_, Op::select, {a[0], a[k], b[k]}));
  return tag;
}

Values Tags::whole(Values tag) {
  tag.resize(width_, graph_.index(0));
  return tag;
}

bool Tags::has_fault(const Poison& poison) const {
  return std::any_of(poison.causes.begin(), poison.causes.end(), [&](std::size_t k) { return causes_[k].is_fault; });
}

}  // namespace kiln::passes
