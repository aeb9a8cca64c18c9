// The meaning of the scalar operations on single elements, and of `select` on whole values.
#pragma once

#include <vector>

#include "staging/trace/builder.hpp"

namespace kiln::trace {

/// The fields of each operand.
using Elements = std::vector<Values>;

inline Value magnitude(const Builder& b, Value x) { return b.apply(Op::abs, {x}); }
inline Value is_nan(const Builder& b, Value x) { return b.apply(Op::not_equal, {x, x}); }
inline Value is_infinite(const Builder& b, Value x) { return b.equal(magnitude(b, x), b.number(x, infinity)); }
inline Value is_finite(const Builder& b, Value x) { return b.less(magnitude(b, x), b.number(x, infinity)); }

/// An unsigned integer with the order of `x`, in which NaNs come last and the two zeros are equal.
Value ordered_bits(const Builder& b, Value x);

/// `trace::apply`, on elements.
Values apply_to_elements(const Builder& b, Op op, const Elements& operands);

/// The operation on scalars, with a check on an integer divisor and any count made an `Index`.
Value apply_to_scalars(const Builder& b, Op op, Values operands);

/// `value`, or poison if `divisor` is an integer zero.
Value check_divisor(const Builder& b, Value divisor, Value value);

struct DerivedOperation {
  Derived op;
  std::string_view name;
  Values (*build)(const Builder& b, const Values& fields);  ///< Takes the fields of all operands in a row.
};

const DerivedOperation& describe(Derived op);

/// One of two elements, or of two arrays of any shapes.
PortValues select_port(const Builder& b, Value condition, const PortValues& first, const PortValues& second);

/// The same, given the extents of the one that is chosen.
PortValues select_over(const Builder& b, const Values& extents, Value condition, const PortValues& first,
                       const PortValues& second);

}  // namespace kiln::trace
