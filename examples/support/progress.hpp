// A line on standard error that says how far long work has come.
#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <ctime>
#include <utility>

namespace examples {

/// It speaks at most once a second, so quick work is silent. On a terminal each line replaces the last.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (on_terminal_) std::fputs(erase_line, stderr);
  }

  template <class... Values>
  void show(fmt::format_string<Values...> format, Values&&... values) {
    if (std::time(nullptr) < next_) return;
    next_ = std::time(nullptr) + 1;
    if (on_terminal_) std::fputs(erase_line, stderr);
    fmt::print(stderr, format, std::forward<Values>(values)...);
    if (!on_terminal_) std::fputs("\n", stderr);
  }

 private:
  static constexpr const char* erase_line = "\r\033[K";

  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  std::time_t next_ = std::time(nullptr) + 2;
};

}  // namespace examples
