// One kernel on its way to CUDA: its launches, their workspaces, and the functions that they run.
#pragma once

#include "specialise/cuda/writer.hpp"
#include "specialise/kernels/backend.hpp"

namespace kiln::cuda {

/// `kiln::ticket_words` of the prelude.
inline constexpr Index ticket_words = 16;

/// The blocks and threads of one launch.
struct Grid {
  std::string_view shape;  ///< Ends the function's name.
  Size blocks;
  Index threads = 0;
  std::optional<Size> when = {};  ///< The condition for launching it, if there is one.
  /// Lets the compiler use up to 128 registers, where it would give up overlapping work to keep more threads resident.
  bool roomy = false;

  [[nodiscard]] bool may_run() const { return !when || when->known() != 0; }
};

class Lowering : public Sizing {
 public:
  Lowering(const Sizing& sizing, emit::Preludes& preludes) : Sizing(sizing), preludes_(preludes) {}

  /// The name of a `u64*` to memory that all launches share: "nullptr" if it is sure to be empty.
  std::string workspace(std::string_view stem, const Size& count, Index element_bytes, bool zeroed);

  /// The workspace through which blocks pass values to each other (see prelude/statuses.cuh), if it is `needed`.
  std::string statuses(const Size& words, const Size& needed) {
    return workspace("statuses", (words + ticket_words).only_if(needed), 8, true);
  }

  /// Adds a function, whose body `write` writes, and its launch.
  void launch(const Grid& grid, const std::function<void(Writer&)>& write);

  /// Launches the last function once more, with another value for its first extra.
  void launch_again(const Size& first_extra);

  /// Adds the functions to a module's text.
  kernels::Lowered finish(std::string& module);

 private:
  struct Function {
    std::string name;
    std::string bounds;
    std::vector<Writer::Extra> extras;
    std::string body;
  };

  [[nodiscard]] std::vector<std::pair<std::string, std::string>> parameters_of(const Function& function) const;
  [[nodiscard]] std::string definition_of(const Function& function, bool indirect) const;

  emit::Preludes& preludes_;
  std::vector<std::string> workspace_names_;
  std::vector<Function> functions_;
  kernels::Lowered lowered_;
};

}  // namespace kiln::cuda
