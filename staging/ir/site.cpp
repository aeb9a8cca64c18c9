#include "staging/ir/site.hpp"

#include <fmt/args.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iostream>
#include <utility>

#include <kiln/error.hpp>

#include "staging/ir/operations.hpp"

namespace kiln::ir {
namespace {

using Details = std::span<const Index>;

Details take_first(Details& details, std::size_t count) {
  return std::exchange(details, details.subspan(count)).first(count);
}

/// A scalar, or a compound as its scalars in parentheses.
std::string element_text(const Shown& shown, Details fields) {
  std::vector<std::string> parts;
  for (const ScalarType type : shown.fields) {
    const auto bits = static_cast<Bits>(take_first(fields, 1).front());
    parts.push_back(to_text(type, bits));
  }
  return parts.size() == 1 ? parts.front() : fmt::format("({})", fmt::join(parts, ", "));
}

/// Nested brackets, with dots where the elements that are at hand run out.
std::string array_text(const Shown& shown, Details extents, Details& elements) {
  if (extents.empty()) return element_text(shown, take_first(elements, shown.fields.size()));
  std::vector<std::string> parts;
  for (Index i = 0; i < extents.front(); ++i) {
    if (elements.empty() || i == max_printed_elements) {
      parts.emplace_back("...");
      break;
    }
    parts.push_back(array_text(shown, extents.subspan(1), elements));
  }
  return fmt::format("[{}]", fmt::join(parts, ", "));
}

}  // namespace

std::string text_of(const Site& site, Details details) {
  fmt::dynamic_format_arg_store<fmt::format_context> arguments;
  for (const Shown& shown : site.shown) {
    const Details extents = take_first(details, shown.rank);
    Details elements = take_first(details, shown.fields.size() * (shown.rank == 0 ? 1 : max_printed_elements));
    if (shown.rank == 0 && shown.fields.size() == 1) {
      with_type(shown.fields[0],
                [&]<class T>(T) { arguments.push_back(computable(from_bits<T>(static_cast<Bits>(elements[0])))); });
    } else {
      arguments.push_back(array_text(shown, extents, elements));
    }
  }
  for (const Index detail : site.kind == Site::Kind::assertion ? Details{} : details) arguments.push_back(detail);
  const bool has_remedy = !site.remedy.empty() && std::ranges::count(details, 1) > 0;
  return fmt::vformat(site.message, arguments) + (has_remedy ? "; " + site.remedy : "");
}

void raise(const Site& site, Details details) {
  const std::string message = fmt::format("{}:{}: {}", site.file, site.line, text_of(site, details));
  if (site.kind == Site::Kind::shape) throw ShapeError(message);
  throw EvaluationError(message);
}

void print_line(const Site& site, Details details, Index earlier) {
  std::string line = earlier < max_printed_lines
                         ? text_of(site, details)
                         : fmt::format("(a call prints at most {} lines; the rest are left out)", max_printed_lines);
  std::cout << line.append("\n") << std::flush;
}

}  // namespace kiln::ir
