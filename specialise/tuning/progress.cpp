#include "specialise/tuning/progress.hpp"

#include <unistd.h>

#include <iostream>

namespace kiln::tuning {
namespace {

constexpr std::string_view erase_line = "\r\033[K";

bool is_terminal(const std::ostream* out) {
  if (out == &std::cout) return isatty(STDOUT_FILENO) != 0;
  return (out == &std::cerr || out == &std::clog) && isatty(STDERR_FILENO) != 0;
}

}  // namespace

ProgressLine::ProgressLine(std::ostream* out) : out_(out), on_terminal_(is_terminal(out)) {}

ProgressLine::~ProgressLine() {
  if (is_open_) *out_ << '\n';
}

void ProgressLine::update(double seconds, std::string_view text) {
  constexpr double interval = 5;
  if (on_terminal_) {
    *out_ << erase_line << text << std::flush;
    is_open_ = true;
  } else if (out_ != nullptr && seconds >= next_due_) {
    *out_ << text << '\n' << std::flush;
    next_due_ = seconds + interval;
  }
}

void ProgressLine::finish(std::string_view text) {
  if (out_ != nullptr) *out_ << (is_open_ ? erase_line : "") << text << '\n' << std::flush;
  is_open_ = false;
}

}  // namespace kiln::tuning
