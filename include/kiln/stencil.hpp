// Stencils: each element of the result comes from a window around the same position.
#pragma once

#include <kiln/index_space.hpp>

namespace kiln {

/// What a window reads beyond an edge. Left of `a b c` these give `a a`, `c b`, `b c` and `v v`.
namespace boundary {

/// A boundary that reads the array itself.
struct Rule {
  trace::Boundary kind;
};

template <class V>
struct Constant {
  V value;
};

inline constexpr Rule clamp = {trace::Boundary::clamp};
inline constexpr Rule mirror = {trace::Boundary::mirror};
inline constexpr Rule wrap = {trace::Boundary::wrap};

template <detail::Liftable V>
constexpr Constant<V> constant(const V& value) {
  return {value};
}

}  // namespace boundary

namespace detail {

struct Offset {
  template <class X>
  Offset(const X& offset, Location at = here()) : where(at) {
    static_assert(std::is_integral_v<X>, "kiln: a window takes plain offsets; for staged ones, index the array");
    if constexpr (std::is_integral_v<X>) value = static_cast<Index>(offset);
  }

  Index value = 0;
  Location where;
};

}  // namespace detail

/// The neighbours of one element: `w(-1, 2)` is one row up and two columns right.
template <class E, int N>
class Window {
 public:
  explicit Window(trace::Window window) : window_(std::move(window)) {}

  template <class... Rest>
  Code<E> operator()(detail::Offset first, const Rest&... rest) const {
    static_assert(sizeof...(Rest) + 1 == N, "kiln: wrong rank; give one offset for each axis, as in w(0, -1)");
    const std::array offsets = {first.value, detail::Offset(rest).value...};
    return Code<E>(trace::read_window(window_, offsets, first.where));
  }

 private:
  trace::Window window_;
};

namespace detail {

/// A function from the centre's index to the window on `xs`.
template <int... Extents, class X, class Boundary>
auto windows_on(const X& xs, const Boundary& edge, Location where) {
  static_assert(sizeof...(Extents) == lifted_rank<X>,
                "kiln: wrong rank; give the stencil one extent for each axis, as in stencil<3, 3>");
  static_assert(((Extents > 0 && Extents % 2 == 1) && ...), "kiln: a stencil's extents must be odd; widen it by one");
  trace::Window window = {.array = erased(xs, where), .centre = {}, .extents = {Extents...}};
  if constexpr (std::is_same_v<Boundary, boundary::Rule>) {
    window.boundary = edge.kind;
  } else {
    window.boundary = trace::Boundary::constant;
    window.outside = stage<LiftedElement<X>>(edge.value, where);
  }
  return [window](const Staged& centre) {
    return Window<LiftedElement<X>, sizeof...(Extents)>(
        {window.array, centre, window.extents, window.boundary, window.outside});
  };
}

template <int Rank, class F, class... Windows>
auto apply_stencil(const trace::List& arrays, F& f, Location where, const Windows&... windows) {
  using R = Lifted<decltype(detail::call(f, windows(arrays[0])...))>;
  const auto body = [&](const trace::List& centre) { return stage<R>(detail::call(f, windows(centre[0])...), where); };
  return array_of<R, Rank>(trace::stencil(arrays, body, where));
}

}  // namespace detail

template <int... Extents, detail::Liftable X, class Boundary, class F>
auto stencil(const X& xs, const Boundary& edge, F&& f, trace::Location where = trace::here()) {
  return detail::apply_stencil<detail::zip_rank<X>()>({detail::array(xs, where)}, f, where,
                                                      detail::windows_on<Extents...>(xs, edge, where));
}

/// Over the intersection of two arrays. Each boundary lies at its own array's edge.
template <int... Extents, detail::Liftable X, class BoundaryX, detail::Liftable Y, class BoundaryY, class F>
auto stencil2(const X& xs, const BoundaryX& edge_x, const Y& ys, const BoundaryY& edge_y, F&& f,
              trace::Location where = trace::here()) {
  return detail::apply_stencil<detail::zip_rank<X, Y>()>({detail::array(xs, where), detail::array(ys, where)}, f, where,
                                                         detail::windows_on<Extents...>(xs, edge_x, where),
                                                         detail::windows_on<Extents...>(ys, edge_y, where));
}

}  // namespace kiln
