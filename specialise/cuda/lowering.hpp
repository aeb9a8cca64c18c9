// One kernel on its way to CUDA: its launches, their workspaces, and the functions that they run.
#pragma once

#include <initializer_list>
#include <set>

#include <kiln/schedule.hpp>

#include "specialise/cuda/writer.hpp"
#include "specialise/plan/backend.hpp"

namespace kiln::cuda {

/// The files of `prelude/`, each after those that it builds on.
// clang-format off
enum class Prelude : std::uint8_t {
  faults, wide, source, words, operators, statuses, team, tiles, scan, column_scan, segments, scatter, sort,
};
// clang-format on

/// `kiln::ticket_words` of the prelude.
inline constexpr Index ticket_words = 16;

/// Of the 48 KiB that a block may declare, what is left for a kernel's large array.
inline constexpr Index shared_bytes = 40 * 1024;

struct Grid {
  std::string_view shape;  ///< Ends the function's name.
  Size blocks;
  Index threads = 0;
  std::optional<Size> when = {};
  /// Lets the compiler use up to 128 registers, where it would give up overlapping work to keep more threads resident.
  bool roomy = false;
};

class Lowering {
 public:
  Lowering(plan::Kernel& kernel, const Schedule& schedule, std::set<Prelude>& preludes)
      : kernel_(kernel), schedule_(schedule), preludes_(preludes) {}

  [[nodiscard]] plan::Kernel& kernel() const { return kernel_; }
  [[nodiscard]] ir::Graph& graph() const { return kernel_.graph; }
  [[nodiscard]] const CudaSchedule& schedule() const { return schedule_.cuda; }

  [[nodiscard]] Size size(ir::Value value) const { return {graph(), value}; }
  [[nodiscard]] Size size(Index constant) const { return size(graph().index(constant)); }
  [[nodiscard]] Size extent(ir::Value counter) const { return size(graph().extent_of(counter)); }
  [[nodiscard]] Size count(std::span<const ir::Value> counters) const;
  [[nodiscard]] Size workers() const { return size(kernel_.workers).at_least(1); }
  [[nodiscard]] Size always() const { return size(graph().boolean(true)); }

  /// The type in which an algorithm counts up to this size, and some tiles past it.
  [[nodiscard]] std::string_view index_type(const Size& size) const;

  /// At most `wanted` threads, and so few that each can have these bytes of shared memory.
  [[nodiscard]] Index threads_for(Index bytes_each, Index wanted) const;

  /// How often work of this cost may be unrolled.
  [[nodiscard]] Index most_copies(Index cost) const;

  void use(Prelude file) { preludes_.insert(file); }

  /// The name of a `u64*` to memory that all launches share: "nullptr" if it is sure to be empty.
  std::string workspace(std::string_view stem, const Size& count, Index element_bytes, bool zeroed);
  std::string statuses(const Size& words) { return workspace("statuses", words, 8, true); }

  /// Adds a function and its launch, unless `grid.when` is sure to be false.
  void launch(const Grid& grid, const std::function<void(Writer&)>& write);

  /// Launches the last function once more, with another value for its first extra.
  void launch_again(const Size& first_extra);

  /// Adds the functions to a module's text.
  plan::Lowered finish(std::string& module);

 private:
  struct Function {
    std::string name;
    std::string bounds;
    std::vector<Writer::Extra> extras;
    std::string body;
  };

  [[nodiscard]] std::vector<std::pair<std::string, std::string>> parameters_of(const Function& function) const;
  [[nodiscard]] std::string definition_of(const Function& function, bool indirect) const;

  plan::Kernel& kernel_;
  const Schedule& schedule_;
  std::set<Prelude>& preludes_;
  std::vector<std::string> workspace_names_;
  std::vector<Function> functions_;
  plan::Lowered lowered_;
};

}  // namespace kiln::cuda
