#include "table.hpp"

#include <fmt/os.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <limits>
#include <random>
#include <stdexcept>
#include <string_view>

// This header uses std::numeric_limits without including it, so it comes last.
#include <libfccp/csv.h>

namespace demo {
namespace {

/// Also folds case, so that a column may be headed "Spot".
struct Trim {
  static void trim(char*& begin, char*& end) {
    io::trim_chars<' ', '\t'>::trim(begin, end);
    std::transform(begin, end, begin, [](unsigned char c) { return std::tolower(c); });
  }
};

/// A spreadsheet saves an empty row as its commas.
struct EmptyRows {
  static bool is_comment(std::string_view line) { return line.find_first_not_of(", \t") == std::string_view::npos; }
};

using Reader = io::CSVReader<3, Trim, io::double_quote_escape<',', '"'>, io::throw_on_overflow, EmptyRows>;

void read_header(Reader& reader) {
  try {
    reader.read_header(io::ignore_extra_column, "spot", "strike", "years");
  } catch (const io::error::base& error) {
    throw std::runtime_error(
        fmt::format("{} The first line must name the columns spot, strike and years, separated by commas, in UTF-8.",
                    error.what()));
  }
}

// The reader's own conversion would take an empty cell for 0, and "1,250" for 1.25.
float positive_number(const Reader& reader, std::string_view column, std::string_view text) {
  float value = 0;
  const auto [end, error] = std::from_chars(text.begin() + (text.starts_with('+') ? 1 : 0), text.end(), value);
  if (error != std::errc() || end != text.end() || !std::isfinite(value) || value <= 0) {
    throw std::runtime_error(fmt::format(R"({}, line {}: {} is "{}", but must be a positive number such as 1250.5)",
                                         reader.get_truncated_file_name(), reader.get_file_line(), column, text));
  }
  return value;
}

}  // namespace

Table read_table(const std::filesystem::path& file) {
  Reader reader(file.string());
  read_header(reader);
  Table table;
  const char* spot = nullptr;
  const char* strike = nullptr;
  const char* years = nullptr;
  while (reader.read_row(spot, strike, years)) {
    table.spot.push_back(positive_number(reader, "spot", spot));
    table.strike.push_back(positive_number(reader, "strike", strike));
    table.years.push_back(positive_number(reader, "years", years));
  }
  if (table.size() == 0) throw std::runtime_error(fmt::format("{} has no rows below its header", file.string()));
  return table;
}

Table make_up_table(std::size_t rows) {
  std::mt19937 random(1);
  const auto column = [&](float low, float high) {
    std::vector<float> values(rows);
    std::ranges::generate(values, [&] { return std::uniform_real_distribution(low, high)(random); });
    return values;
  };
  return {column(50, 150), column(50, 150), column(0.25F, 5)};
}

void write_prices(const std::filesystem::path& file, const Table& table, const Prices& prices) {
  auto out = fmt::output_file(file.string());
  out.print("spot,strike,years,call,put\n");
  for (std::size_t i = 0; i < table.size(); ++i) {
    out.print("{},{},{},{},{}\n", table.spot[i], table.strike[i], table.years[i], prices.calls[i], prices.puts[i]);
  }
  out.close();
}

}  // namespace demo
