#include "staging/passes/poison.hpp"

#include <algorithm>
#include <iterator>

#include "staging/simplify/rewriter.hpp"

namespace kiln::passes {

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
      if (!std::ranges::binary_search(other.causes, number)) {
        const Value taken = taken_if ? condition : b_.negation(condition);
        cause.tag[0] = b_.both(taken, cause.tag[0]);
      }
      result = either(result, from_tag(std::move(cause.tag), cause.is_fault));
    }
  };
  add_side(yes, no, true);
  add_side(no, yes, false);
  return result;
}

Poison Tags::of_element(const Poison& array, Value guard, Span indices) {
  Poison whole_array = chosen(guard, {array.causes}, {});
  if (array.elements.empty()) return whole_array;
  return either(whole_array, from_tag(b_.read({{}, array.elements}, to_values(indices), guard), true));
}

Values Tags::to_tag(const Poison& poison, Span extents) {
  if (!extents.empty()) {
    if (poison.causes.empty() && !poison.elements.empty()) return poison.elements;
    const auto element = [&](const Values& counters) { return to_tag(of_element(poison, b_.boolean(true), counters)); };
    return b_.generate(to_values(extents), element).fields;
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
  if (varying(poison, counters).causes.empty()) {
    Value has_points = graph_.boolean(true);
    for (const Value extent : graph_.extents_of(counters))
      has_points = b_.both(has_points, b_.less(b_.index(0), extent));
    return chosen(has_points, poison, {});
  }
  const Values fresh = b_.counters(graph_.extents_of(counters));
  Values tag = simplify::substitute(graph_, to_tag(poison), counters, fresh);
  // A part that is the same at every point, as the number of the only site, need not be folded.
  ir::Region element = {fresh, {}};
  Values initial;
  std::vector<std::size_t> folded;
  for (std::size_t k = 0; k < width_; ++k) {
    if (k > 0 && graph_.known(tag[k])) continue;
    folded.push_back(k);
    element.results.push_back(tag[k]);
    initial.push_back(b_.zero(type_of_part(k)));
  }
  const ir::Region combine = b_.combine(initial, [&](const Values& a, const Values& b) { return first_of(a, b); });
  const Values first = b_.fold({.commutative = true}, element, initial, combine);
  for (std::size_t k = 0; k < folded.size(); ++k) tag[folded[k]] = first[k];
  return from_tag(std::move(tag), has_fault(poison));
}

Poison Tags::first_in(const Poison& array, Span extents) {
  if (array.elements.empty()) return {};
  // If an update has brought all the poison that there is, the search need cost no more than the update did.
  const Node* const update = graph_.maker_of<ir::Permute>(array.elements[0]);
  if (update != nullptr && update->as<ir::Permute>().distinct) {
    const std::size_t first = as_project(graph_[array.elements[0]]).result;
    const ir::Region element = as_permute(*update).element;
    if (graph_.known(as_permute(*update).defaults.results[first]) == 0)
      return first_over(element.parameters, from_tag(to_values(Span(element.results).subspan(first, width_)), true));
  }
  const Values counters = b_.counters(extents);
  return first_over(counters, of_element({{}, array.elements}, graph_.boolean(true), counters));
}

Poison Tags::of_whole(const Poison& array, Span extents) { return either(array, first_in(array, extents)); }

Poison Tags::varying(Poison poison, const Values& counters) const {
  const auto varies = [&](Value part) { return graph_.depends_on(part, counters); };
  std::erase_if(poison.causes, [&](std::size_t k) { return std::ranges::none_of(causes_[k].tag, varies); });
  return poison;
}

Value Tags::reported(Value value, const Poison& poison, const Values& anchors) {
  for (const std::size_t number : poison.causes) {
    const Cause& cause = causes_[number];

    const ir::Report report = {reports_++, cause.is_fault ? std::optional(number) : std::nullopt};
    value = b_.report(report, cause.tag[0], value, anchors, {cause.tag.begin() + 1, cause.tag.end()});
  }
  return value;
}

Values Tags::first_of(const Values& a, const Values& b) {
  Values tag = {b_.either(a[0], b[0])};
  for (std::size_t k = 1; k < a.size(); ++k) tag.push_back(b_.select(a[0], a[k], b[k]));
  return tag;
}

Values Tags::whole(Values tag) {
  tag.resize(width_, graph_.index(0));
  return tag;
}

bool Tags::has_fault(const Poison& poison) const {
  return std::ranges::any_of(poison.causes, [&](std::size_t k) { return causes_[k].is_fault; });
}

}  // namespace kiln::passes
