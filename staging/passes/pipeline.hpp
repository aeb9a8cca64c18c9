// The passes, in their order.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <kiln/schedule.hpp>

#include "staging/ir/program.hpp"

namespace kiln::passes {

/// The extents of each array parameter, each known or `dynamic`.
using Sizes = std::vector<std::vector<Index>>;

struct Request {
  Sizes sizes;  ///< An entry of the right rank for each array parameter.
  bool checks = true;
  Schedule schedule = {};
  /// If set, sees the program after each pass: to verify it, or to dump it.
  std::function<void(std::string_view pass, const ir::Program& program)> observer = {};
  /// Why a library cannot be used on the target, if it cannot. If this is not set, none can.
  std::function<std::optional<std::string>(const ir::LibraryName& library)> obstacle = {};
  /// Whether the target's tiles are at least as fast as its BLAS, for real matrices with this many multiplications.
  std::function<bool(std::optional<Index> multiplications)> tiles_are_faster = {};

  [[nodiscard]] bool can_use(const ir::LibraryName& library) const { return obstacle && !obstacle(library); }
};

/// Binds sizes, simplifies, makes faults explicit and fuses. Throws a `ShapeError` that the sizes make certain.
ir::Program optimise(const ir::Program& program, const Request& request);

/// The extents of each array result that these sizes decide, and `dynamic` for the others. Throws like `optimise`.
Sizes result_sizes(const ir::Program& program, const Sizes& sizes);

}  // namespace kiln::passes
