// Libraries that are loaded while the program runs.
#pragma once

#include <dlfcn.h>
#include <fmt/format.h>

#include <string>

namespace kiln::runtime {

/// Why the last `dlopen` or `dlsym` on this thread failed.
inline std::string loader_error() {
  const char* text = dlerror();
  return text != nullptr ? text : "unknown error";
}

/// Sets `function` to a symbol of the library, or throws a `Failure` that starts with `complaint`.
template <class Failure, class Function>
void find_symbol(Function*& function, void* library, const char* symbol, const char* complaint) {
  function = reinterpret_cast<Function*>(dlsym(library, symbol));
  if (function == nullptr) throw Failure(fmt::format("{}: {}", complaint, loader_error()));
}

}  // namespace kiln::runtime
