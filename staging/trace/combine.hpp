// The regions that folds, scans and permutations share.
#pragma once

#include <functional>

#include "staging/trace/builder.hpp"

namespace kiln::trace {

using Operator = std::function<Values(const Values& left, const Values& right)>;

/// A fresh variable with the scalar type of each value.
inline Values variables_like(const Builder& b, Values like) {
  for (Value& value : like) value = b.graph().variable(b.type_of(value));
  return like;
}

/// The region of an operator on elements whose fields have the scalar types of `like`.
inline ir::Region combine_region(const Builder& b, const Values& like, const Operator& op) {
  const Values left = variables_like(b, like);
  const Values right = variables_like(b, like);
  return {joined(left, right), op(left, right)};
}

inline Operator users_operator(const Builder& b, Body op) {
  return [&b, op](const Values& left, const Values& right) { return b.call(op, {left, right}); };
}

/// The region that reads each element of an array.
inline ir::Region elements_of(const Builder& b, const PortValues& xs) {
  return b.region(xs.extents, [&](const Values& at) { return b.read(xs, at); });
}

}  // namespace kiln::trace
