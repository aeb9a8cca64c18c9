// The line that tells the user how far tuning has come.
#pragma once

#include <iosfwd>
#include <string_view>

namespace kiln::tuning {

/// On a terminal the line is rewritten in place. Anywhere else, as in a log, it is added every few seconds.
class ProgressLine {
 public:
  /// Null shows nothing.
  explicit ProgressLine(std::ostream* out);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  /// Ends a line that an error has cut short.
  ~ProgressLine();

  void update(double seconds, std::string_view text);
  void finish(std::string_view text);

 private:
  std::ostream* out_;
  bool on_terminal_;
  bool is_open_ = false;
  double next_due_ = 0;
};

}  // namespace kiln::tuning
