// The places where a program can fail, and the errors that they become.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include <kiln/detail/vocabulary.hpp>

namespace kiln::ir {

/// The most values that a message can show: two shapes.
inline constexpr std::size_t max_details = std::size_t{2} * max_rank;

struct Site {
  enum class Kind : std::uint8_t {
    shape,  ///< A `ShapeError`. Always checked.
    fault,  ///< An `EvaluationError`. `Options::checks` can remove the check.
  };

  Kind kind = Kind::fault;
  std::string message;  ///< Has a `{}` for each detail, as in "index {} is out of range for extent {}".
  std::string file;
  std::uint32_t line = 0;

  bool operator==(const Site&) const = default;
};

/// Throws the site's error. Details beyond those that the message shows are ignored.
[[noreturn]] void raise(const Site& site, std::span<const Index> details);

}  // namespace kiln::ir
