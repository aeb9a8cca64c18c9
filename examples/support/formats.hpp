// The files that the examples read and write: pictures, sparse matrices and tables.
// A file that cannot be used is a `std::runtime_error` that gives its name and the cause.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <kiln/array.hpp>

#include "support/decimal_mark.hpp"

namespace examples {

using Grey = std::uint8_t;
using Rgb = std::array<std::uint8_t, 3>;

/// The brightness of a PNG or JPEG, as it looks upright and on white.
kiln::Matrix<Grey> read_image(const std::string& path);
void write_png(const std::string& path, const kiln::Matrix<Grey>& image);
void write_png(const std::string& path, const kiln::Matrix<Rgb>& image);

/// The entries of a square matrix that are not zero, column by column. Both halves of a symmetric one are there.
struct SparseMatrix {
  std::vector<int> lengths;  ///< For each column, the count of its entries.
  std::vector<int> rows;     ///< For each entry.
  std::vector<double> values;
  bool is_symmetric = false;
  bool is_pattern = false;  ///< The file has no values, and all here are 1.
};

/// Reads a Matrix Market file in the coordinate format.
SparseMatrix read_matrix_market(const std::string& path);

struct Table {
  std::vector<std::string> columns;
  kiln::Matrix<double> cells;
  std::vector<unsigned> lines;  ///< Where each row is in the file.
};

/// The named columns of a CSV file, in that order, or all if none are named. A row of the file has the names, in any
/// case. A file whose numbers leave the decimal mark in doubt, as "1.250" alone does, is refused unless `mark` tells
/// it.
Table read_csv(const std::string& path, const std::vector<std::string>& columns = {},
               DecimalMark mark = DecimalMark::unknown);

/// `cells` holds one row after another. An empty path is the standard output.
void write_csv(const std::string& path, const std::vector<std::string>& columns, std::span<const double> cells);

}  // namespace examples
