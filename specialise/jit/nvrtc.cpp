#include "specialise/jit/nvrtc.hpp"

#include <array>
#include <atomic>
#include <cstdlib>
#include <optional>

#include <kiln/error.hpp>

#include "specialise/jit/files.hpp"
#include "specialise/runtime/shared_object.hpp"

namespace kiln::nvrtc {
namespace {

namespace fs = std::filesystem;

constexpr std::array names = {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"};

/// The first that compiles C++20.
constexpr int oldest_major = 12;

std::atomic<const Library*> installed = nullptr;

/// Whether the process is ending, and has come to the destructors of NVRTC's own globals.
std::atomic<bool> has_shut_down = false;

/// The library that the environment names, else the one in the usual place. The loader may know of others.
std::optional<fs::path> locate() {
  if (std::string named = jit::environment("KILN_NVRTC"); !named.empty()) return named;
  std::vector<std::string> folders = jit::split(jit::environment("LD_LIBRARY_PATH"), ':');
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const std::string root = jit::environment(variable); !root.empty()) folders.push_back(root + "/lib64");
  }
  folders.emplace_back("/usr/local/cuda/lib64");
  for (const fs::path folder : folders) {
    for (const char* name : names) {
      if (std::error_code ignored; fs::exists(folder / name, ignored)) return folder / name;
    }
  }
  return std::nullopt;
}

void* open_library() {
  const std::optional<fs::path> path = locate();
  void* handle = path ? dlopen(path->c_str(), RTLD_LAZY | RTLD_LOCAL) : nullptr;
  for (const char* name : names) {
    if (!path && handle == nullptr) handle = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
  }
  if (handle != nullptr) return handle;
  throw CompileError(fmt::format("NVRTC is missing ({}): install the CUDA toolkit, or set KILN_NVRTC to libnvrtc.so",
                                 runtime::loader_error()));
}

Library load_library() {
  void* const handle = open_library();
  Library table;
#define KILN_LOAD(member, symbol, ...) \
  runtime::find_symbol<CompileError>(table.member, handle, #symbol, "kiln needs NVRTC 12.0 or later");
  KILN_NVRTC_FUNCTIONS(KILN_LOAD)
#undef KILN_LOAD

  Dl_info where = {};
  dladdr(reinterpret_cast<void*>(table.version), &where);
  const fs::path path = where.dli_fname;
  table.identity = jit::fingerprint(path);

  int major = 0;
  int minor = 0;
  table.version(&major, &minor);
  if (major < oldest_major) {
    throw CompileError(
        fmt::format("{} is NVRTC {}.{}, but kiln needs 12.0 or later: install a newer CUDA toolkit, or set KILN_NVRTC "
                    "to its libnvrtc.so",
                    path.string(), major, minor));
  }

  // NVRTC opens its second half by name, which fails where the loader does not know the folder.
  dlopen((path.parent_path() / fmt::format("libnvrtc-builtins.so.{}.{}", major, minor)).c_str(), RTLD_LAZY);
  watch_for_exit(table);
  return table;
}

}  // namespace

const Library& real_library() {
  static const Library* const real = new Library(load_library());  // Kernels may be compiled during exit.
  return *real;
}

const Library& library() {
  if (const Library* table = installed) return *table;
  if (has_shut_down) {
    throw CompileError(
        "NVRTC has shut down, because the process is ending: compile the kernel before main returns, and keep it for "
        "the destructor that needs it");
  }
  return real_library();
}

// At exit, handlers and destructors run in the reverse order of their registration. So this handler runs before the
// destructor of any global that NVRTC has made so far.
void watch_for_exit(const Library& used) noexcept {
  if (&used != installed) std::atexit([] { has_shut_down = true; });
}

std::string identity() {
  if (const Library* table = installed) {
    int major = 0;
    int minor = 0;
    table->version(&major, &minor);
    return fmt::format("{} {}.{}", table->identity, major, minor);
  }
  static const std::string* const real = [] {
    const std::optional<fs::path> path = locate();
    std::error_code ignored;
    return new std::string(path && fs::exists(*path, ignored) ? jit::fingerprint(*path) : real_library().identity);
  }();
  return *real;
}

void install_library(const Library* table) { installed = table; }

}  // namespace kiln::nvrtc
