// Spells calls and lists in generated code:
//
//   call(instance("kiln::scan", {threads, exclusive}), {op, source, count})     is     kiln::scan<256, true>(op1, ...)
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::emit {

/// A piece of code: a name, an expression, or a number. A braced list of these is evaluated from left to right, which
/// the arguments of a function are not. That matters, since making a piece may write the lines that it needs.
struct Text : std::string {
  template <class T>
  Text(const T& piece) : std::string(fmt::to_string(piece)) {}
};

template <class Range>
std::string listed(const Range& pieces, std::string_view separator = ", ") {
  return fmt::to_string(fmt::join(pieces, separator));
}

inline std::string call(std::string_view function, std::initializer_list<Text> arguments) {
  return fmt::format("{}({})", function, listed(std::vector<std::string_view>(arguments.begin(), arguments.end())));
}

inline std::string instance(std::string_view name, std::initializer_list<Text> arguments) {
  return fmt::format("{}<{}>", name, listed(std::vector<std::string_view>(arguments.begin(), arguments.end())));
}

/// One field of a record.
inline std::string field(std::string_view record, std::size_t k) { return fmt::format("kiln::get<{}>({})", k, record); }

inline std::vector<std::string> fields(std::string_view record, std::size_t count) {
  std::vector<std::string> all;
  while (all.size() < count) all.push_back(field(record, all.size()));
  return all;
}

}  // namespace kiln::emit
