// Types as constant data, from which the generator writes them again in C++ and in C.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <typeinfo>

#include <kiln/detail/elements.hpp>

namespace kiln::detail {

struct TypeInfo {
  enum class Kind : std::uint8_t { scalar, complex, pair, tuple, std_array, record, array };

  struct Member {
    const TypeInfo* type = nullptr;
    std::string_view name = {};  ///< In a record.
    std::size_t offset = 0;      ///< In an element.
  };

  Kind kind = Kind::scalar;
  bool is_element = false;
  const std::type_info* identity = nullptr;  ///< Of an element or a record.
  std::size_t size = 0;                      ///< Of an element, like the alignment.
  std::size_t alignment = 0;
  int rank = 0;
  std::span<const Member> members = {};  ///< The parts, or an array's element.
  ir::ScalarType scalar = {};
};

template <class T>
struct Described;

template <class T>
inline constexpr const TypeInfo* type_info_of = &Described<T>::info;

template <class T>
constexpr TypeInfo::Kind kind_of() {
  using enum TypeInfo::Kind;
  if constexpr (is_tuple<T>) return requires(T parts) { parts.first; } ? pair : tuple;
  if (rank_of<T> > 0) return array;
  if (is_complex<T>) return complex;
  if (Reflected<T>) return record;
  return Scalar<T> ? scalar : std_array;
}

template <class T, std::size_t I>
constexpr TypeInfo::Member member_of() {
  TypeInfo::Member member{type_info_of<Part<T, I>>};
  if constexpr (Reflected<T>) {
    member.name = boost::hana::first(boost::hana::at_c<I>(boost::hana::accessors<T>())).c_str();
  }
  if constexpr (Element<T>) {
    if constexpr (field_count<Part<T, I>>() > 0) member.offset = offset_of_part<T, I>();
  }
  return member;
}

template <class T>
struct Described {
  static constexpr auto members = [] {
    if constexpr (Compound<T>) {
      return with_positions<Parts<T>::count>(
          []<class... I>(I...) { return std::array<TypeInfo::Member, sizeof...(I)>{member_of<T, I::value>()...}; });
    } else if constexpr (Scalar<T>) {
      return std::array<TypeInfo::Member, 0>{};
    } else {
      return std::array{TypeInfo::Member{type_info_of<ElementOf<T>>}};
    }
  }();

  static constexpr TypeInfo info = [] {
    TypeInfo described{.kind = kind_of<T>(), .is_element = Element<T>, .rank = rank_of<T>, .members = members};
    if constexpr (Element<T> || Reflected<T>) described.identity = &typeid(T);
    if constexpr (Element<T>) {
      described.size = sizeof(T);
      described.alignment = alignof(T);
    }
    if constexpr (Scalar<T>) described.scalar = scalar_type<T>;
    return described;
  }();
};

}  // namespace kiln::detail
