// Lists of values, which most of the compiler's code is about.
#pragma once

#include <algorithm>
#include <span>
#include <type_traits>
#include <vector>

#include <kiln/detail/vocabulary.hpp>

namespace kiln::ir {

using Values = std::vector<Value>;
using Span = std::span<const Value>;

constexpr std::size_t index_of(Value value) { return static_cast<std::size_t>(value); }

template <class T, class Range>
void append(std::vector<T>& to, const Range& more) {
  to.insert(to.end(), more.begin(), more.end());
}

/// `f` of each item, in order.
template <class Range, class F>
auto each(Range&& items, F f) {
  std::vector<std::decay_t<decltype(f(*items.begin()))>> results;
  results.reserve(items.size());
  for (auto&& item : items) results.push_back(f(item));
  return results;
}

inline Values to_values(Span values) { return {values.begin(), values.end()}; }

inline void sort_uniquely(Values& values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

/// `a` and then `b`.
inline Values joined(Values a, const Values& b) {
  append(a, b);
  return a;
}

}  // namespace kiln::ir
