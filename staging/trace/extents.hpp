// What a trace has established about its extents, so that it checks nothing twice.
#pragma once

#include <optional>
#include <set>
#include <unordered_map>

#include "staging/ir/node.hpp"

namespace kiln::trace {

class ExtentFacts {
 public:
  /// Notes that `checked` is either poison or equal to `extent`. If `required`, poison there fails the whole program.
  void note_checked(ir::Value checked, ir::Value extent, bool required);

  /// An extent that is safe for arrays of extent `a` and of extent `b`, if a check has already equated them.
  std::optional<ir::Value> common(ir::Value a, ir::Value b);

  /// Notes that an array has these extents.
  void note_valid(ir::Values extents);
  [[nodiscard]] bool is_valid(ir::Values extents) const;

 private:
  /// The latest required check among the extents that are equal to this one. It depends on all the earlier ones.
  ir::Value representative(ir::Value extent);
  [[nodiscard]] bool covers(ir::Value checked, ir::Value extent) const;

  std::unordered_map<ir::Value, ir::Value> parents_;
  std::unordered_map<ir::Value, ir::Values> covered_;
  std::set<ir::Values> valid_;
};

}  // namespace kiln::trace
