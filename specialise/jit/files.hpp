// The environment and the files that compilers and caches are found through.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::jit {

/// Owns a file descriptor, which is negative if the file could not be opened.
class File {
 public:
  explicit File(int descriptor) : descriptor_(descriptor) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] int get() const { return descriptor_; }

 private:
  int descriptor_;
};

/// The system's words for a value of `errno`.
std::string cause(int number);

/// Empty if it is not set.
std::string environment(const char* name);

/// The pieces between separators that are not empty.
std::vector<std::string> split(std::string_view text, char separator);

/// Empty if it cannot be read.
std::string read_file(const std::filesystem::path& path);

/// False if it cannot be written in full.
[[nodiscard]] bool write_file(const std::filesystem::path& path, std::string_view bytes);

/// Changes when a program or library is replaced: its true path, its size and its time.
std::string fingerprint(const std::filesystem::path& path);

}  // namespace kiln::jit
