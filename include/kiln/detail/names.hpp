// Which names a manifest may use. They become names in C and in C++.
#pragma once

#include <string_view>

namespace kiln::detail {

/// The keywords of both languages, and macros that their standard headers or GNU modes define, between spaces.
inline constexpr std::string_view reserved_words =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class compl"
    " concept const consteval constexpr constinit const_cast continue co_await co_return co_yield decltype default"
    " delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline int long"
    " mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register"
    " reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct switch"
    " template this thread_local throw true try typedef typeid typename typeof union unsigned using virtual void"
    " volatile wchar_t while xor xor_eq assert errno offsetof stdin stdout stderr linux unix EOF NULL ";

constexpr bool is_reserved(std::string_view name) {
  for (auto at = reserved_words.find(name); at != std::string_view::npos; at = reserved_words.find(name, at + 1)) {
    if (reserved_words[at - 1] == ' ' && reserved_words[at + name.size()] == ' ') return true;
  }
  return false;
}

/// A letter, then letters, digits and single underscores.
constexpr bool is_usable_name(std::string_view name) {
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  for (const char c : name) {
    if (!is_letter(c) && (c < '0' || c > '9') && c != '_') return false;
  }
  return !name.empty() && is_letter(name[0]) && name.find("__") == std::string_view::npos && !is_reserved(name);
}

}  // namespace kiln::detail
