// From the C++ values of a call to its operands, in two steps. `prepare_argument` and `prepare_output` check a value
// against its parameter's type and reduce it to views, device arrays, elements and tuples of these; `bind` lists those.
#pragma once

#include <array>
#include <cstddef>
#include <limits>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <kiln/array.hpp>
#include <kiln/detail/erased.hpp>

namespace kiln {

template <class E, int N>
class DeviceArray;

namespace detail {

template <class T>
inline constexpr bool is_device_array = false;
template <class E, int N>
inline constexpr bool is_device_array<DeviceArray<E, N>> = true;

/// An `Array`, a `View` or a `DeviceArray`.
template <class T>
concept Ranked = std::is_base_of_v<Shaped<std::remove_cvref_t<T>::rank>, std::remove_cvref_t<T>>;

template <class T>
constexpr bool has_device_array() {
  using Plain = std::remove_cvref_t<T>;
  if constexpr (is_tuple<Plain>) {
    return with_positions<Parts<Plain>::count>(
        []<class... I>(I...) { return (has_device_array<Part<Plain, I::value>>() || ...); });
  } else {
    return is_device_array<Plain>;
  }
}

template <class T>
constexpr auto staged_type() {
  using Plain = std::remove_cvref_t<T>;
  if constexpr (Ranked<T>) {
    return std::type_identity<ArrayOrElement<typename Plain::value_type, Plain::rank>>{};
  } else if constexpr (Traversable<T>) {
    return std::type_identity<Vector<ValueOf<T>>>{};
  } else {
    static_assert(Element<Plain>, "kiln: this is neither an element nor a range; pass a number, a range or a view");
    return std::type_identity<Plain>{};
  }
}

/// The parameter type that a value suits best.
template <class T>
using StagedType = typename decltype(staged_type<T>())::type;

/// Stands in for a range that cannot be written in place.
template <class E, class R>
struct Buffered {
  Vector<E> elements;
  R& range;
};

struct Marshal {
  template <class E, int N>
  static Array<E, N> uninitialised(const std::array<Index, N>& shape) {
    return Array<E, N>(shape, typename Array<E, N>::Uninitialised{});
  }

  template <class T>
  static void describe(Operand& operand, const T& value) {
    if constexpr (is_device_array<T>) {
      describe_in(operand, value.address(), value.shape_);
      operand.storage = value.storage_.get();
    } else if constexpr (Ranked<T>) {
      describe_in(operand, value.data(), value.shape());
    } else if constexpr (Element<T>) {
      describe_in(operand, &value, std::array<Index, 0>{});
    } else {
      describe(operand, value.elements);
    }
  }

  /// Describes an empty array, to which the runtime is to give its shape and its memory.
  template <Ranked T>
  static void describe_new(Operand& operand, T& array) {
    describe(operand, array);
    operand.new_extents = array.shape_.data();
    if constexpr (is_device_array<T>) {
      operand.new_storage = &array.storage_;
    } else {
      operand.new_memory = &array.memory_;
    }
  }

  template <class T>
  static Operand operand(const T& value) {
    Operand result;
    describe(result, value);
    return result;
  }

  template <Ranked T>
  static Operand new_operand(T& array) {
    Operand result;
    describe_new(result, array);
    return result;
  }
};

[[noreturn]] void throw_does_not_fit(bool negative, unsigned long long magnitude, ir::ScalarType type);

/// A plain number takes its parameter's type.
template <Scalar P, class A>
P adopt_number(A number) {
  static_assert(Floating<P> || std::is_integral_v<A>,
                "kiln: a floating number cannot be passed for an integer parameter; convert it first");
  if constexpr (std::is_integral_v<P> && std::is_integral_v<A>) {
    const bool negative = +number < +A{};
    const auto bits = static_cast<unsigned long long>(+number);
    const bool fits = negative ? static_cast<long long>(number) >= static_cast<long long>(std::numeric_limits<P>::min())
                               : bits <= static_cast<unsigned long long>(std::numeric_limits<P>::max());
    if (!fits) throw_does_not_fit(negative, negative ? 0 - bits : bits, scalar_type<P>);
  }
  return static_cast<P>(number);
}

template <class E, class R>
Vector<E> collect(R& range) {
  if constexpr (requires { std::ranges::size(range); }) {
    return Vector<E>({static_cast<Index>(std::ranges::size(range))}, range);
  } else {
    std::vector<E> elements;
    traverse(range, [&](auto&& element) { elements.push_back(E(element)); });
    return Vector<E>({elements.size()}, elements);
  }
}

template <Contiguous R>
auto view_of(R& range) {
  using E = std::remove_pointer_t<decltype(std::ranges::data(range))>;
  if constexpr (Ranked<R>) {
    return View<E, R::rank>(range.data(), range.shape());
  } else {
    return View<E, 1>(std::ranges::data(range), {static_cast<Index>(std::ranges::size(range))});
  }
}

/// Whether a range of `A` will do for one of `E`. A zip of two ranges has pairs, where `kiln::zip` has tuples.
template <class A, class E>
constexpr bool same_element() {
  if constexpr (is_tuple<A> && is_tuple<E> && !std::is_same_v<A, E>) {
    if constexpr (Parts<A>::count == 2 && Parts<E>::count == 2 && std::is_constructible_v<E, A>) {
      return std::is_same_v<Part<A, 0>, Part<E, 0>> && std::is_same_v<Part<A, 1>, Part<E, 1>>;
    }
  }
  return std::is_same_v<A, E>;
}

/// Whether `A` has the rank and the element type of `P`. If not, it says so in one sentence.
template <class P, class A>
constexpr bool check_array() {
  if constexpr (!Ranked<A> && !Traversable<A>) {
    static_assert(Ranked<A>, "kiln: this parameter is an array; pass a range, an Array, a view or a DeviceArray");
    return false;
  } else {
    constexpr bool ranks_agree = rank_of<StagedType<A>> == rank_of<P>;
    using Given = ElementOf<StagedType<A>>;
    constexpr bool types_agree = Ranked<A> ? std::is_same_v<Given, ElementOf<P>> : same_element<Given, ElementOf<P>>();
    static_assert(ranks_agree,
                  "kiln: this array has the wrong rank; give it a shape with kiln::view(data, extents...)");
    static_assert(types_agree || !ranks_agree,
                  "kiln: this array has the wrong element type; convert it, or change the function's parameter");
    return ranks_agree && types_agree;
  }
}

/// Whether an `A` has a value for each part of `P`. A tuple may stand for a struct of arrays, as it does on a device.
template <class A, class P>
concept GivesPartsOf = Bundle<P> && (is_tuple<A> || std::is_same_v<A, P>);

/// A tuple of `f(Position<I>{}, part)` for each part of `value`, which stands for the bundle `P`.
template <class P, class A, class F>
auto prepare_parts(A& value, F f) {
  using Given = Parts<std::remove_cv_t<A>>;
  static_assert(Given::count == Parts<P>::count, "kiln: this tuple has the wrong length; give one value for each part");
  return with_positions<Parts<P>::count>([&]<class... I>(I... i) {
    return std::tuple<decltype(f(i, Given::template get<I::value>(value)))...>(
        f(i, Given::template get<I::value>(value))...);
  });
}

template <class P, bool Split = true, class A>
decltype(auto) prepare_argument(A& argument) {
  using Plain = std::remove_cv_t<A>;
  using E = ElementOf<P>;
  if constexpr (Split && GivesPartsOf<Plain, P>) {
    return prepare_parts<P>(
        argument, []<class I>(I, auto& part) -> decltype(auto) { return prepare_argument<Part<P, I::value>>(part); });
  } else if constexpr (rank_of<P> == 0 && !is_device_array<Plain>) {
    if constexpr (Scalar<P> && std::is_arithmetic_v<Plain>) {
      return adopt_number<P>(argument);
    } else {
      static_assert(Element<P> && std::is_convertible_v<A&, P>,
                    "kiln: this argument has the wrong type; pass a value of the type that the parameter's Code wraps");
      if constexpr (std::is_convertible_v<A&, P>) return static_cast<P>(argument);
    }
  } else if constexpr (!check_array<P, A>()) {
    return P{};
  } else if constexpr (is_device_array<Plain>) {
    return std::as_const(argument);
  } else if constexpr (!std::is_same_v<StagedType<A>, P> || !Contiguous<A>) {
    return collect<E>(argument);
  } else {
    return view_of(argument);
  }
}

template <class P, class A>
decltype(auto) prepare_output(A& output) {
  using Plain = std::remove_cv_t<A>;
  using E = ElementOf<P>;
  if constexpr (GivesPartsOf<Plain, P>) {
    return prepare_parts<P>(
        output, []<class I>(I, auto& part) -> decltype(auto) { return prepare_output<Part<P, I::value>>(part); });
  } else if constexpr (rank_of<P> == 0 && !is_device_array<Plain>) {
    static_assert(std::is_same_v<A, P>, "kiln: into needs a variable of the result's type, or std::tie of several");
    return View<A, 0>(&output, {});
  } else if constexpr (!check_array<P, A>()) {
    return P{};
  } else if constexpr (is_device_array<Plain>) {
    return std::as_const(output);
  } else if constexpr (Contiguous<A>) {
    static_assert(std::is_same_v<decltype(std::ranges::data(output)), E*>,
                  "kiln: into cannot write to constant elements; pass an output that is not const");
    return view_of(output);
  } else {
    Index count = 0;
    traverse(output, [&](auto&& /*element*/) { ++count; });
    return Buffered<E, A>{Marshal::uninitialised<E, 1>({count}), output};
  }
}

/// Calls `f` with each part that is not itself a bundle.
template <class T, class F>
void for_each_leaf(T& value, F&& f) {
  using Plain = std::remove_cv_t<T>;
  if constexpr (is_tuple<Plain>) {
    std::apply([&](auto&... part) { (for_each_leaf(part, f), ...); }, value);
  } else if constexpr (StructOfArrays<Plain>) {
    for_each_part<Plain>([&]<class I>(I) { for_each_leaf(Parts<Plain>::template get<I::value>(value), f); });
  } else {
    f(value);
  }
}

template <class T>
constexpr std::size_t leaf_count() {
  using Plain = std::remove_cvref_t<T>;
  if constexpr (Bundle<Plain>) {
    return with_positions<Parts<Plain>::count>(
        []<class... I>(I...) { return (std::size_t{0} + ... + leaf_count<Part<Plain, I::value>>()); });
  } else {
    return 1;
  }
}

/// The operands of prepared values, or with `Fresh` those of a call's empty results.
template <bool Fresh = false, class T>
std::array<Operand, leaf_count<T>()> bind(T& values) {
  std::array<Operand, leaf_count<T>()> operands;
  Operand* next = operands.data();
  for_each_leaf(values, [&]<class Leaf>(Leaf& leaf) {
    if constexpr (Fresh && Ranked<Leaf>) {
      Marshal::describe_new(*next++, leaf);
    } else {
      Marshal::describe(*next++, leaf);
    }
  });
  return operands;
}

/// Completes the prepared outputs that could not be written in place.
template <class T>
void write_back(T& outputs) {
  for_each_leaf(outputs, [](auto& leaf) {
    if constexpr (requires { leaf.range; }) {
      const auto* next = leaf.elements.data();
      traverse(leaf.range, [&](auto&& element) { element = *next++; });
    }
  });
}

template <class R>
struct OnDevice {
  using type = R;
};
template <class E, int N>
struct OnDevice<Array<E, N>> {
  using type = DeviceArray<E, N>;
};
template <template <class...> class Tuple, class... Ts>
  requires is_tuple<Tuple<Ts...>>
struct OnDevice<Tuple<Ts...>> {
  using type = Tuple<typename OnDevice<Ts>::type...>;
};

/// The tuple of a struct's members. It is only for `decltype`.
template <class S, std::size_t... I>
std::tuple<Part<S, I>...> members_of(std::index_sequence<I...>);

template <StructOfArrays S>
struct OnDevice<S> : OnDevice<decltype(members_of<S>(std::make_index_sequence<Parts<S>::count>{}))> {};

/// What a call returns: its arrays stay on the device if any argument is there. It looks into `R` only once the
/// arguments are known, because a generated header may have no more than a declaration of that struct.
template <class R, class... Arguments>
using Returned =
    typename std::conditional_t<(has_device_array<Arguments>() || ...), OnDevice<R>, std::type_identity<R>>::type;

}  // namespace detail
}  // namespace kiln
