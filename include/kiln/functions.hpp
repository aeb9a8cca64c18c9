// Scalar functions that stay functions in the generated code.
#pragma once

#include <string>

#include <kiln/program.hpp>

namespace kiln {
namespace detail {

/// Its address stands for the types.
template <class...>
inline char type_tag = 0;

/// A function on elements, and what tells it from others of its type. Copies are the same function.
template <class F>
class ScalarFunction {
 public:
  constexpr ScalarFunction(F f, Location where)
      : f_(std::move(f)), where_(where), serial_(std::is_constant_evaluated() ? 0 : trace::fresh_serial()) {}

  template <class... Ts>
  using Result = Lifted<decltype(detail::call(std::declval<const F&>(), std::declval<Code<Ts>>()...))>;

  /// Calls it through `emit(key, body, arguments, where)`.
  template <class Emit, class... Ts>
  Code<Result<Ts...>> operator()(const Emit& emit, const Code<Ts>&... arguments) const {
    static_assert((Element<Result<Ts...>> && ... && Element<Ts>),
                  "kiln: a subroutine takes and gives elements; for arrays, call a plain function or a Program");
    static_assert(
        !requires { emit.cuda_source; } || (Scalar<Result<Ts...>> && ... && Scalar<Ts>),
        "kiln: a foreign function takes and gives scalars; pass a compound's parts one by one");
    static_assert(
        !requires { emit.cuda_source; } || !(is_half<Result<Ts...>> || ... || is_half<Ts>),
        "kiln: a foreign function cannot take or give float16 or bfloat16; convert with kiln::cast<float>(x)");
    const auto body = [&](const trace::List& x) {
      return with_positions<sizeof...(Ts)>(
          [&]<class... I>(I...) { return stage<Result<Ts...>>(detail::call(f_, Code<Ts>(x[I::value])...), where_); });
    };
    trace::FunctionKey key = {&type_tag<F, Ts...>, serial_};
    // One made while compiling has no serial, but then its bytes are all its state.
    if (serial_ == 0 && !std::is_empty_v<F>) key.state = {reinterpret_cast<const char*>(&f_), sizeof(F)};
    return Code<Result<Ts...>>(emit(key, body, trace::List{arguments.staged()...}, where_));
  }

 private:
  F f_;
  Location where_;
  std::uint64_t serial_;
};

/// A generic function is traced once for each list of argument types.
template <class F, class Emit>
struct Callee {
  template <Liftable... Xs>
    requires std::is_invocable_v<const F&, Code<Lifted<Xs>>&...>
  auto operator()(const Xs&... arguments) const {
    return function(emit, Code<Lifted<Xs>>(erased(arguments, {}))...);
  }

  ScalarFunction<F> function;
  Emit emit;
};

template <class F, class Emit, class Parameters>
struct FixedCallee;

template <class F, class Emit, class... Ts>
struct FixedCallee<F, Emit, Types<Ts...>> {
  auto operator()(const Code<Ts>&... arguments) const { return function(emit, arguments...); }

  ScalarFunction<F> function;
  Emit emit;
};

template <class F, class Emit>
constexpr auto make_callee(F f, Emit emit, Location where) {
  if constexpr (StagedFunction<F>) {
    return FixedCallee<F, Emit, ParameterTypes<F>>{{std::move(f), where}, std::move(emit)};
  } else {
    return Callee<F, Emit>{{std::move(f), where}, std::move(emit)};
  }
}

template <class Text>
struct EmitForeign {
  Staged operator()(const trace::FunctionKey& key, trace::Body fallback, const trace::List& arguments,
                    Location where) const {
    return trace::call_foreign(key, name, cuda_source, fallback, arguments, where);
  }

  Text name;
  Text cuda_source;
};

}  // namespace detail

/// A function on elements that each staged function traces and emits once, however often it is called.
template <class F>
constexpr auto subroutine(F f, trace::Location where = trace::here()) {
  return detail::make_callee(std::move(f), &trace::call_subroutine, where);
}

/// On CUDA, the `__device__` function `name` that `cuda_source` defines; on other targets, `fallback`.
template <class F>
auto foreign(std::string_view name, std::string_view cuda_source, F fallback, trace::Location where = trace::here()) {
  return detail::make_callee(std::move(fallback),
                             detail::EmitForeign<std::string>{std::string(name), std::string(cuda_source)}, where);
}

/// The same for string literals, as a constant expression.
template <std::size_t M, std::size_t N, class F>
constexpr auto foreign(const char (&name)[M], const char (&cuda_source)[N], F fallback,
                       trace::Location where = trace::here()) {
  return detail::make_callee(std::move(fallback), detail::EmitForeign<std::string_view>{name, cuda_source}, where);
}

}  // namespace kiln
