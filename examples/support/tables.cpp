#include <algorithm>
#include <limits>

#include "support/files.hpp"
#include "support/formats.hpp"

// This header uses std::numeric_limits without including it, so it comes last.
#include <libfccp/csv.h>

namespace examples {
namespace {

using Cells = std::vector<std::string_view>;

/// `io::CSVReader` fixes its columns while it compiles, so this puts the same parts together for any number.
class Rows {
 public:
  explicit Rows(const std::string& path) : path_(path), reader_(path) {}

  /// The cells of the next row that has anything in it, until the next call. None at the end of the file.
  Cells next() {
    while (char* const text = reader_.next_line()) {
      if (std::strchr(text, '\r') != nullptr) fail("{}: its lines end in CR alone; save it with LF or CRLF", path_);
      try {
        if (separator_ == '\0') separator_ = separator_of(text);
        Cells cells = separator_ == ';' ? split<';'>(text) : separator_ == '\t' ? split<'\t'>(text) : split<','>(text);
        if (!std::ranges::all_of(cells, &std::string_view::empty)) return cells;
      } catch (const io::error::escaped_string_not_closed&) {
        fail("{}: a quotation mark is not closed on its line", place());
      }
    }
    return {};
  }

  [[nodiscard]] unsigned line() const { return reader_.get_file_line(); }
  [[nodiscard]] std::string place() const { return fmt::format("{}, line {}", path_, line()); }

 private:
  /// None for an empty line. Spreadsheets write semicolons where the comma is the decimal mark.
  static char separator_of(std::string_view header) {
    if (header.find_first_not_of(' ') == std::string_view::npos) return '\0';
    const auto count = [&](char c) { return std::ranges::count(header, c); };
    return std::ranges::max({',', ';', '\t'}, {}, count);
  }

  template <char Separator>
  static Cells split(char* text) {
    using Quoting = io::double_quote_escape<Separator, '"'>;
    Cells cells;
    for (bool more = true; more;) {
      char* begin = text;
      char* end = text + (Quoting::find_next_column_end(text) - text);
      more = *end != '\0';
      text = end + 1;
      io::trim_chars<' ', '\t'>::trim(begin, end);
      Quoting::unescape(begin, end);
      io::trim_chars<' ', '\t'>::trim(begin, end);
      cells.emplace_back(begin, end);
    }
    return cells;
  }

  const std::string& path_;
  io::LineReader reader_;
  char separator_ = '\0';
};

bool same_name(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

/// Where each of the wanted columns is in the header. If none is wanted yet, all that have a name become so.
std::vector<std::size_t> find_columns(const Rows& rows, const Cells& header, std::vector<std::string>& wanted) {
  constexpr std::string_view advice = "The first line must name the columns, with no title above it, in UTF-8";
  if (wanted.empty()) {
    for (const std::string_view name : header) {
      if (to_number(name)) {
        fail("{}: \"{}\" is not a name. {}", rows.place(), name, advice);
      }
      if (!name.empty()) wanted.emplace_back(name);
    }
  }
  std::vector<std::size_t> positions;
  for (const std::string& name : wanted) {
    const auto is_it = [&](std::string_view cell) { return same_name(cell, name); };
    const auto count = std::ranges::count_if(header, is_it);
    if (count == 0) fail("{}: there is no column \"{}\". {}", rows.place(), name, advice);
    if (count > 1) fail("{}: {} columns have the name \"{}\"", rows.place(), count, name);
    positions.push_back(std::ranges::find_if(header, is_it) - header.begin());
  }
  return positions;
}

std::string quoted(std::string_view name) {
  if (name.find_first_of(",\"") == std::string_view::npos) return std::string(name);
  std::string text = "\"";
  for (const char c : name) text.append(c == '"' ? 2 : 1, c);
  return text + '"';
}

}  // namespace

Table read_csv(const std::string& path, const std::vector<std::string>& columns) {
  Rows rows(path);
  Table table = {.columns = columns, .cells = {}, .lines = {}};
  const Cells header = rows.next();
  if (header.empty()) fail("{} is empty", path);
  const std::vector<std::size_t> positions = find_columns(rows, header, table.columns);

  std::vector<double> numbers;
  for (Cells row; !(row = rows.next()).empty(); table.lines.push_back(rows.line())) {
    if (row.size() != header.size()) {
      fail("{}: the row has {} cells, but the first line names {}", rows.place(), row.size(), header.size());
    }
    for (std::size_t k = 0; k < positions.size(); ++k) {
      const std::string_view cell = row[positions[k]];
      const auto number = to_number(cell);
      if (!number) {
        fail(R"({}: the column "{}" has "{}", but must hold numbers such as 1250.5)", rows.place(), table.columns[k],
             cell);
      }
      numbers.push_back(*number);
    }
  }
  if (numbers.empty()) fail("{} has no rows below its first line", path);
  table.cells = kiln::Matrix<double>({table.lines.size(), positions.size()}, numbers);
  return table;
}

void write_csv(const std::string& path, const std::vector<std::string>& columns, std::span<const double> cells) {
  const auto after = [&](std::size_t position) { return (position + 1) % columns.size() == 0 ? '\n' : ','; };
  const auto write = [&](std::FILE* file) {
    for (std::size_t k = 0; k < columns.size(); ++k) fmt::print(file, "{}{}", quoted(columns[k]), after(k));
    for (std::size_t k = 0; k < cells.size(); ++k) fmt::print(file, "{}{}", cells[k], after(k));
  };
  if (path.empty()) {
    write(stdout);
  } else {
    write_file(path, write);
  }
}

}  // namespace examples
