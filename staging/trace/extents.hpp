// What a trace has established about its extents, so that it checks nothing twice.
#pragma once

#include <optional>
#include <set>
#include <unordered_map>

#include "staging/ir/graph.hpp"

namespace kiln::trace {

class ExtentFacts {
 public:
  /// Notes that `checked` is either poison or equal to `extent`. If `required`, poison there fails the whole program.
  void note_checked(Value checked, Value extent, bool required);

  /// An extent that is safe for arrays of extent `a` and of extent `b`, if a check has already equated them.
  std::optional<Value> common(Value a, Value b);

  /// The extent, and those to which it is equal unless it is poison.
  [[nodiscard]] Values equals_of(Value extent) const;

  /// The oldest extent to which each of these is equal unless it is poison, if there is one.
  std::optional<Value> shared(Value a, Value b);

  /// Notes that an array has these extents.
  void note_valid(Values extents);
  [[nodiscard]] bool is_valid(Values extents) const;

 private:
  /// The latest required check among the extents that are equal to this one. It depends on all the earlier ones.
  Value representative(Value extent);
  [[nodiscard]] bool covers(Value checked, Value extent) const;

  std::unordered_map<Value, Value> parents_;
  std::unordered_map<Value, Values> covered_;
  std::set<Values> valid_;
};

}  // namespace kiln::trace
