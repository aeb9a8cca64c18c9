// Files for the C libraries that read and write formats, and the numbers in them.
#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace examples {

template <class... Values>
[[noreturn]] void fail(fmt::format_string<Values...> format, Values&&... values) {
  throw std::runtime_error(fmt::format(format, std::forward<Values>(values)...));
}

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

using File = std::unique_ptr<std::FILE, CloseFile>;

inline File open_file(const std::string& path, const char* mode) {
  File file(std::fopen(path.c_str(), mode));
  if (!file) fail("cannot open {}: {}", path, std::strerror(errno));
  return file;
}

/// Calls `write(file)`, and throws unless all of it has been written.
void write_file(const std::string& path, const auto& write) {
  const File file = open_file(path, "wb");
  write(file.get());
  if (std::fflush(file.get()) != 0 || std::ferror(file.get())) fail("cannot write {}: {}", path, std::strerror(errno));
}

/// None unless the whole text is one finite number. The formats' libraries would take "1,5" for 1, or "" for 0.
inline std::optional<double> to_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

}  // namespace examples
