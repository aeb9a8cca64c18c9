// From the arguments of `Scheduler::submit` to a job without types.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

#include <kiln/embedded.hpp>
#include <kiln/run.hpp>

namespace kiln::detail {

enum class Direction : std::uint8_t { in, out, inout, plain };

/// What `in`, `out` and `inout` give. It refers to a variable, and owns a temporary or a device array's handle.
template <Direction Way, class T>
struct Access {
  std::conditional_t<is_device_array<std::remove_cvref_t<T>>, std::remove_cvref_t<T>, T> value;
  ir::Location where;
};

template <class A>
inline constexpr bool is_access = false;
template <Direction Way, class T>
inline constexpr bool is_access<Access<Way, T>> = true;

template <class A>
auto to_access(A&& argument) {
  if constexpr (is_access<std::remove_cvref_t<A>>) {
    return std::forward<A>(argument);
  } else {
    return Access<Direction::plain, A>{std::forward<A>(argument), {}};
  }
}

/// Waits for the jobs that write a variable, so that it can be read and converted to its parameter's type.
using Fetch = std::function<void(std::span<const std::byte> variable)>;

/// What a job runs: a kernel, or else a program and the way to compile it.
struct Routine {
  std::array<std::uint64_t, 2> identity = {};  ///< Jobs for which it is equal run the same code.
  ErasedKernel kernel = {};
  std::span<const Variant> variants = {};  ///< An embedded kernel's.
  std::shared_ptr<const ir::Program> program = {};
  decltype(&make_kernel) compile = nullptr;
};

/// The one function that a job needs beyond the runtime, and only if it is staged.
Routine staged_routine(std::shared_ptr<const ir::Program> program);

struct Submission {
  Routine routine;
  std::span<const Operand> arguments;
  std::span<const Operand> outputs;
  std::shared_ptr<void> owned;  ///< The temporaries to which operands point.
  ir::Location origin;
};

template <class F>
concept CompiledFunction = requires(const F& f) { f.erased(); };

template <class F>
constexpr auto job_signature() {
  if constexpr (CompiledFunction<F>) {
    return std::type_identity<typename F::signature>{};
  } else {
    return std::type_identity<SignatureOf<F>>{};
  }
}

template <class F>
Routine routine_of(F& f, ir::Location origin) {
  if constexpr (CompiledFunction<F>) {
    Routine routine = {.kernel = f.erased()};
    routine.identity[0] = reinterpret_cast<std::uintptr_t>(routine.kernel.executable.get());
    if constexpr (requires { f.variants; }) routine.variants = f.variants;
    return routine;
  } else {
    return staged_routine(trace_timed(f, origin));
  }
}

/// Where the first `in`, `out` or `inout` was written.
template <class... Arguments>
ir::Location origin_of(const Arguments&... arguments) {
  ir::Location origin;
  [[maybe_unused]] const auto look = [&]<class A>(const A& argument) {
    if constexpr (is_access<A>) {
      if (origin.line == 0) origin = argument.where;
    }
  };
  (look(arguments), ...);
  return origin;
}

// For `tuple_cat`: the argument if the function takes it, and its memory if a result goes there.
template <class A>
std::tuple<A&> as_input(A& argument) {
  return {argument};
}
template <class T>
std::tuple<> as_input(Access<Direction::out, T>& /*access*/) {
  return {};
}
template <class A>
std::tuple<> as_output(A& /*argument*/) {
  return {};
}
template <Direction Way, class T>
  requires(Way == Direction::out || Way == Direction::inout)
auto as_output(Access<Way, T>& access) {
  return std::tie(access.value);
}

/// Like `prepare_argument`, but an element stays where it is, since an earlier job may have yet to write it.
template <class P, class A>
decltype(auto) prepare_variable(A& variable, const Fetch& fetch) {
  using Plain = std::remove_cv_t<A>;
  if constexpr (GivesPartsOf<Plain, P>) {
    return prepare_parts<P>(variable, [&]<class I>(I, auto& part) -> decltype(auto) {
      return prepare_variable<Part<P, I::value>>(part, fetch);
    });
  } else if constexpr (rank_of<P> == 0 && std::is_same_v<Plain, P>) {
    return View<A, 0>(&variable, {});
  } else {
    if constexpr (Element<Plain> && rank_of<P> == 0) fetch(std::as_bytes(std::span(&variable, 1)));
    return prepare_argument<P>(variable);
  }
}

template <class P, Direction Way, class T>
decltype(auto) prepare_input(Access<Way, T>& access, const Fetch& fetch) {
  static_assert(Way != Direction::plain || Element<P>,
                "kiln: a job must know how it uses an array; pass in(xs) or inout(xs)");
  if constexpr (std::is_arithmetic_v<T>) {
    return prepare_argument<P>(access.value);
  } else {
    return prepare_variable<P>(access.value, fetch);
  }
}

template <class... Parameters, class... Arguments>
auto prepare_inputs(std::tuple<Arguments...>& given, const Fetch& fetch) {
  auto inputs = std::apply([](auto&... argument) { return std::tuple_cat(as_input(argument)...); }, given);
  constexpr bool counts_agree = std::tuple_size_v<decltype(inputs)> == sizeof...(Parameters);
  static_assert(counts_agree, "kiln: wrong number of arguments; give each parameter an in, an inout or a scalar");
  if constexpr (counts_agree) {
    const auto prepare = [&](auto&... input) {
      return std::tuple<decltype(prepare_input<Parameters>(input, fetch))...>(
          prepare_input<Parameters>(input, fetch)...);
    };
    return std::apply(prepare, inputs);
  } else {
    return std::tuple<>();
  }
}

/// Whether prepared inputs hold the elements of a range that could not be read in place.
template <class T>
inline constexpr bool has_collected = false;
template <class E>
inline constexpr bool has_collected<Vector<E>> = true;
template <class... Ts>
inline constexpr bool has_collected<std::tuple<Ts...>> = std::disjunction_v<std::bool_constant<has_collected<Ts>>...>;

/// One `out` or `inout` for the whole result, or one for each part of a pair, a tuple or a struct of arrays.
template <class R, class... Outputs>
auto prepare_outputs(std::tuple<Outputs&...> outputs) {
  constexpr std::size_t count = sizeof...(Outputs);
  if constexpr (count == 1 && (!Bundle<R> || (GivesPartsOf<std::remove_cv_t<Outputs>, R> && ...))) {
    auto& output = std::get<0>(outputs);
    return std::tuple<decltype(prepare_output<R>(output))>(prepare_output<R>(output));
  } else if constexpr (Bundle<R> && requires { requires Parts<R>::count == count; }) {
    return prepare_output<R>(outputs);
  } else {
    static_assert(never<R>, "kiln: wrong number of outputs; give each result an out or an inout");
    return std::tuple<>();
  }
}

/// A job's arguments, and what had to be converted or collected from them.
template <class Signature, class... Arguments>
class Given;

template <class R, class... Parameters, class... Arguments>
class Given<R(Parameters...), Arguments...> {
  using Inputs = decltype(prepare_inputs<Parameters...>(std::declval<std::tuple<Arguments...>&>(), Fetch()));

 public:
  static constexpr bool collects = has_collected<Inputs>;

  Given(std::tuple<Arguments...> arguments, const Fetch& fetch)
      : arguments_(std::move(arguments)), inputs_(prepare_inputs<Parameters...>(arguments_, fetch)) {}
  Given(const Given&) = delete;
  Given& operator=(const Given&) = delete;
  ~Given() = default;

  auto inputs() { return detail::bind(inputs_); }

  auto outputs() {
    auto prepared = prepare_outputs<R>(
        std::apply([](auto&... argument) { return std::tuple_cat(as_output(argument)...); }, arguments_));
    for_each_leaf(prepared, [](auto& leaf) {
      static_assert(
          !requires { leaf.range; }, "kiln: a job writes to contiguous memory; give out a vector or an Array");
    });
    return detail::bind(prepared);
  }

 private:
  std::tuple<Arguments...> arguments_;
  Inputs inputs_;
};

}  // namespace kiln::detail
