#include "staging/trace/extents.hpp"

#include <algorithm>
#include <utility>

namespace kiln::trace {
namespace {

/// Keeps tracing linear. To forget an extent costs only another check.
constexpr std::size_t max_covered = 32;

}  // namespace

void ExtentFacts::note_checked(Value checked, Value extent, bool required) {
  if (required) {
    const Value a = representative(checked);
    const Value b = representative(extent);
    if (a != b) parents_[std::min(a, b)] = std::max(a, b);
  } else if (checked != extent) {
    Values& covered = covered_[checked];
    covered.insert(covered.begin(), extent);
    if (const auto earlier = covered_.find(extent); earlier != covered_.end()) {
      covered.insert(covered.end(), earlier->second.begin(), earlier->second.end());
    }
    covered.resize(std::min(covered.size(), max_covered));
  }
}

std::optional<Value> ExtentFacts::common(Value a, Value b) {
  if (a == b || covers(a, b)) return a;
  if (covers(b, a)) return b;
  const Value latest = representative(a);
  return latest == representative(b) ? std::optional(latest) : std::nullopt;
}

Values ExtentFacts::equals_of(Value extent) const {
  const auto covered = covered_.find(extent);
  return covered == covered_.end() ? Values{extent} : joined({extent}, covered->second);
}

std::optional<Value> ExtentFacts::shared(Value a, Value b) {
  if (a == b) return a;
  Values candidates = equals_of(a);
  std::ranges::sort(candidates);
  const Values others = equals_of(b);
  for (const Value candidate : candidates) {
    if (std::ranges::count(others, candidate) > 0) return candidate;
    const auto is_required_equal = [&](Value other) { return representative(other) == representative(candidate); };
    if (std::ranges::any_of(others, is_required_equal)) return representative(candidate);
  }
  return std::nullopt;
}

void ExtentFacts::note_valid(Values extents) {
  for (const Value extent : extents) valid_.insert({extent});
  std::ranges::sort(extents);
  valid_.insert(std::move(extents));
}

bool ExtentFacts::is_valid(Values extents) const {
  std::ranges::sort(extents);
  return valid_.contains(extents);
}

Value ExtentFacts::representative(Value extent) {
  Value root = extent;
  while (parents_.contains(root)) root = parents_[root];
  while (extent != root) extent = std::exchange(parents_[extent], root);
  return root;
}

bool ExtentFacts::covers(Value checked, Value extent) const {
  const auto covered = covered_.find(checked);
  return covered != covered_.end() && std::ranges::count(covered->second, extent) > 0;
}

}  // namespace kiln::trace
