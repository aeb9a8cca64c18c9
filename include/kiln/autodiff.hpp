// Derivatives of staged functions. Each transform here takes a staged function and gives another, which can be
// compiled, put in a manifest, called within a staged function, or differentiated again. docs/derivatives.md explains
// them.
#pragma once

#include <kiln/detail/differentiated.hpp>
#include <kiln/kiln.hpp>

namespace kiln {

/// The function that gives the gradient of `f`'s result, a floating scalar, by its first parameter. The gradient has
/// that parameter's type and shape. `grad<0, 2>(f)` gives a tuple of the gradients by the parameters that it names.
template <std::size_t... Positions, class F>
constexpr auto grad(F f, trace::Location where = trace::here()) {
  return detail::transformed(detail::Gradient<false, Positions...>{}, std::move(f), where);
}

/// The same, for a pair of `f`'s result and that gradient.
template <std::size_t... Positions, class F>
constexpr auto value_and_grad(F f, trace::Location where = trace::here()) {
  return detail::transformed(detail::Gradient<true, Positions...>{}, std::move(f), where);
}

/// Forward mode. Takes `f`'s arguments and then a *tangent* for each: a direction in which it moves. Gives a pair of
/// the result and its tangent.
template <class F>
constexpr auto jvp(F f, trace::Location where = trace::here()) {
  return detail::transformed(detail::PushForward{}, std::move(f), where);
}

/// Reverse mode. Takes `f`'s arguments and then a *cotangent*: a weight for each number in the result. Gives a pair of
/// the result and a tuple with the gradient of that weighted sum by each argument.
template <class F>
constexpr auto vjp(F f, trace::Location where = trace::here()) {
  return detail::transformed(detail::PullBack{}, std::move(f), where);
}

/// The matrix of the derivatives of `f`'s results (the rows) by the elements of its first parameter, a vector.
template <class F>
constexpr auto jacobian(F f, trace::Location where = trace::here()) {
  return detail::transformed(detail::Jacobian{"jacobian"}, std::move(f), where);
}

/// The matrix of the second derivatives of a floating scalar by the elements of the first parameter, a vector.
template <class F>
constexpr auto hessian(F f, trace::Location where = trace::here()) {
  return detail::transformed(detail::Jacobian{"hessian"}, kiln::grad(std::move(f), where), where);
}

/// `x`, as a constant to all derivatives.
template <detail::Liftable X>
auto stop_gradient(const X& x, trace::Location where = trace::here()) {
  return Code<detail::Lifted<X>>(trace::derivatives::stop_gradient(detail::erased(x, where), where));
}

/// `f`, with a derivative of one's own. `backward(arguments..., cotangent)` gives a tuple with a cotangent for each
/// argument.
template <class F, class Backward>
constexpr auto custom_vjp(F f, Backward backward, trace::Location where = trace::here()) {
  return detail::transformed(detail::CustomRule<Backward>{std::move(backward)}, std::move(f), where);
}

/// `f`, whose values reverse mode computes again instead of storing them. A loop within `f`, or one whose step calls
/// it, keeps about 2√n of its n states.
template <class F>
constexpr auto checkpoint(F f, trace::Location where = trace::here()) {
  return detail::transformed(detail::Checkpoint{}, std::move(f), where);
}

}  // namespace kiln
