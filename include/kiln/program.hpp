// Staged functions as values: `reify` traces one into a `Program`.
#pragma once

#include <kiln/code.hpp>

namespace kiln {

template <class Signature>
class Program;

/// A traced function. Copies are cheap, and any threads may share one.
template <class R, class... Parameters>
class Program<R(Parameters...)> {
 public:
  using signature = R(Parameters...);

  explicit Program(std::shared_ptr<const ir::Program> traced) : traced_(std::move(traced)) {}

  /// Calls it within another staged function.
  Code<R> operator()(const Code<Parameters>&... arguments) const {
    return Code<R>(trace::call_program(*traced_, {arguments.staged()...}, {}));
  }

  [[nodiscard]] const std::shared_ptr<const ir::Program>& ir() const { return traced_; }

  friend std::ostream& operator<<(std::ostream& out, const Program& program) {
    return trace::print(out, *program.traced_);
  }

 private:
  std::shared_ptr<const ir::Program> traced_;
};

namespace detail {

template <class... Ts>
struct Types {};

template <class R, class... Ps>
Types<std::remove_cvref_t<Ps>...> parameters_of(R (*)(Ps...));
template <class R, class C, class... Ps>
Types<std::remove_cvref_t<Ps>...> parameters_of(R (C::*)(Ps...));
template <class R, class C, class... Ps>
Types<std::remove_cvref_t<Ps>...> parameters_of(R (C::*)(Ps...) const);
template <class F>
auto parameters_of(const F&) -> decltype(detail::parameters_of(&F::operator()));

template <class... Ts>
Types<Ts...> wrapped_types(Types<Code<Ts>...>);

/// The types that the `Code` parameters of a function wrap.
template <class F>
using ParameterTypes = decltype(detail::wrapped_types(detail::parameters_of(std::declval<std::decay_t<F>>())));

template <class F>
concept StagedFunction = requires { typename ParameterTypes<F>; };

template <class F, class... Parameters>
auto trace_function(F& f, Types<Parameters...> /*types*/, Location where) {
  using R = Lifted<decltype(detail::call(f, std::declval<Code<Parameters>>()...))>;
  const auto body = [&](const trace::List& ports) {
    [[maybe_unused]] const Staged all_ports = trace::join_ports(ports, where);
    return with_positions<sizeof...(Parameters)>([&]<class... I>(I...) {
      return stage<R>(
          detail::call(f, Code<Parameters>(trace::ports(all_ports, ports_before<std::tuple<Parameters...>, I::value>,
                                                        port_count<Parameters>()))...),
          where);
    });
  };
  constexpr std::size_t parameter_ports = (std::size_t{0} + ... + port_count<Parameters>());
  trace::PortLayout layouts[parameter_ports + port_count<R>()];
  trace::PortLayout* next = layouts;
  const auto list = [&]<class P>(std::type_identity<P>) { *next++ = port_layout<P>(); };
  (for_each_port<Parameters>(list), ..., for_each_port<R>(list));
  return Program<R(Parameters...)>(trace::reify(layouts, parameter_ports, port_count<R>(), body, where));
}

}  // namespace detail

/// Traces a function once. Its parameters must be `Code`s of fixed types. A `Program` is returned as it is.
template <class F>
auto reify(F&& f, trace::Location where = trace::here()) {
  if constexpr (requires { Program<typename std::remove_cvref_t<F>::signature>(f.ir()); }) {
    return f;
  } else if constexpr (detail::StagedFunction<F>) {
    return detail::trace_function(f, detail::ParameterTypes<F>{}, where);
  } else {
    static_assert(detail::never<F>,
                  "kiln: a staged function has fixed parameters; declare each as a Code<T>, and none as auto");
    return Program<Index()>(nullptr);
  }
}

namespace detail {

/// `R(Parameters...)`, with the types that `Code` wraps.
template <class F>
using SignatureOf = typename decltype(kiln::reify(std::declval<F&>()))::signature;

}  // namespace detail
}  // namespace kiln
