#include <cholmod.h>

#include <algorithm>
#include <fstream>

#include "support/files.hpp"
#include "support/formats.hpp"

namespace examples {
namespace {

std::vector<std::string_view> words_of(std::string_view line) {
  constexpr std::string_view blanks = " \t\r";
  std::vector<std::string_view> words;
  for (std::size_t start = 0; (start = line.find_first_not_of(blanks, start)) != std::string_view::npos;) {
    start += words.emplace_back(line.substr(start, line.find_first_of(blanks, start) - start)).size();
  }
  return words;
}

/// What the banner declares.
struct Kind {
  bool is_pattern;
  bool is_mirrored;
};

Kind read_banner(const std::string& path, std::istream& in) {
  std::string line;
  std::getline(in, line);
  const bool is_banner = line.starts_with("%%MatrixMarket");
  std::ranges::transform(line, line.begin(), [](unsigned char c) { return std::tolower(c); });
  const auto words = words_of(line);
  if (!is_banner || words.size() < 5 || words[2] != "coordinate") {
    fail("{} must start with a line such as \"%%MatrixMarket matrix coordinate real general\", in plain ASCII", path);
  }
  if (words[3] == "complex") fail("{} is complex, and only real, integer and pattern matrices will do", path);
  return {.is_pattern = words[3] == "pattern", .is_mirrored = words[4] != "general"};
}

/// The numbers on the lines below the banner, one line at a time.
class Lines {
 public:
  Lines(const std::string& path, std::istream& in) : path_(path), in_(in) {}

  /// Empty at the end of the file. `form` is as "row column value".
  std::vector<double> next(std::string_view form) {
    std::vector<double> numbers;
    while (numbers.empty() && std::getline(in_, line_)) {
      ++number_;
      if (line_.starts_with('%')) continue;
      for (const std::string_view word : words_of(line_)) {
        const auto value = to_number(word);
        require(value.has_value(), "must hold plain numbers such as -1.5e3");
        numbers.push_back(*value);
      }
    }
    if (!numbers.empty() && std::ssize(numbers) != std::ranges::count(form, ' ') + 1) {
      require(false, fmt::format("must be \"{}\"", form));
    }
    return numbers;
  }

  void require(bool holds, std::string_view complaint) const {
    if (!holds) fail("{}, line {}: \"{}\" {}", path_, number_, line_.substr(0, line_.find('\r')), complaint);
  }

 private:
  const std::string& path_;
  std::istream& in_;
  std::string line_;
  long number_ = 1;
};

/// CHOLMOD names no line, and silently takes a number's first digits, drops surplus entries, shifts all indices if one
/// is 0, and adds up the two triangles of a symmetric file. So the file is held to the format first.
Kind check_format(const std::string& path) {
  std::ifstream in(path);
  const Kind kind = read_banner(path, in);
  Lines lines(path, in);
  const auto sizes = lines.next("rows columns entries");
  if (sizes.empty()) fail("{} ends before the line with its sizes", path);
  const auto is_index = [](double x, double most) { return x >= 1 && x <= most && x == std::floor(x); };
  lines.require(sizes[0] == sizes[1] && is_index(sizes[0], 1e9), "must give a square matrix of 1 to 10^9 rows");

  long count = 0;
  bool above = false;
  bool below = false;
  const std::string_view form = kind.is_pattern ? "row column" : "row column value";
  for (std::vector<double> entry; !(entry = lines.next(form)).empty(); ++count) {
    lines.require(is_index(entry[0], sizes[0]) && is_index(entry[1], sizes[1]),
                  "lies outside the matrix, whose rows and columns count from 1");
    above = above || entry[0] < entry[1];
    below = below || entry[0] > entry[1];
    lines.require(!(kind.is_mirrored && above && below), "is in the other triangle; a symmetric file lists only one");
  }
  if (count != sizes[2]) fail("{} announces {} entries, but has {}", path, sizes[2], count);
  return kind;
}

/// CHOLMOD's workspace, and the matrices that it has made.
struct Cholmod {
  Cholmod() {
    cholmod_start(&common);
    common.print = 0;
  }
  Cholmod(const Cholmod&) = delete;
  Cholmod& operator=(const Cholmod&) = delete;
  ~Cholmod() {
    cholmod_free_sparse(&stored, &common);
    cholmod_free_sparse(&whole, &common);
    cholmod_free_sparse(&transposed, &common);
    cholmod_finish(&common);
  }

  cholmod_common common = {};
  cholmod_sparse* stored = nullptr;
  cholmod_sparse* whole = nullptr;
  cholmod_sparse* transposed = nullptr;
};

SparseMatrix columns_of(const cholmod_sparse& matrix, bool is_pattern) {
  const auto* starts = static_cast<const int*>(matrix.p);
  const auto* rows = static_cast<const int*>(matrix.i);
  const auto* values = static_cast<const double*>(matrix.x);
  SparseMatrix result = {.lengths = std::vector<int>(matrix.ncol), .rows = {}, .values = {}, .is_pattern = is_pattern};
  for (std::size_t column = 0; column < matrix.ncol; ++column) {
    for (int k = starts[column]; k < starts[column + 1]; ++k) {
      // CHOLMOD makes up the values of a pattern.
      if (!is_pattern && values[k] == 0) continue;
      ++result.lengths[column];
      result.rows.push_back(rows[k]);
      result.values.push_back(is_pattern ? 1 : values[k]);
    }
  }
  return result;
}

}  // namespace

SparseMatrix read_matrix_market(const std::string& path) {
  const File file = open_file(path, "r");
  const Kind kind = check_format(path);
  Cholmod c;
  c.stored = cholmod_read_sparse(file.get(), &c.common);
  // It has kept one triangle of a symmetric matrix.
  if (c.stored != nullptr) c.whole = cholmod_copy(c.stored, /*stype=*/0, /*mode=*/1, &c.common);
  if (c.whole != nullptr && cholmod_sort(c.whole, &c.common)) c.transposed = cholmod_transpose(c.whole, 1, &c.common);
  if (c.transposed == nullptr) {
    fail("CHOLMOD cannot read {}: {}", path,
         c.common.status == CHOLMOD_INVALID ? "its banner is unknown, or a line has over 1024 characters"
                                            : "it is too large");
  }
  SparseMatrix matrix = columns_of(*c.whole, kind.is_pattern);
  const SparseMatrix mirrored = columns_of(*c.transposed, kind.is_pattern);
  matrix.is_symmetric =
      matrix.lengths == mirrored.lengths && matrix.rows == mirrored.rows && matrix.values == mirrored.values;
  return matrix;
}

}  // namespace examples
