// What the planner asks of a target.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <kiln/schedule.hpp>

#include "specialise/kernels/kernel.hpp"
#include "specialise/runtime/plan.hpp"

namespace kiln::kernels {

// The values below lie in the kernel's graph, and are made of `Apply`, constants and inputs that are on the host.

/// Memory that a kernel's launches share, aligned to 64 bytes.
struct Workspace {
  Value count = {};
  std::size_t element_bytes = 0;
  bool zeroed = false;  ///< Before the first launch.
};

/// Its arguments are, in order: the kernel's buffers; its inputs, two for one that may be on the device; the fault
/// record if it reports; the three registers of a gate if it is gated; the workspaces; `extras`.
struct Launch {
  std::string symbol;
  std::optional<Value> when = {};    ///< Launched only if this is true.
  std::optional<Value> blocks = {};  ///< CUDA only, like the next two: see `runtime::step::Launch`.
  std::uint32_t threads = 0;
  bool indirect = false;
  Values extras = {};
};

struct Lowered {
  std::vector<Workspace> workspaces;
  std::vector<Launch> launches;
  std::size_t kernel_count = 1;          ///< The most launches that one run of the kernel makes.
  std::vector<std::string> shapes = {};  ///< For the report: each chosen shape's name, a colon, and its numbers.
};

class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// Chooses the kernel's *shape*, the way in which threads share its work, and adds its code to the module. It may add
  /// nodes to the kernel's graph.
  virtual Lowered lower(Kernel& kernel) = 0;

  /// Sees the finished plan, and may add code that takes some of its steps. `constant_in` gives the value of a register
  /// that never changes.
  virtual void finish(runtime::Plan& /*plan*/,
                      const std::function<std::optional<ir::Bits>(runtime::Register)>& /*constant_in*/) {}

  /// The module: a self-contained source of all kernels so far.
  [[nodiscard]] virtual std::string source() const = 0;

  /// A typical count of workers, for the report's scratch size.
  [[nodiscard]] virtual Index typical_workers() const = 0;

  /// The most steps of a `while_loop` that the host may launch before it knows that they run.
  [[nodiscard]] virtual Index steps_ahead() const { return 0; }

  /// Lets each kernel have knobs of its own. `adjust` is called once for each, in the order in which they are lowered.
  void adjust_with(std::function<void(const Kernel&, Schedule&)> adjust) { adjust_ = std::move(adjust); }

 protected:
  /// The schedule of the kernel that is about to be lowered, given that of the whole plan.
  [[nodiscard]] Schedule adjusted(const Kernel& kernel, Schedule schedule) const {
    if (adjust_) adjust_(kernel, schedule);
    return schedule;
  }

  /// Names differ within a plan, but several plans may share a module.
  void make_name_unique(Kernel& kernel) {
    if (const int earlier = name_counts_[kernel.name]++; earlier > 0) kernel.name += "_v" + std::to_string(earlier);
  }

 private:
  std::function<void(const Kernel&, Schedule&)> adjust_;
  std::map<std::string, int> name_counts_;
};

}  // namespace kiln::kernels
