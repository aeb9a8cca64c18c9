// Calls of array functions from outside.
#pragma once

#include <optional>

#include "staging/trace/builder.hpp"

namespace kiln::trace {

/// The library's results, of these extents, or the fallback's wherever the library cannot be used.
Ports call_or_fall_back(const Builder& b, ir::LibraryCall call, const Ports& arguments,
                        const std::vector<Values>& result_extents, const std::optional<Ports>& fallback);

}  // namespace kiln::trace
