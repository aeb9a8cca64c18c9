#include "table.hpp"

#include <fmt/os.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "support/files.hpp"
#include "support/formats.hpp"

namespace demo {

Table read_table(const std::filesystem::path& file, examples::DecimalMark mark) {
  const examples::Table read = examples::read_csv(file.string(), {"spot", "strike", "years"}, mark);
  const auto column = [&](int k) {
    std::vector<float> values;
    for (std::size_t i = 0; i < read.lines.size(); ++i) {
      const float value = values.emplace_back(static_cast<float>(read.cells(i, k)));
      if (value > 0 && std::isfinite(value)) continue;
      examples::fail("{}, line {}: {} is {}, but must be positive and fit in a float", file.string(), read.lines[i],
                     read.columns[k], read.cells(i, k));
    }
    return values;
  };
  return {column(0), column(1), column(2)};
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
