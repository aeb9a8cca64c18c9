#include "staging/ir/site.hpp"

#include <fmt/args.h>
#include <fmt/core.h>

#include <kiln/error.hpp>

namespace kiln::ir {

void raise(const Site& site, std::span<const Index> details) {
  fmt::dynamic_format_arg_store<fmt::format_context> arguments;
  for (const Index detail : details) arguments.push_back(detail);
  const std::string message = fmt::format("{}:{}: {}", site.file, site.line, fmt::vformat(site.message, arguments));
  if (site.kind == Site::Kind::shape) throw ShapeError(message);
  throw EvaluationError(message);
}

}  // namespace kiln::ir
