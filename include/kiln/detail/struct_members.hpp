// A generated header only declares the user's structs, so the definitions that a caller sees may not be those that the
// generator saw. If two members of one type have swapped places, the layout is the same and the results are wrong. So
// both sides write down the names of the members, and an embedded kernel compares the two texts.
#pragma once

#include <string>
#include <string_view>

#include <kiln/detail/elements.hpp>

namespace kiln::detail {

/// Writes a struct as "{position[2]: {x, y}, mass}". Types are left out, since the runtime checks those itself.
class StructMembers {
 public:
  /// For all structs of a signature, from left to right. Empty if it has none, or if one is only declared.
  template <class R, class... Parameters>
  static std::string of(std::type_identity<R(Parameters...)> /*signature*/) {
    StructMembers members;
    const std::string text = members.within<std::tuple<Parameters..., R>>();
    return members.all_defined_ ? text : "";
  }

 private:
  /// The structs that `T` is, or holds.
  template <class T>
  std::string within() {
    if constexpr (rank_of<T> > 0 || is_std_array<T>) {
      return within_elements(std::type_identity<T>{});
    } else if constexpr (is_tuple<T>) {
      std::string text;
      for_each_part<T>([&]<class I>(I) { append(text, " ", within<Part<T, I::value>>()); });
      return text;
    } else if constexpr (!requires { sizeof(T); }) {
      all_defined_ = false;
      return "";
    } else if constexpr (Reflected<T>) {
      std::string text;
      for_each_part<T>([&]<class I>(I) { append(text, ", ", member<T, I::value>()); });
      return '{' + text + '}';
    } else {
      return "";
    }
  }

  template <class E, int N>
  std::string within_elements(std::type_identity<Array<E, N>> /*array*/) {
    return within<E>();
  }
  template <class E, std::size_t N>
  std::string within_elements(std::type_identity<std::array<E, N>> /*array*/) {
    return within<E>();
  }

  /// A member's count of scalars shows where the next one starts.
  template <class T, std::size_t I>
  std::string member() {
    std::string text = boost::hana::first(boost::hana::at_c<I>(boost::hana::accessors<T>())).c_str();
    constexpr std::size_t scalars = field_count<Part<T, I>>();
    if (scalars != 1) text += '[' + std::to_string(scalars) + ']';
    append(text, ": ", within<Part<T, I>>());
    return text;
  }

  static void append(std::string& text, std::string_view separator, std::string_view part) {
    if (!text.empty() && !part.empty()) text += separator;
    text += part;
  }

  bool all_defined_ = true;
};

/// Throws an `Error` if the caller's text is known, and differs from the generator's.
void require_same_members(std::string_view entry, std::string_view generated, std::string_view callers);

}  // namespace kiln::detail
