// Decides which arrays are worth storing.
#pragma once

#include <string_view>
#include <unordered_map>

#include "staging/ir/placement.hpp"
#include "staging/ir/program.hpp"

namespace kiln::passes {

/// A fold of more steps than this is worth sharing out between threads.
inline constexpr Index long_fold_steps = 64;

/// Whether a long fold is part of each element of a collective.
bool has_long_fold(const ir::Graph& graph, const ir::Placement& placement, ir::Value collective);

/// The `Generate`s to store, each with the reason. All others are computed where they are read.
std::unordered_map<ir::Value, std::string_view> choose_stored(const ir::Program& program,
                                                              const ir::Placement& placement, Index recompute_limit);

}  // namespace kiln::passes
