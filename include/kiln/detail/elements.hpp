// Which C++ types can be staged, and how each splits into ports and scalar fields.
#pragma once

#include <array>
#include <boost/hana/accessors.hpp>
#include <boost/hana/adapt_struct.hpp>
#include <boost/hana/concept/struct.hpp>
#include <boost/hana/define_struct.hpp>
#include <complex>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <kiln/detail/signature.hpp>

namespace kiln {

template <class E, int N>
class Array;

template <class E>
using Vector = Array<E, 1>;

template <class E>
using Matrix = Array<E, 2>;

namespace detail {

template <class T, class... Candidates>
concept OneOf = (std::is_same_v<T, Candidates> || ...);

template <class T>
concept Integer = OneOf<T, char, signed char, short, int, long, long long, unsigned char, unsigned short, unsigned,
                        unsigned long, unsigned long long>;

template <class T>
concept Floating = OneOf<T, float, double> || is_half<T>;

template <class T>
concept Scalar = std::is_same_v<T, bool> || Integer<T> || Floating<T>;

template <Scalar T>
inline constexpr ir::ScalarType scalar_type = [] {
  using enum ir::ScalarType;
  if constexpr (is_half<T>) return T::scalar_type;
  if (std::is_same_v<T, bool>) return boolean;
  if (Floating<T>) return sizeof(T) == 4 ? f32 : f64;
  if (std::is_signed_v<T>) return sizeof(T) == 1 ? i8 : sizeof(T) == 2 ? i16 : sizeof(T) == 4 ? i32 : i64;
  return sizeof(T) == 1 ? u8 : sizeof(T) == 2 ? u16 : sizeof(T) == 4 ? u32 : u64;
}();

template <class T>
inline constexpr bool is_tuple = false;
template <class A, class B>
inline constexpr bool is_tuple<std::pair<A, B>> = true;
template <class... Ts>
inline constexpr bool is_tuple<std::tuple<Ts...>> = true;

template <class T>
inline constexpr bool is_std_array = false;
template <class T, std::size_t N>
inline constexpr bool is_std_array<std::array<T, N>> = true;

template <class T>
inline constexpr bool is_complex = false;
template <class T>
inline constexpr bool is_complex<std::complex<T>> = true;

/// An element is an array of rank 0.
template <class T>
struct ArrayTraits {
  using element = T;
  static constexpr int rank = 0;
};

template <class E, int N>
struct ArrayTraits<Array<E, N>> {
  using element = E;
  static constexpr int rank = N;
};

template <class T>
using ElementOf = typename ArrayTraits<T>::element;

template <class T>
inline constexpr int rank_of = ArrayTraits<T>::rank;

template <class E, int N>
using ArrayOrElement = std::conditional_t<N == 0, E, Array<E, N>>;

/// The immediate parts of a compound type: their `count`, each one's `type<I>`, and `get<I>(x)`, a reference to one.
template <class T>
struct Parts {};

template <class Whole>
struct StandardParts {
  static constexpr std::size_t count = std::tuple_size_v<Whole>;

  template <std::size_t I>
  using type = std::tuple_element_t<I, Whole>;

  template <std::size_t I, class T>
  static constexpr auto& get(T& x) {
    return std::get<I>(x);
  }
};

template <class A, class B>
struct Parts<std::pair<A, B>> : StandardParts<std::pair<A, B>> {};

template <class... Ts>
struct Parts<std::tuple<Ts...>> : StandardParts<std::tuple<Ts...>> {};

template <class T, std::size_t N>
struct Parts<std::array<T, N>> : StandardParts<std::array<T, N>> {};

template <Scalar T>
  requires(!is_half<T>)
struct Parts<std::complex<T>> {
  static constexpr std::size_t count = 2;

  template <std::size_t>
  using type = T;

  // The standard guarantees this view of a complex number.
  template <std::size_t I, class C>
  static auto& get(C& z) {
    return reinterpret_cast<std::conditional_t<std::is_const_v<C>, const T, T>*>(&z)[I];
  }
};

template <class T>
concept Reflected = std::is_class_v<T> && !is_tuple<T> && rank_of<T> == 0 && boost::hana::Struct<T>::value;

template <Reflected T>
struct Parts<T> {
  static constexpr std::size_t count = decltype(boost::hana::length(boost::hana::accessors<T>()))::value;

  template <std::size_t I, class S>
  static constexpr auto& get(S& x) {
    return boost::hana::second(boost::hana::at_c<I>(boost::hana::accessors<T>()))(x);
  }

  template <std::size_t I>
  using type = std::remove_reference_t<decltype(get<I>(std::declval<T&>()))>;
};

template <class T>
concept Compound = requires { Parts<T>::count; };

template <class T, std::size_t I>
using Part = typename Parts<T>::template type<I>;

template <std::size_t I>
using Position = std::integral_constant<std::size_t, I>;

/// `f(Position<0>{}, Position<1>{}, ...)`, with `Count` arguments.
template <std::size_t Count, class F>
constexpr decltype(auto) with_positions(F&& f) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) -> decltype(auto) {
    return f(Position<I>{}...);
  }(std::make_index_sequence<Count>{});
}

/// Calls `f(Position<I>{})` for each part of `T`, from left to right.
template <Compound T, class F>
constexpr void for_each_part(F&& f) {
  with_positions<Parts<T>::count>([&](auto... i) { (f(i), ...); });
}

template <class T>
constexpr bool is_element() {
  if constexpr (is_std_array<T>) {
    return is_element<typename T::value_type>();
  } else if constexpr (Compound<T>) {
    return with_positions<Parts<T>::count>([]<class... I>(I...) { return (is_element<Part<T, I::value>>() && ...); });
  } else {
    return Scalar<T>;
  }
}

}  // namespace detail

/// A scalar, or a complex number, pair, tuple, `std::array` or Hana struct of elements.
template <class T>
concept Element = detail::is_element<T>();

namespace detail {

/// What takes one port: an element, or an array of them.
template <class T>
concept SinglePort = Element<ElementOf<T>> && rank_of<T> <= max_rank;

template <class T>
constexpr bool is_stageable() {
  if constexpr (is_tuple<T> || Reflected<T>) {
    return with_positions<Parts<T>::count>([]<class... I>(I...) { return (is_stageable<Part<T, I::value>>() && ...); });
  } else {
    return SinglePort<T>;
  }
}

/// What a `Code` can wrap: an element, an array, or a pair, tuple or Hana struct of both.
template <class T>
concept Stageable = is_stageable<T>();

/// A Hana struct with arrays in it, at any depth. It is no element: like a tuple of its members, it takes their ports.
template <class T>
concept StructOfArrays = Reflected<T> && !Element<T> && Stageable<T>;

/// What a call takes apart, to treat each part as an argument or a result of its own.
template <class T>
concept Bundle = is_tuple<T> || StructOfArrays<T>;

/// The count of scalars in an element.
template <class E>
constexpr std::size_t field_count() {
  if constexpr (is_std_array<E>) {
    return std::tuple_size_v<E> * field_count<typename E::value_type>();
  } else if constexpr (Compound<E>) {
    return with_positions<Parts<E>::count>(
        []<class... I>(I...) { return (std::size_t{0} + ... + field_count<Part<E, I::value>>()); });
  } else {
    return 1;
  }
}

/// Where a part lies within its element. Measured, since a tuple may store its parts in any order.
template <class E, std::size_t I>
constexpr std::size_t offset_of_part() {
  static_assert(std::is_default_constructible_v<E>,
                "kiln: an element needs a default constructor; give the struct one");
  static_assert(alignof(E) >= alignof(Part<E, I>), "kiln: a kernel cannot load a packed struct; remove the packing");
  if constexpr (is_tuple<E> || Reflected<E>) {
    const union {
      E element{};
      std::array<char, sizeof(E)> bytes;
    } probe{.element = {}};
    const void* part = &Parts<E>::template get<I>(probe.element);
    std::size_t offset = 0;
    while (part != &std::get<0>(probe.bytes) + offset) offset += alignof(Part<E, I>);
    return offset;
  } else {
    return I * sizeof(Part<E, I>);
  }
}

template <class E>
constexpr void list_fields(ir::Field*& next, std::size_t offset) {
  if constexpr (Scalar<E>) {
    *next++ = {scalar_type<E>, offset};
  } else if constexpr (is_std_array<E>) {
    using P = typename E::value_type;
    for (std::size_t k = 0; k != std::tuple_size_v<E>; ++k) list_fields<P>(next, offset + k * sizeof(P));
  } else if constexpr (field_count<E>() > 0) {
    for_each_part<E>([&]<class I>(I) {
      using P = Part<E, I::value>;
      if constexpr (field_count<P>() > 0) list_fields<P>(next, offset + offset_of_part<E, I::value>());
    });
  }
}

/// An element's scalars, from left to right, depth first.
template <Element E>
constexpr std::array<ir::Field, field_count<E>()> fields_of() {
  std::array<ir::Field, field_count<E>()> fields{};
  ir::Field* next = fields.data();
  list_fields<E>(next, 0);
  return fields;
}

/// Calls `f(std::type_identity<P>{})` for each element or array `P` that is a port of `T`, from left to right.
template <Stageable T, class F>
constexpr void for_each_port(F&& f) {
  if constexpr (SinglePort<T>) {
    f(std::type_identity<T>{});
  } else {
    for_each_part<T>([&]<class I>(I) { for_each_port<Part<T, I::value>>(f); });
  }
}

template <SinglePort T>
constexpr ir::Port port_of() {
  const auto fields = fields_of<ElementOf<T>>();
  return {rank_of<T>, sizeof(ElementOf<T>), {fields.begin(), fields.end()}};
}

template <Stageable... Ts>
constexpr std::vector<ir::Port> ports_of() {
  std::vector<ir::Port> ports;
  (for_each_port<Ts>([&]<class P>(std::type_identity<P>) { ports.push_back(port_of<P>()); }), ...);
  return ports;
}

template <Stageable R, Stageable... Args>
constexpr ir::Signature signature_of() {
  return {ports_of<Args...>(), ports_of<R>()};
}

}  // namespace detail
}  // namespace kiln
