// Reads a table in three steps: it finds the header, collects the wanted cells, and turns them into numbers.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "support/files.hpp"
#include "support/formats.hpp"
#include "support/numbers.hpp"
#include "support/rows.hpp"

namespace examples {
namespace {

using Names = std::vector<std::string>;

/// The row that names the columns, and the rows below it.
struct Header {
  Row row;
  Rows body;
};

/// NumPy's `savetxt` writes "# " before the first name.
std::string_view plain_name(std::string_view cell) { return cell.starts_with("# ") ? cell.substr(2) : cell; }

std::vector<std::size_t> positions_of(std::string_view name, const Row& header) {
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  std::vector<std::size_t> positions;
  for (std::size_t k = 0; k < header.cells.size(); ++k) {
    if (std::ranges::equal(plain_name(header.cells[k]), plain_name(name), {}, lower, lower)) positions.push_back(k);
  }
  return positions;
}

std::ptrdiff_t count_named(const Names& wanted, const Row& row) {
  return std::ranges::count_if(wanted, [&](const std::string& name) { return !positions_of(name, row).empty(); });
}

bool is_number(const std::string& cell) {
  return to_number(cell, DecimalMark::point) || to_number(cell, DecimalMark::comma);
}

/// The first row that has the most of the wanted names, so that titles and comments above it are passed over. If any
/// names will do, it is the first of the fullest rows above the numbers.
std::optional<Header> header_among(Rows rows, const Names& wanted) {
  constexpr int most_titles = 100;
  const auto names_in = [&](const Row& row) {
    return wanted.empty() ? std::ssize(row.cells) - std::ranges::count(row.cells, "") : count_named(wanted, row);
  };
  std::optional<Header> best;
  for (int k = 0; k <= most_titles; ++k) {
    const std::optional<Row> row = rows.next();
    if (!row) break;
    // Excel's "sep=;" names the separator, and is no part of the table.
    if (k == 0 && row->is_closed && row->cells[0].starts_with("sep=")) continue;
    const bool ends_search = wanted.empty() && std::ranges::any_of(row->cells, is_number);
    if (!best || (!ends_search && names_in(*row) > names_in(best->row))) best = {*row, rows};
    if (ends_search) break;
  }
  return best;
}

/// Tries each separator. The right one finds the wanted names, and splits the header and the first row alike.
Header find_header(const std::string& path, std::string_view text, const Names& wanted, DecimalMark mark) {
  const auto merit = [&](Header header) {
    const std::size_t width = header.row.cells.size();
    const std::optional<Row> first = header.body.next();
    const bool splits_alike = width > 1 && first && first->cells.size() == width;
    // Names and numbers often hold commas, so those separate cells only if nothing else does. A single column has no
    // separator, and counts as separated by commas unless they are its decimal marks.
    const bool is_comma = header.body.separator() == ',';
    const bool is_preferred = is_comma == (width == 1 && mark != DecimalMark::comma);
    return std::tuple(count_named(wanted, header.row), splits_alike, width > 1, is_preferred);
  };
  std::optional<Header> best;
  for (const char separator : {'\t', ';', ','}) {
    const std::optional<Header> header = header_among(Rows(text, separator), wanted);
    if (header && (!best || merit(*header) > merit(*best))) best = header;
  }
  if (!best) fail("{} is empty", path);
  return *best;
}

void require_closed(const std::string& path, const Row& row) {
  if (row.is_closed) return;
  fail("{}, line {}: a quotation mark that opens a cell is not closed at the cell's end", path, row.line);
}

/// The names of all columns that have one. Numbers are not names, since they suggest that the header is missing.
Names all_names(const std::string& path, const Row& header) {
  // pandas numbers the columns of a plain array from 0, after an index column that has no name.
  Names numbered = {""};
  while (numbered.size() < header.cells.size()) numbered.push_back(std::to_string(numbered.size() - 1));
  Names names;
  for (const std::string& cell : header.cells) {
    if (is_number(cell) && header.cells != numbered) {
      fail(
          "{}, line {}: \"{}\" is not a name. Add a first line that names the columns, or, if this is that line, "
          "choose among them with --columns",
          path, header.line, cell);
    }
    if (!cell.empty()) names.emplace_back(plain_name(cell));
  }
  return names;
}

std::size_t column_of(const std::string& path, const Row& header, const std::string& name) {
  const std::vector<std::size_t> positions = positions_of(name, header);
  if (positions.empty()) {
    fail(
        "{}, line {}: there is no column \"{}\" among \"{:.200}\". A line must name the columns, with commas, "
        "semicolons or tabs between them, in UTF-8",
        path, header.line, name, fmt::to_string(fmt::join(header.cells, "\", \"")));
  }
  if (positions.size() > 1) {
    fail("{}, line {}: {} columns have the name \"{}\"", path, header.line, positions.size(), name);
  }
  return positions[0];
}

/// The text of the table's cells, one row after another. This also notes the rows' lines in the table.
std::vector<std::string> collect_cells(const std::string& path, Header header, Table& table) {
  std::vector<std::size_t> positions;
  for (const std::string& name : table.columns) positions.push_back(column_of(path, header.row, name));
  std::vector<std::string> cells;
  while (const std::optional<Row> row = header.body.next()) {
    require_closed(path, *row);
    if (row->cells.size() != header.row.cells.size()) {
      fail("{}, line {}: the row has {} cells, but line {}, which must name the columns, has {}", path, row->line,
           row->cells.size(), header.row.line, header.row.cells.size());
    }
    for (const std::size_t position : positions) cells.push_back(row->cells[position]);
    table.lines.push_back(row->line);
  }
  if (cells.empty()) fail("{} has no rows below the names of its columns", path);
  return cells;
}

/// The decimal mark of the first cell that shows one. Where commas separate the cells, any point is a decimal point.
DecimalMark find_mark(const std::vector<std::string>& cells, char separator) {
  for (const std::string& cell : cells) {
    if (const DecimalMark shown = mark_shown_by(cell); shown != DecimalMark::unknown) return shown;
  }
  const auto has_point = [](const std::string& cell) { return cell.find('.') != std::string::npos; };
  return separator == ',' && std::ranges::any_of(cells, has_point) ? DecimalMark::point : DecimalMark::unknown;
}

std::vector<double> to_numbers(const std::string& path, const Table& table, const std::vector<std::string>& cells,
                               DecimalMark mark) {
  std::vector<double> numbers;
  for (const std::string& cell : cells) {
    const auto place = [&, k = numbers.size(), width = table.columns.size()] {
      return fmt::format(R"({}, line {}: the column "{}" has "{}")", path, table.lines[k / width],
                         table.columns[k % width], cell);
    };
    const bool has_commas = mark == DecimalMark::comma;
    const auto number = to_number(cell, has_commas ? DecimalMark::comma : DecimalMark::point);
    if (!number && mark_shown_by(cell) != DecimalMark::unknown) {
      fail("{}, but the file's decimal mark is the {}", place(), has_commas ? "comma" : "point");
    }
    if (!number) fail("{}, but must hold numbers such as {}", place(), has_commas ? "1250,5" : "1250.5");
    if (mark == DecimalMark::unknown && number != to_number(cell, DecimalMark::comma)) {
      fail("{}, which is ambiguous: give --decimal point if it means {}, or --decimal comma if it means {}", place(),
           *number, *to_number(cell, DecimalMark::comma));
    }
    numbers.push_back(*number);
  }
  return numbers;
}

std::string quoted(std::string_view name) {
  if (name.find_first_of(",\"\n") == std::string_view::npos) return std::string(name);
  std::string text = "\"";
  for (const char c : name) text.append(c == '"' ? 2 : 1, c);
  return text + '"';
}

}  // namespace

Table read_csv(const std::string& path, const std::vector<std::string>& columns, DecimalMark mark) {
  const std::string text = read_text(path);
  const Header header = find_header(path, text, columns, mark);
  require_closed(path, header.row);
  Table table = {.columns = columns.empty() ? all_names(path, header.row) : columns, .cells = {}, .lines = {}};
  const std::vector<std::string> cells = collect_cells(path, header, table);
  if (mark == DecimalMark::unknown) mark = find_mark(cells, header.body.separator());
  table.cells = kiln::Matrix<double>({table.lines.size(), table.columns.size()}, to_numbers(path, table, cells, mark));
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
