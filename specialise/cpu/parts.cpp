#include "specialise/cpu/parts.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::cpu {
namespace {

constexpr std::string_view start_of_entry = "\nKILN_ENTRY void ";

/// Each compiler reads the preludes again, which takes about a third as long as compiling this many bytes of kernels.
constexpr std::size_t smallest_part = 3000;

/// Whether an entry has loops over elements. The others are compiled loops, and the scalar steps that those inline.
bool can_stand_alone(std::string_view entry) { return entry.find("KILN_INLINE") != std::string_view::npos; }

}  // namespace

std::vector<std::string> parts_of_module(std::string_view source, std::size_t most) {
  const std::size_t first = source.find(start_of_entry);
  const std::size_t end = source.rfind("\n}  // namespace kiln");
  std::vector<std::string_view> entries;
  std::string declarations;
  for (std::size_t at = first; at < end; at += entries.back().size()) {
    entries.push_back(source.substr(at, std::min(source.find(start_of_entry, at + 1), end) - at));
    declarations += fmt::format("{});", entries.back().substr(0, entries.back().find(')')));
  }
  if (entries.empty()) return {std::string(source)};

  std::vector<std::string> parts(std::clamp<std::size_t>((end - first) / smallest_part, 1, most));
  std::ranges::stable_sort(entries, std::greater{},
                           [](std::string_view entry) { return std::pair(!can_stand_alone(entry), entry.size()); });
  for (const std::string_view entry : entries)
    (can_stand_alone(entry) ? *std::ranges::min_element(parts, {}, &std::string::size) : parts.front()) += entry;
  std::erase(parts, "");
  if (parts.size() == 1) return {std::string(source)};
  for (std::string& part : parts)
    part = fmt::format("{}{}\n{}{}", source.substr(0, first), declarations, part, source.substr(end));
  return parts;
}

}  // namespace kiln::cpu
