#pragma once

#include <filesystem>
#include <string_view>

namespace kiln::test {

/// One of a suite's `depends`, by its path below `tests/`. They travel with the program in a bundle.
inline std::filesystem::path companion(std::string_view path) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / path;
}

}  // namespace kiln::test
