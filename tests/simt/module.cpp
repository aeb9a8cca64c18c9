#include "tests/simt/module.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xxhash.h>

#include <array>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "tests/simt/embedded_preludes.hpp"
#include "tests/simt/violation.hpp"

namespace kiln::simt {
namespace {

namespace fs = std::filesystem;

// Every access must stay as it is written, and a module is compiled far more often than it runs for long.
constexpr std::array compiler_command = {KILN_SIMT_COMPILER,
                                         "-std=c++20",
                                         "-O0",
                                         "-w",
                                         "-pipe",
                                         "-shared",
                                         "-fPIC",
                                         "-nostdinc",
                                         "-nostdlib",
                                         "-fvisibility=hidden",
                                         "-fno-gnu-unique",
                                         "-fno-exceptions",
                                         "-fno-rtti",
                                         "-fno-asynchronous-unwind-tables",
                                         "-fno-stack-protector",
                                         "-fsanitize=thread",
                                         "--param=tsan-instrument-func-entry-exit=0",
                                         "--param=tsan-distinguish-volatile=1",
                                         "-fmax-errors=5",
                                         "-s"};

/// A line of the module's table for each `__global__ void [__launch_bounds__(...)] name(`.
std::string entries_of(std::string_view source) {
  constexpr std::string_view marker = "__global__ void ";
  constexpr std::string_view bounds = "__launch_bounds__(";
  std::string entries;
  for (std::size_t at = source.find(marker); at != std::string_view::npos; at = source.find(marker)) {
    source.remove_prefix(at + marker.size());
    std::string limits;
    if (source.starts_with(bounds)) {
      const std::size_t close = source.find(')');
      limits = fmt::format(", {}", source.substr(bounds.size(), close - bounds.size()));
      source.remove_prefix(source.find_first_not_of(" \n", close + 1));
    }
    entries += fmt::format("SIMT::Signature<{0}>::entry(\"{0}\"{1}),\n", source.substr(0, source.find('(')), limits);
  }
  return entries;
}

std::string translation_unit(std::string_view source) {
  return fmt::format(R"({}{}#line 1 "module.cu"
{}
static constexpr SIMT::Entry simt_entries[] = {{{}{{}}}};
extern "C" __attribute__((visibility("default"))) const SIMT::Exports simt_exports = {{
    &SIMT::host, __ehdr_start, __bss_start, _end, simt_entries}};
)",
                     prelude::interface.text, prelude::builtins.text, source, entries_of(source));
}

/// Apart from kiln's own cache, which tests move, damage and count.
const fs::path& cache_folder() {
  static const fs::path folder = [] {
    const char* chosen = std::getenv("KILN_SIMT_CACHE_DIR");
    const fs::path path =
        chosen != nullptr ? chosen : fs::temp_directory_path() / fmt::format("kiln-simt-{}", getuid());
    fs::create_directories(path);
    fs::permissions(path, fs::perms::owner_all);
    return path;
  }();
  return folder;
}

bool run_compiler(const fs::path& source, const fs::path& output, const fs::path& log) {
  std::vector<const char*> arguments(compiler_command.begin(), compiler_command.end());
  arguments.insert(arguments.end(), {source.c_str(), "-o", output.c_str(), "-lgcc", nullptr});
  // Tests run programs with an empty PATH, and the compiler needs its assembler.
  const std::array<const char*, 2> environment = {"PATH=/usr/bin:/bin", nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  pid_t child = 0;
  const int failure = posix_spawn(&child, arguments[0], &actions, nullptr, const_cast<char**>(arguments.data()),
                                  const_cast<char**>(environment.data()));
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  return failure == 0 && waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace

fs::path compile_for_host(std::string_view source) {
  const std::string unit = translation_unit(source);
  std::string identity = unit;
  for (const char* word : compiler_command) identity += word;
  const XXH128_hash_t hash = XXH3_128bits(identity.data(), identity.size());
  fs::path library = cache_folder() / fmt::format("{:016x}{:016x}.so", hash.high64, hash.low64);
  if (fs::exists(library)) return library;

  const fs::path work = cache_folder() / fmt::format("work-{}", gettid());
  fs::create_directories(work);
  std::ofstream(work / "module.cpp") << unit;
  const bool compiled = run_compiler(work / "module.cpp", work / "module.so", work / "log");
  std::ostringstream log;
  log << std::ifstream(work / "log").rdbuf();
  if (compiled) fs::rename(work / "module.so", library);
  fs::remove_all(work);
  if (!compiled) throw Violation(fmt::format("{} failed:\n{}", KILN_SIMT_COMPILER, log.str()));
  return library;
}

Module::Module(std::string_view source) : library_(dlopen(compile_for_host(source).c_str(), RTLD_NOW), dlclose) {
  if (!library_) throw Violation(dlerror());
  exports_ = static_cast<const interface::Exports*>(dlsym(library_.get(), "simt_exports"));
}

const interface::Entry* Module::find(std::string_view name) const {
  for (const interface::Entry* entry = exports_->entries; entry->name != nullptr; ++entry) {
    if (entry->name == name) return entry;
  }
  return nullptr;
}

}  // namespace kiln::simt
