#include "staging/ir/library.hpp"

#include <fmt/core.h>

#include <kiln/error.hpp>

namespace kiln::ir {

void raise_unavailable(const Node& call, std::string_view reason) {
  throw LibraryUnavailable(fmt::format("{}:{}: the library \"{}\" has no fallback, and cannot be used: {}",
                                       call.location.file, call.location.line, call.as<LibraryCall>().library.name,
                                       reason));
}

}  // namespace kiln::ir
