// Decides which arrays are worth storing. An array that is not stored is computed anew wherever it is read, which saves
// memory traffic and costs arithmetic. docs/fusion.md has the rules as a user sees them.
#pragma once

#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "staging/ir/placement.hpp"
#include "staging/ir/program.hpp"

namespace kiln::passes {

struct StorageChoice {
  /// The `Generate`s to store, each with the reason. All others are computed where they are read.
  std::unordered_map<Value, std::string_view> stored;
  /// The folds that are then computed in several places, and whose rounding depends on how they are grouped.
  std::unordered_set<Value> repeated_folds;
};

StorageChoice choose_storage(const ir::Program& program, const ir::Placement& placement, Index recompute_limit);

}  // namespace kiln::passes
