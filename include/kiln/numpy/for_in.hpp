// Python's `for i in range(...)`: a staged loop whose body assigns to variables around it.
//
//   for_in(range(1, n), xs, [&](auto i) { xs.at(i) += xs[i - 1]; });
//
// It is `for_loop` with those variables as its state, so it costs the same.
#pragma once

#include <kiln/numpy/arguments.hpp>
#include <kiln/slices.hpp>

namespace kiln {
namespace detail {

/// A parameter that takes a count of steps or a `range`, and learns the caller's line.
struct LoopRange {
  template <Liftable Count>
  LoopRange(const Count& count, Location at = here()) : LoopRange(slices::range(count), at) {}

  LoopRange(const Stretch& given, Location at = here())
      : start(given.start.get().offset), stop(given.stop.get().offset), step(given.step), where(at) {
    if (given.start.get().from != trace::Bound::From::start || given.stop.get().from != trace::Bound::From::start)
      trace::reject("for_in: a loop's range has no array whose end it could mean; give a number", at);
  }

  Staged start;
  Staged stop;
  Index step;
  Location where;
};

template <class F, class... Ts>
void loop_over_variables(const LoopRange& range, F& body, Code<Ts>&... variables) {
  const auto state = [&] { return trace::join_ports({variables.staged()...}, range.where); };
  const auto assign = [&](const Staged& ports) {
    std::size_t next = 0;
    ((variables = Code<Ts>(trace::ports(ports, std::exchange(next, next + port_count<Ts>()), port_count<Ts>()))), ...);
  };
  const auto step = [&](const trace::List& x) {
    assign(x[1]);
    body(Code<Dependent<Index, F>>(x[0]));
    return state();
  };
  assign(trace::numpy::for_in(range.start, range.stop, range.step, state(), step, range.where));
}

template <class X>
inline constexpr bool is_variable = false;
template <class T>
inline constexpr bool is_variable<Code<T>&> = true;

}  // namespace detail

/// `for_in(steps, variables..., body)` runs `body(i)` for each `Index` below a count, or in a `range`, whose bounds
/// here are just numbers, as in Python's loops. List every `Code` that the body assigns to and that was declared
/// outside it.
template <class... Rest>
void for_in(const detail::LoopRange& steps, Rest&&... rest) {
  static_assert(sizeof...(Rest) > 1, "kiln: for_in takes the variables that its body assigns to, and then the body");
  const auto given = std::tie(rest...);
  auto& body = std::get<sizeof...(Rest) - 1>(given);
  detail::with_positions<sizeof...(Rest) - 1>([&]<class... I>(I...) {
    if constexpr (!(detail::is_variable<std::tuple_element_t<I::value, std::tuple<Rest...>>> && ...)) {
      static_assert(detail::never<I...>,
                    "kiln: for_in assigns to its variables; declare each as a Code that is not const, as in "
                    "Code<double> total = 0");
    } else if constexpr (!requires { requires std::is_void_v<decltype(body(std::declval<Code<Index>>()))>; }) {
      static_assert(detail::never<I...>,
                    "kiln: the body of for_in takes the counter and returns nothing; capture the variables with [&]");
    } else if constexpr (sizeof...(I) > 0) {
      detail::loop_over_variables(steps, body, std::get<I::value>(given)...);
    }
  });
}

}  // namespace kiln
