// The words for parts of arrays, as in `xs(range(1, end), all, newaxis)`. Say `using namespace kiln::slices;`.
#pragma once

#include <kiln/code.hpp>

namespace kiln::slices {

using kiln::all;

/// Adds an axis of extent 1, which stretches to meet any other.
inline constexpr detail::NewAxis newaxis;

/// The end of an axis. `end - 1` is its last position, and `range(a, end)` is NumPy's `a:`.
inline constexpr detail::End end;

/// NumPy's `start:stop:step`. A bound is plain or staged, counts from the end if it is negative, and is clamped.
template <class Start, class Stop, class Step = Index>
constexpr detail::Stretch range(const Start& start, const Stop& stop, const Step& step = 1) {
  if constexpr (detail::Integer<Step>) {
    return {detail::AnyBound(start), detail::AnyBound(stop), static_cast<Index>(step)};
  } else {
    static_assert(detail::never<Step>, "kiln: a range's step is a plain integer; for a staged one, use backpermute");
    return range(start, stop);
  }
}

/// NumPy's `:stop`.
template <class Stop>
constexpr detail::Stretch range(const Stop& stop) {
  return range(0, stop);
}

}  // namespace kiln::slices
