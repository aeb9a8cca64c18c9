// The places where a program can fail or print, and the errors and lines that they become.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <kiln/detail/vocabulary.hpp>

namespace kiln::ir {

/// The most values that a message can show: two shapes.
inline constexpr std::size_t max_details = std::size_t{2} * max_rank;

/// The type of a value in a user's own text. Its details are the bits of an element's fields; or an array's extents,
/// and then the fields of its first `max_printed_elements`.
struct Shown {
  int rank = 0;
  std::vector<ScalarType> fields;

  bool operator==(const Shown&) const = default;
};

struct Site {
  enum class Kind : std::uint8_t {
    shape,      ///< A `ShapeError`. Always checked.
    fault,      ///< An `EvaluationError`. `Options::checks` can remove the check.
    assertion,  ///< The user's own text: a line to print, or an `EvaluationError` that is always checked.
  };

  Kind kind = Kind::fault;
  std::string message;  ///< Has a `{}` for each detail, as in "index {} is out of range for extent {}".
  std::string file;
  std::uint32_t line = 0;
  std::string remedy = {};        ///< Follows the message if a detail is 1, for shapes that would broadcast in NumPy.
  std::vector<Shown> shown = {};  ///< For an `assertion`, what each `{}` stands for.

  bool operator==(const Site&) const = default;
};

/// The message with its details. Those beyond what it shows are ignored.
std::string text_of(const Site& site, std::span<const Index> details);

/// Writes it to standard output, after `earlier` lines of the same call. At the limit it says so instead.
void print_line(const Site& site, std::span<const Index> details, Index earlier);

/// Throws the site's error.
[[noreturn]] void raise(const Site& site, std::span<const Index> details);

}  // namespace kiln::ir
