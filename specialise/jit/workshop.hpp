// The temporary folder in which one compilation runs.
//
// A process that is killed cannot remove its folder. So a process holds a lock on the folder while it uses it, which
// the system releases however the process ends, and each new workshop removes the folders that no one holds.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "specialise/jit/files.hpp"

namespace kiln::jit {

class Workshop {
 public:
  struct Outcome {
    int status = 0;   ///< As `waitpid` gives it.
    std::string log;  ///< All that the command printed.
  };

  /// Makes a private folder in `TMPDIR`, or throws a `CompileError`.
  Workshop();
  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;
  ~Workshop();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Runs the command in the folder, and has it keep its own temporary files there too.
  [[nodiscard]] Outcome run(std::vector<std::string> command) const;

 private:
  std::filesystem::path path_;
  File lock_;
};

}  // namespace kiln::jit
