// Splits the text of a CSV file into rows and cells, through libcsv.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/files.hpp"

namespace examples {

struct Row {
  std::vector<std::string> cells;  ///< Without their quotation marks and the spaces around them.
  unsigned line = 0;               ///< The line on which the row starts. A quoted cell may span several.
  bool is_closed = true;           ///< False if a quoted cell does not end as it should, which spoils what follows.
};

/// A place in the text, which must outlive it. A copy reads on from the same place.
class Rows {
 public:
  Rows(std::string_view text, char separator) : lines_(text), separator_(separator) {}

  /// The next row that has anything in it, or none at the end of the text.
  std::optional<Row> next();

  [[nodiscard]] char separator() const { return separator_; }

 private:
  Row read_row(std::string_view first_line);

  Lines lines_;
  char separator_;
};

}  // namespace examples
