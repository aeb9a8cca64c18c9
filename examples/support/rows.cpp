#include "support/rows.hpp"

#include <csv.h>

#include <algorithm>

namespace examples {
namespace {

/// libcsv's parser, which is given lines until it has seen a whole row.
class RowParser {
 public:
  explicit RowParser(char separator) {
    csv_init(&parser_, CSV_REPALL_NL);
    csv_set_delim(&parser_, separator);
  }
  RowParser(const RowParser&) = delete;
  RowParser& operator=(const RowParser&) = delete;
  ~RowParser() { csv_free(&parser_); }

  /// False if the line breaks the rules of quoting.
  bool add_line(std::string_view line) {
    const bool is_valid = parse(line) && parse("\n");
    // A stray quotation mark, as in `5" disk`, is ordinary text on a row's first line. Further lines belong to a quoted
    // cell, and are held strictly to the rules. Otherwise one forgotten mark could swallow whole rows unnoticed.
    csv_set_opts(&parser_, CSV_REPALL_NL | CSV_STRICT);
    return is_valid;
  }

  [[nodiscard]] bool is_complete() const { return is_complete_; }
  std::vector<std::string> take_cells() { return std::move(cells_); }

 private:
  bool parse(std::string_view text) {
    const auto end_cell = [](void* bytes, std::size_t size, void* self) {
      std::string_view cell(static_cast<const char*>(bytes), size);
      cell.remove_prefix(std::min(cell.find_first_not_of(" \t"), cell.size()));
      static_cast<RowParser*>(self)->cells_.emplace_back(cell.substr(0, cell.find_last_not_of(" \t") + 1));
    };
    const auto end_row = [](int /*ending*/, void* self) { static_cast<RowParser*>(self)->is_complete_ = true; };
    return csv_parse(&parser_, text.data(), text.size(), end_cell, end_row, this) == text.size();
  }

  csv_parser parser_ = {};
  std::vector<std::string> cells_;
  bool is_complete_ = false;
};

}  // namespace

Row Rows::read_row(std::string_view first_line) {
  const unsigned start = lines_.number();
  RowParser parser(separator_);
  std::optional<std::string_view> line = first_line;
  while (line && parser.add_line(*line) && !parser.is_complete()) line = lines_.next();
  return {.cells = parser.take_cells(), .line = start, .is_closed = parser.is_complete()};
}

std::optional<Row> Rows::next() {
  while (const auto line = lines_.next()) {
    Row row = read_row(*line);
    if (!row.is_closed || !std::ranges::all_of(row.cells, &std::string::empty)) return row;
  }
  return std::nullopt;
}

}  // namespace examples
