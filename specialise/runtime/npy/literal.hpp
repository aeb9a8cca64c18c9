// The Python literals that a .npy file's header is made of. They are only parsed, never evaluated.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <kiln/detail/vocabulary.hpp>

namespace kiln::runtime::npy {

/// What is wrong with a file, as the rest of a sentence that starts with its name.
class BadFile : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

[[noreturn]] inline void damaged_header(std::string_view problem) {
  throw BadFile("has a damaged header: " + std::string(problem));
}

struct Literal {
  enum class Kind : std::uint8_t { string, number, boolean, tuple, list, dictionary };

  Kind kind = Kind::number;
  std::string text = {};            ///< Of a string. Its escapes stay as they were written.
  Index number = 0;                 ///< Never negative. Of a boolean, 0 or 1.
  std::vector<Literal> items = {};  ///< In a dictionary, keys and values take turns.
};

/// The one literal that `text` holds, between any spaces. Else a `BadFile`.
Literal parse_literal(std::string_view text);

/// As Python writes it, but cut short if it is long, and without control characters.
std::string shown(const Literal& literal);

}  // namespace kiln::runtime::npy
