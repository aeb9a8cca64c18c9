// Where the libraries of the CUDA toolkit are looked for.
#pragma once

#include <fmt/format.h>

#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::runtime {

/// The files that may hold a library, the best first: just the one that `variable` names, if it is set. Their major
/// versions run from `newest` down to `oldest`. One that is too new for the driver would load, and then fail.
inline std::vector<std::string> toolkit_files(const char* variable, std::string_view library, int oldest, int newest) {
  if (const char* named = std::getenv(variable); named != nullptr && *named != '\0') return {named};
  std::vector<std::string> folders;
  for (const char* home : {"CUDA_HOME", "CUDA_PATH"}) {
    const char* const root = std::getenv(home);
    if (root == nullptr || *root == '\0') continue;
    folders.insert(folders.end(), {fmt::format("{}/lib64/", root), fmt::format("{}/lib/", root)});
  }
  folders.insert(folders.end(), {"", "/usr/local/cuda/lib64/"});  // Given no folder, the loader searches its own.
  std::vector<std::string> files;
  for (const std::string& folder : folders) {
    for (int major = newest; major >= oldest; --major)
      files.push_back(fmt::format("{}{}.so.{}", folder, library, major));
  }
  return files;
}

}  // namespace kiln::runtime
