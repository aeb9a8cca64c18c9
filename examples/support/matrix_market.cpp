// A Matrix Market file in the coordinate format has a banner, a line with the sizes, and a line for each entry:
//
//   %%MatrixMarket matrix coordinate real symmetric
//   % Comments start with a percent sign.
//   2 2 2
//   1 1 4.0
//   2 1 -1.5
//
// Rows and columns count from 1. A pattern has no values, and a symmetric file lists only one of its two triangles.
#include <algorithm>
#include <cctype>
#include <utility>

#include "support/files.hpp"
#include "support/formats.hpp"

namespace examples {
namespace {

std::vector<std::string_view> words_of(std::string_view line) {
  constexpr std::string_view blanks = " \t";
  std::vector<std::string_view> words;
  for (std::size_t start = 0; (start = line.find_first_not_of(blanks, start)) != std::string_view::npos;) {
    start += words.emplace_back(line.substr(start, line.find_first_of(blanks, start) - start)).size();
  }
  return words;
}

/// What the banner declares.
struct Kind {
  bool is_pattern = false;
  int mirror = 0;  ///< The factor from an entry to its mirror image across the diagonal, or 0 if it has none.
};

Kind read_banner(const std::string& path, Lines& lines) {
  std::optional<std::string_view> first = lines.next();
  while (first && words_of(*first).empty()) first = lines.next();
  if (!first) fail("{} is empty", path);
  std::string line(*first);
  std::ranges::transform(line, line.begin(), [](unsigned char c) { return std::tolower(c); });
  const auto words = words_of(line);
  if (words.size() < 5 || words[0] != "%%matrixmarket" || words[1] != "matrix") {
    fail("{} must start with a line such as \"%%MatrixMarket matrix coordinate real general\"", path);
  }
  const auto require = [&](std::string_view word, std::initializer_list<std::string_view> known, const char* list) {
    if (std::ranges::count(known, word) == 0) fail("{} is {}, and only {} matrices will do", path, word, list);
  };
  require(words[2], {"coordinate"}, "coordinate (sparse)");
  require(words[3], {"real", "double", "integer", "unsigned-integer", "pattern"}, "real, integer and pattern");
  require(words[4], {"general", "symmetric", "hermitian", "skew-symmetric"}, "general, symmetric and skew-symmetric");
  const int mirror = words[4] == "general" ? 0 : words[4] == "skew-symmetric" ? -1 : 1;
  return {.is_pattern = words[3] == "pattern", .mirror = mirror};
}

/// The numbers on the lines below the banner, one line at a time.
class NumberLines {
 public:
  NumberLines(const std::string& path, Lines lines) : path_(path), lines_(lines) {}

  /// Empty at the end of the file. `form` names the numbers that the line must have, as "row column value".
  std::vector<double> next(std::string_view form) {
    while (const auto line = lines_.next()) {
      line_ = *line;
      std::vector<double> numbers;
      for (const std::string_view word : words_of(line_.substr(0, line_.find('%')))) {
        const auto value = to_number(word);
        require(value.has_value(), "must hold plain numbers such as -1.5e3");
        numbers.push_back(*value);
      }
      if (numbers.empty()) continue;
      if (std::ssize(numbers) != std::ranges::count(form, ' ') + 1) require(false, fmt::format("must be \"{}\"", form));
      return numbers;
    }
    return {};
  }

  void require(bool holds, std::string_view complaint) const {
    if (!holds) fail("{}, line {}: \"{:.100}\" {}", path_, lines_.number(), line_, complaint);
  }

 private:
  const std::string& path_;
  Lines lines_;
  std::string_view line_;
};

/// Its row and column count from 0.
struct Entry {
  int row;
  int column;
  double value;

  [[nodiscard]] std::pair<int, int> place() const { return {column, row}; }
  bool operator==(const Entry&) const = default;
};

bool is_whole(double x, double least, double most) { return x >= least && x <= most && x == std::floor(x); }

/// The entries in the file's order, each followed by its mirror image if it has one.
std::vector<Entry> read_entries(const std::string& path, NumberLines& lines, Kind kind, int size, long announced) {
  const std::string_view form = kind.is_pattern ? "row column" : "row column value";
  std::vector<Entry> entries;
  long count = 0;
  bool above = false;
  bool below = false;
  for (std::vector<double> numbers; !(numbers = lines.next(form)).empty(); ++count) {
    lines.require(is_whole(numbers[0], 1, size) && is_whole(numbers[1], 1, size),
                  "lies outside the matrix, whose rows and columns count from 1");
    const int row = static_cast<int>(numbers[0]) - 1;
    const int column = static_cast<int>(numbers[1]) - 1;
    const double value = kind.is_pattern ? 1 : numbers[2];
    entries.push_back({row, column, value});
    lines.require(kind.mirror >= 0 || row != column || value == 0,
                  "is on the diagonal, which is 0 in a skew-symmetric matrix");
    if (kind.mirror == 0 || row == column) continue;
    (row < column ? above : below) = true;
    lines.require(!(above && below), "is in the other triangle; a symmetric file lists only one");
    entries.push_back({column, row, kind.mirror * value});
  }
  if (count != announced) fail("{} announces {} entries, but has {}", path, announced, count);
  return entries;
}

/// The entries column by column, with those at the same place added up, and without zeros.
std::vector<Entry> merged(std::vector<Entry> entries, bool is_pattern) {
  std::ranges::stable_sort(entries, {}, &Entry::place);
  std::vector<Entry> sums;
  for (const Entry& entry : entries) {
    if (sums.empty() || sums.back().place() != entry.place()) sums.push_back({entry.row, entry.column, 0});
    sums.back().value = is_pattern ? 1 : sums.back().value + entry.value;
  }
  std::erase_if(sums, [](const Entry& entry) { return entry.value == 0; });
  return sums;
}

bool is_symmetric(const std::vector<Entry>& sorted) {
  return std::ranges::all_of(sorted, [&](const Entry& entry) {
    const Entry image = {entry.column, entry.row, entry.value};
    const auto found = std::ranges::lower_bound(sorted, image.place(), {}, &Entry::place);
    return found != sorted.end() && *found == image;
  });
}

}  // namespace

SparseMatrix read_matrix_market(const std::string& path) {
  const std::string text = read_text(path);
  Lines all_lines(text);
  const Kind kind = read_banner(path, all_lines);
  NumberLines lines(path, all_lines);
  const auto sizes = lines.next("rows columns entries");
  if (sizes.empty()) fail("{} ends before the line with its sizes", path);
  lines.require(sizes[0] == sizes[1] && is_whole(sizes[0], 1, 1e9), "must give a square matrix of 1 to 10^9 rows");
  lines.require(is_whole(sizes[2], 0, 1e9), "must give 0 to 10^9 entries");
  const int size = static_cast<int>(sizes[0]);
  const auto entries = merged(read_entries(path, lines, kind, size, static_cast<long>(sizes[2])), kind.is_pattern);

  SparseMatrix matrix = {.lengths = std::vector<int>(size),
                         .rows = {},
                         .values = {},
                         .is_symmetric = is_symmetric(entries),
                         .is_pattern = kind.is_pattern};
  for (const Entry& entry : entries) {
    ++matrix.lengths[entry.column];
    matrix.rows.push_back(entry.row);
    matrix.values.push_back(entry.value);
  }
  return matrix;
}

}  // namespace examples
