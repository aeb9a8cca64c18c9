#include "specialise/jit/files.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace kiln::jit {

namespace fs = std::filesystem;

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::string cause(int number) { return std::generic_category().message(number); }

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  std::istringstream stream{std::string(text)};
  stream.exceptions(std::ios::badbit);  // Else a lack of memory would pass for the end.
  for (std::string piece; std::getline(stream, piece, separator);) {
    if (!piece.empty()) pieces.push_back(piece);
  }
  return pieces;
}

std::string read_file(const fs::path& path) {
  std::error_code failure;
  const std::uintmax_t size = fs::file_size(path, failure);
  std::string bytes(failure ? 0 : size, '\0');
  return std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes)) ? bytes : "";
}

bool write_file(const fs::path& path, std::string_view bytes) {
  std::ofstream file(path, std::ios::binary);
  file << bytes;
  file.close();
  return !file.fail();
}

std::string fingerprint(const fs::path& path) {
  std::error_code ignored;
  return fmt::format("{} {} {}", fs::canonical(path, ignored).string(), fs::file_size(path, ignored),
                     fs::last_write_time(path, ignored).time_since_epoch().count());
}

}  // namespace kiln::jit
