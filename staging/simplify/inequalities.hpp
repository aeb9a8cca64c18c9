// Proves inequalities between indices and symbolic sizes. "False" only ever means "not proved".
#pragma once

#include <optional>

#include "staging/simplify/polynomial.hpp"

namespace kiln::simplify {

/// An i64 value as a polynomial over the integers: a single atom if computing it might wrap around.
Polynomial exactly(const Graph& graph, Value value);

/// Whether the polynomial is at least 0 wherever its counters are in range.
bool is_non_negative(const Graph& graph, const Polynomial& polynomial);

/// Whether `a + gap <= b`, for integers of one type.
bool is_at_most(const Graph& graph, Value a, Value b, Index gap = 0);

/// The polynomial that is at least 0 exactly where a condition holds, if it is `<` or `<=` on i64, or their negation.
std::optional<Polynomial> margin_of(const Graph& graph, Value condition);

/// Whether `conclusion` holds wherever `premise` does.
bool implies(const Graph& graph, Value premise, Value conclusion);

}  // namespace kiln::simplify
