// Reading and writing whole files, and the lines and numbers in them.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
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

/// All the bytes of a file. They are read just once, so the path may also name a pipe.
inline std::string read_file(const std::string& path) {
  const File file = open_file(path, "rb");
  std::string bytes;
  std::array<char, 65536> block = {};
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
    bytes.append(block.data(), count);
  }
  if (std::ferror(file.get())) fail("cannot read {}: {}", path, std::strerror(errno));
  return bytes;
}

/// The text of a file, without the byte order mark that some editors put first.
inline std::string read_text(const std::string& path) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::string text = read_file(path);
  if (text.find('\0') != std::string::npos) {
    fail(
        "{} is not UTF-8 text. It has zero bytes, as UTF-16, workbooks and compressed files do: save it as plain "
        "text in UTF-8",
        path);
  }
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  return text;
}

/// Goes through the lines of a text, which may end in LF, CRLF or CR.
class Lines {
 public:
  explicit Lines(std::string_view text) : rest_(text) {}

  /// The next line without its ending, or none after the last.
  std::optional<std::string_view> next() {
    if (rest_.empty()) return std::nullopt;
    const std::string_view line = rest_.substr(0, rest_.find_first_of("\r\n"));
    rest_.remove_prefix(line.size());
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest_.size(), 1));
    ++number_;
    return line;
  }

  /// The number of the line that `next` gave last, counted from 1.
  [[nodiscard]] unsigned number() const { return number_; }

 private:
  std::string_view rest_;
  unsigned number_ = 0;
};

/// Calls `write(file)`, and throws unless all of it has been written.
void write_file(const std::string& path, const auto& write) {
  const File file = open_file(path, "wb");
  write(file.get());
  if (std::fflush(file.get()) != 0 || std::ferror(file.get())) fail("cannot write {}: {}", path, std::strerror(errno));
}

/// None unless the whole text is one finite number.
inline std::optional<double> to_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

}  // namespace examples
