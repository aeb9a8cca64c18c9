// The derivatives of the scalar operations. Both modes use the one rule: forward mode multiplies an operand's tangent
// by the operation's slope, and reverse mode multiplies the result's cotangent by it.
//
// In `select(x > 0, sqrt(x), 0)` at 0, the root's cotangent is zero and its slope is infinite. Their product must be
// zero, and not NaN. So such products are *protected*: they are zero wherever the first factor is.
#pragma once

#include "staging/trace/builder.hpp"

namespace kiln::trace::derivatives {

/// Whether an operation is constant between its jumps, as `floor` is, so that its derivative is zero.
bool is_stepped(Op op);

/// Whether an operation may drop an operand that is NaN, so that what leads to that operand must be protected. The
/// `select` with which `concat` picks one of two guarded reads does not count: it has computed nothing that it drops.
bool drops_operand(const Graph& graph, const Node& node);

/// `amount * factor`, and zero wherever `amount` is.
Value protected_product(const Builder& b, Value amount, Value factor);

/// The same, and zero wherever `factor` is too. The derivatives of a protected product are these.
Value doubly_protected_product(const Builder& b, Value amount, Value factor);

/// `amount` times the slope of an `Apply` by one operand; nothing if that is zero. A plain `multiply` is protected only
/// if the amount has been through a choice, since a test would keep it from becoming part of an `fma`.
std::optional<Value> times_slope(const Builder& b, Value result, std::size_t operand, Value amount, bool is_chosen);

}  // namespace kiln::trace::derivatives
