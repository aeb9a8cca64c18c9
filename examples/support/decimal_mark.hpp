// Whether a table writes one and a half as 1.5 or as 1,5. The other of the two marks may then group thousands.
#pragma once

#include <stdexcept>
#include <string>

namespace examples {

enum class DecimalMark : char { unknown = '\0', point = '.', comma = ',' };

inline constexpr const char* decimal_mark_help = "The CSV file's decimal mark, where its numbers leave that in doubt";

/// The value of the option `--decimal`.
inline DecimalMark decimal_mark_named(const std::string& name) {
  if (name == "point") return DecimalMark::point;
  if (name == "comma") return DecimalMark::comma;
  throw std::runtime_error("--decimal must be point or comma, and not \"" + name + '"');
}

}  // namespace examples
