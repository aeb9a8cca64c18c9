// Branches and loops that run when the program does.
#pragma once

#include <kiln/code.hpp>

namespace kiln {

/// Runs one of two functions of no arguments. Both are traced.
template <detail::Liftable C, class Then, class Else>
auto cond(const C& condition, Then&& then, Else&& otherwise, trace::Location where = trace::here()) {
  static_assert(detail::lifted_rank<C> == 0, "kiln: wrong rank; cond takes one condition, and select an array of them");
  detail::require_domain<detail::Domain::boolean, detail::LiftedElement<C>>();
  using T = detail::Unified<decltype(detail::call(then)), decltype(detail::call(otherwise))>;
  const auto first = [&](const trace::List& /*none*/) { return detail::stage<T>(detail::call(then), where); };
  const auto second = [&](const trace::List& /*none*/) { return detail::stage<T>(detail::call(otherwise), where); };
  return Code<T>(trace::cond(detail::erased(condition, where), first, second, where));
}

/// Replaces the state by `step(state)` for as long as `keep_going(state)` holds.
template <detail::Liftable State, class Test, class Step>
auto while_loop(const State& state, Test&& keep_going, Step&& step, trace::Location where = trace::here()) {
  using T = detail::Lifted<State>;
  return Code<T>(trace::while_loop(detail::erased(state, where), detail::predicate_body<T>(keep_going, where),
                                   detail::unary_body<T, T>(step, where), where));
}

/// Replaces the state by `step(i, state)` for each `i` from 0 up to `count`, exclusive.
template <detail::Liftable Count, detail::Liftable State, class Step>
auto for_loop(const Count& count, const State& state, Step&& step, trace::Location where = trace::here()) {
  using T = detail::Lifted<State>;
  const auto body = [&](const trace::List& x) {
    return detail::stage<T>(detail::call_on_parts(step, Code<T>(x[1]), Code<detail::Dependent<Index, T>>(x[0])), where);
  };
  return Code<T>(trace::for_loop(detail::integer(count, where), detail::erased(state, where), body, where));
}

}  // namespace kiln
