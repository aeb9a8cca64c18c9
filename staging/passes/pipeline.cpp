#include "staging/passes/pipeline.hpp"

#include <array>

#include "staging/ir/float_mode.hpp"

#include "staging/passes/accumulate_in_float.hpp"
#include "staging/passes/passes.hpp"

namespace kiln::passes {
namespace {

struct Pass {
  std::string_view name;
  ir::Program (*run)(ir::Program&&, const Request&);
};

// What follows `bind_sizes`.
// clang-format off
constexpr std::array pipeline = {
    Pass{"merge_repeats", merge_repeats},
    Pass{"batch_contractions", batch_contractions},
    Pass{"lower_contractions", lower_contractions},
    Pass{"widen_halves", widen_halves},
    Pass{"narrow_folds", narrow_folds},
    Pass{"prune", prune},
    Pass{"prove_checks", prove_checks},
    Pass{"lower_faults", lower_faults},
    Pass{"batch", batch},
    Pass{"isolate_arrays", isolate_arrays},
    Pass{"settle_rounding", settle_rounding},
    Pass{"fuse", fuse},
    Pass{"fuse_scans", fuse_scans},
    Pass{"sink_loops", sink_loops},
    Pass{"separate_folds", separate_folds},
    Pass{"prune", prune},
    Pass{"merge_permutes", merge_permutes},
    Pass{"reuse_arrays", reuse_arrays},
};
// clang-format on

/// The calls that are left are of usable libraries, or have no fallback.
void require_libraries(const ir::Program& program, const Request& request) {
  for (const Value value : program.graph.reachable(program.roots())) {
    const Node& node = program.graph[value];
    if (!node.is<ir::LibraryCall>()) continue;
    if (!request.obstacle) ir::raise_unavailable(node, "this kernel is made without a device at hand");
    if (const auto obstacle = request.obstacle(node.as<ir::LibraryCall>().library))
      ir::raise_unavailable(node, *obstacle);
  }
}

}  // namespace

ir::Program optimise(const ir::Program& program, const Request& request) {
  const std::optional<ir::Program> widened = accumulate_in_float(program);
  if (widened && request.observer) request.observer("accumulate_in_float", *widened);
  ir::Program latest = bind_sizes(widened ? *widened : program, request);
  if (request.observer) request.observer("bind_sizes", latest);
  for (const Pass& pass : pipeline) {
    latest = pass.run(std::move(latest), request);
    if (request.observer) request.observer(pass.name, latest);
  }
  require_libraries(latest, request);
  return latest;
}

Sizes result_sizes(const ir::Program& program, const Sizes& sizes) {
  const ir::DefaultFloatMode mode;
  const ir::Program bound = bind_sizes(program, {.sizes = sizes});
  Sizes known;
  for (const ir::PortValues& result : bound.results) {
    if (result.extents.empty()) continue;
    std::vector<Index>& shape = known.emplace_back();
    for (const Value extent : result.extents) shape.push_back(bound.graph.known(extent).value_or(dynamic));
  }
  return known;
}

}  // namespace kiln::passes
