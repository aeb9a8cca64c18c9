// The host's ranges, from range-v3 or from the standard library.
#pragma once

#include <iterator>
#include <range/v3/range/concepts.hpp>
#include <range/v3/range/traits.hpp>
#include <type_traits>
#include <utility>

namespace kiln::detail {

// Each library has views that the other's concepts refuse.
template <class R>
concept Range = ranges::input_range<R&> || requires(R& range) {
  { std::ranges::begin(range) } -> std::input_iterator;
};

template <class R>
concept Contiguous = Range<R> && requires(R& range) {
  std::ranges::data(range);
  std::ranges::size(range);
};

/// Some views cache their first position, so that only a copy of a constant one can be traversed.
template <class R>
concept Traversable = Range<R> || (Range<std::remove_cvref_t<R>> && std::copy_constructible<std::remove_cvref_t<R>>);

template <class R>
constexpr auto value_of() {
  if constexpr (ranges::input_range<R&>) {
    return std::type_identity<ranges::range_value_t<R&>>{};
  } else if constexpr (Range<R>) {
    return std::type_identity<std::iter_value_t<decltype(std::ranges::begin(std::declval<R&>()))>>{};
  } else {
    return value_of<std::remove_cvref_t<R>>();
  }
}

template <Traversable R>
using ValueOf = typename decltype(value_of<R>())::type;

/// Calls `f` with each element, in one pass.
template <class R, class F>
void traverse(R& range, F f) {
  static_assert(!ranges::is_infinite<std::remove_cvref_t<R>>::value,
                "kiln: this range never ends; bound it, as with ranges::views::take");
  if constexpr (Range<R>) {
    for (auto&& element : range) f(std::forward<decltype(element)>(element));
  } else {
    std::remove_cvref_t<R> copy = range;
    traverse(copy, f);
  }
}

}  // namespace kiln::detail
