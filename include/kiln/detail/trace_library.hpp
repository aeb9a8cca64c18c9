// `library_call` without its C++ types.
#pragma once

#include <kiln/detail/trace.hpp>

namespace kiln::runtime {
class Library;
}

namespace kiln::trace {

/// `result_shapes` is an element with an integer for each axis of each result. `fallback` may be null.
Staged call_library(std::string_view name, std::shared_ptr<runtime::Library> library, ir::Signature signature,
                    const ir::Program* fallback, const Staged& result_shapes, const List& arguments, Location where);

}  // namespace kiln::trace
