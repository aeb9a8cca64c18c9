// How reverse mode keeps the cotangent of an array until all its uses have been met.
//
// Each read of the array adds to one element of its cotangent. Those additions are not carried out as they are found,
// which would need atomics. They are written down as *terms*:
//
//   y = generate (i) { 2 * x[i + 1] }      gives x the term      for each i:  x̄[i + 1] += 2 * ȳ[i]
//
// Once all are known, `total` solves each term's indices for its counters, and so gathers instead of scattering:
//
//   x̄ = generate (j) { 2 * ȳ[j - 1], where j - 1 is in range }
#pragma once

#include <map>

#include "staging/derivatives/copying.hpp"

namespace kiln::trace::derivatives {

/// For all values of the counters where the guard holds, adds the amount to the element at the indices.
struct Term {
  Values counters;  ///< From the outside in. No region has them as its parameters.
  Value guard = {};
  Values indices;
  Value amount = {};
};

/// The cotangent of one value, so far: the sum of `whole` and the terms. A scalar's has no terms.
struct Cotangent {
  std::optional<Value> whole;
  std::vector<Term> terms;
  /// Whether it has been through a `select` or a branch, whose side that is not taken must get exactly zero.
  bool is_chosen = false;
};

using Cotangents = std::map<Value, Cotangent>;

/// The term that adds a whole array, or a scalar.
Term term_of(const Builder& b, Value whole);

/// Adds one cotangent to another.
void accumulate(const Builder& b, Cotangent& sum, Cotangent more);

// ---- inversion.cpp ----

/// From indices in the array to what a term adds there.
using Gather = std::function<Value(const Values& at)>;

/// The term as a gather, if its indices can be solved for its counters.
std::optional<Gather> inverted(const Builder& b, const Term& term);

/// The term as a gather that tries all values of its counters for each element.
Gather searched(const Builder& b, const Term& term);

// ---- totals.cpp ----

/// The cotangent of `value`, as one scalar or array. `steps` are the variables of the loops around it: in a loop, a
/// term that touches only a part of `whole` updates it in place.
Value total(const Builder& b, Value value, const Cotangent& cotangent, Span steps);

// ---- leaving.cpp ----

/// The same cotangents, summed over these counters, as they are seen from outside the element function.
/// `stored` maps values inside it to the arrays that already hold them for all those counters.
Cotangents leave(const Builder& b, const Values& counters, const Cotangents& inside,
                 const std::map<Value, Value>& stored);

}  // namespace kiln::trace::derivatives
