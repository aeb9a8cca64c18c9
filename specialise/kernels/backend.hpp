// What the planner asks of a target.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "specialise/kernels/kernel.hpp"

namespace kiln::kernels {

// The values below lie in the kernel's graph, and are made of `Apply`, constants and inputs that are on the host.

/// Memory that a kernel's launches share, aligned to 64 bytes.
struct Workspace {
  Value count = {};
  std::size_t element_bytes = 0;
  bool zeroed = false;  ///< Before the first launch.
};

/// Its arguments are, in order: the kernel's buffers; its inputs, two for one that may be on the device; the fault
/// record if it reports; the workspaces; `extras`.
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

  /// The module: a self-contained source of all kernels so far.
  [[nodiscard]] virtual std::string source() const = 0;

  /// A typical count of workers, for the report's scratch size.
  [[nodiscard]] virtual Index typical_workers() const = 0;

 protected:
  /// Names differ within a plan, but several plans may share a module.
  void make_name_unique(Kernel& kernel) {
    if (const int earlier = name_counts_[kernel.name]++; earlier > 0) kernel.name += "_v" + std::to_string(earlier);
  }

 private:
  std::map<std::string, int> name_counts_;
};

}  // namespace kiln::kernels
