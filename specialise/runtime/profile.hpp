// The trace that `KILN_PROFILE` asks for, in Chrome's trace event format.
#pragma once

#include <chrono>
#include <string_view>

namespace kiln::runtime::profile {

using Clock = std::chrono::steady_clock;

struct Event {
  std::string_view category;  ///< "trace", "plan", "compile", "copy", "kernel" or "job".
  std::string_view name;
  std::string_view origin = {};  ///< The user's file and line.
  std::size_t bytes = 0;
  std::string_view device = {};  ///< Whose track it goes on; the calling thread's if empty.
};

/// Whether `KILN_PROFILE` was set when this was first asked. Throws an `Error` if its file cannot be written.
bool enabled();

void record(const Event& event, Clock::time_point start, Clock::duration length) noexcept;

/// Records its own lifetime. The event's text must outlive it.
class Span {
 public:
  explicit Span(const Event& event) : event_(event), enabled_(enabled()) {
    if (enabled_) start_ = Clock::now();
  }
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;
  ~Span() {
    if (enabled_) record(event_, start_, Clock::now() - start_);
  }

 private:
  Event event_;
  bool enabled_;
  Clock::time_point start_;
};

}  // namespace kiln::runtime::profile
