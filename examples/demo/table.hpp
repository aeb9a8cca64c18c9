// The demo's input and output.
#pragma once

#include <cstddef>
#include <filesystem>
#include <vector>

#include "support/decimal_mark.hpp"

namespace demo {

struct Table {
  std::vector<float> spot;
  std::vector<float> strike;
  std::vector<float> years;

  [[nodiscard]] std::size_t size() const { return spot.size(); }
};

struct Prices {
  explicit Prices(std::size_t rows) : calls(rows), puts(rows) {}

  std::vector<float> calls;
  std::vector<float> puts;
};

/// Reads the columns spot, strike and years, in any order and among any others. An error names the file and line.
Table read_table(const std::filesystem::path& file, examples::DecimalMark mark);

/// The same rows on every run.
Table make_up_table(std::size_t rows);

void write_prices(const std::filesystem::path& file, const Table& table, const Prices& prices);

}  // namespace demo
