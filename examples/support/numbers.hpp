// Numbers as spreadsheets write them. "1.250" is one and a quarter in London, but 1250 in Berlin.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "support/decimal_mark.hpp"
#include "support/files.hpp"

namespace examples {

/// Whether the part before the decimal mark is like "-12,345,678": one to three digits, and then groups of three.
inline bool has_groups_of_three(std::string_view whole, char group_mark) {
  if (whole.starts_with('-') || whole.starts_with('+')) whole.remove_prefix(1);
  if (whole.size() % 4 == 0 || whole.starts_with('0')) return false;
  for (std::size_t k = 0; k < whole.size(); ++k) {
    const bool is_digit = whole[k] >= '0' && whole[k] <= '9';
    if ((whole.size() - k) % 4 == 0 ? whole[k] != group_mark : !is_digit) return false;
  }
  return true;
}

/// The number that a text stands for where `mark` is the decimal mark, if any.
inline std::optional<double> to_number(std::string text, DecimalMark mark) {
  const char decimal_mark = static_cast<char>(mark);
  const char group_mark = mark == DecimalMark::point ? ',' : '.';
  if (const std::size_t last_group = text.rfind(group_mark); last_group != std::string::npos) {
    const std::string_view whole = std::string_view(text).substr(0, text.find(decimal_mark));
    if (last_group > whole.size() || !has_groups_of_three(whole, group_mark)) return std::nullopt;
    std::erase(text, group_mark);
  }
  std::ranges::replace(text, decimal_mark, '.');
  return to_number(text);
}

/// The decimal mark that a text proves by being a number with that mark alone, as "0.5" and "1.250,75" do.
inline DecimalMark mark_shown_by(const std::string& text) {
  const bool fits_point = to_number(text, DecimalMark::point).has_value();
  if (fits_point == to_number(text, DecimalMark::comma).has_value()) return DecimalMark::unknown;
  return fits_point ? DecimalMark::point : DecimalMark::comma;
}

}  // namespace examples
