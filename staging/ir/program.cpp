#include "staging/ir/program.hpp"

#include <fmt/format.h>

#include <kiln/error.hpp>

namespace kiln::ir {

void raise_if_certain(const Graph& graph, Value check) {
  if (!graph[check].is<Check>() || graph.known(as_check(graph[check]).condition) != 0) return;
  Site site = as_check(graph[check]).site;
  std::vector<Index> numbers;
  for (const Value detail : as_check(graph[check]).details) {
    const auto known = graph.known(detail);
    numbers.push_back(known.value_or(0));
    const std::size_t place = site.message.find("{}");
    if (place != std::string::npos) site.message.replace(place, 2, known ? std::to_string(*known) : "?");
  }
  raise(site, numbers);
}

void raise_unavailable(const Node& call, std::string_view reason) {
  throw LibraryUnavailable(fmt::format("{}:{}: the library \"{}\" has no fallback, and cannot be used: {}",
                                       call.location.file, call.location.line, call.as<LibraryCall>().library.name,
                                       reason));
}

}  // namespace kiln::ir
