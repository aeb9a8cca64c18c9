// Reads the operands of a `LibraryCall`.
#pragma once

#include <vector>

#include "staging/ir/program.hpp"

namespace kiln::ir {

struct LibraryPorts {
  std::vector<PortValues> arguments;
  std::vector<Values> result_extents;
};

inline LibraryPorts library_ports(const Node& call) {
  auto next = call.operands.begin();
  const auto take = [&](std::size_t count) {
    next += static_cast<std::ptrdiff_t>(count);
    return Values(next - static_cast<std::ptrdiff_t>(count), next);
  };
  LibraryPorts ports;
  const Signature& signature = call.as<LibraryCall>().signature;
  for (const Port& port : signature.parameters) ports.arguments.push_back({take(port.rank), take(port.fields.size())});
  for (const Port& port : signature.results) ports.result_extents.push_back(take(port.rank));
  return ports;
}

/// Throws `LibraryUnavailable`, for a library without a fallback.
[[noreturn]] void raise_unavailable(const Node& call, std::string_view reason);

}  // namespace kiln::ir
