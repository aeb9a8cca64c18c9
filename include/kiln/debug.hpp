// Printing and assertions that act when the program runs. Both do so though no result uses them, and never in a branch
// that is not taken. The text is a format as in `std::format`, with a `{}` for each value.
#pragma once

#include <string>

#include <kiln/code.hpp>

namespace kiln {
namespace detail {

/// A format, and the line on which it stands. No default argument could follow the values.
struct Text {
  template <std::convertible_to<std::string_view> Characters>
  Text(const Characters& given, Location at = here()) : characters(given), where(at) {}

  std::string_view characters;
  Location where;
};

}  // namespace detail

namespace debug {

/// The most lines that one call of a kernel prints, and the most elements that it shows of one array.
inline constexpr Index max_lines = ir::max_printed_lines;
inline constexpr Index max_elements = ir::max_printed_elements;

/// Writes a line to standard output. The values are elements or arrays.
template <detail::Liftable... Xs>
void print(detail::Text text, const Xs&... values) {
  static_assert((detail::SinglePort<detail::Lifted<Xs>> && ...),
                "kiln: print takes elements and arrays; give it each part of a tuple of arrays");
  trace::print_line(text.characters, {detail::erased(values, text.where)...}, text.where);
}

/// Throws an `EvaluationError` with the text unless `ok`, or each element of it, is true.
template <detail::Liftable Condition, detail::Liftable... Xs>
void require(const Condition& ok, detail::Text text, const Xs&... values) {
  detail::require_domain<detail::Domain::boolean, detail::LiftedElement<Condition>>();
  static_assert((Element<detail::Lifted<Xs>> && ...),
                "kiln: the message of require shows elements; index or fold the array, or show it with debug::print");
  trace::require(detail::erased(ok, text.where), text.characters, {detail::erased(values, text.where)...}, text.where);
}

}  // namespace debug
}  // namespace kiln
