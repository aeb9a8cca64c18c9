// Proves inequalities between indices and symbolic sizes. "False" only ever means "not proved".
#pragma once

#include <optional>

#include "staging/shapes/polynomial.hpp"

namespace kiln::shapes {

/// An i64 value as a polynomial over the integers: a single atom if computing it might wrap around.
Polynomial exactly(const ir::Graph& graph, ir::Value value);

/// Whether the polynomial is at least 0 wherever its counters are in range.
bool is_non_negative(const ir::Graph& graph, const Polynomial& polynomial);

/// Whether `a + gap <= b`, for integers of one type.
bool is_at_most(const ir::Graph& graph, ir::Value a, ir::Value b, Index gap = 0);

/// The polynomial that is at least 0 exactly where a condition holds, if it is `<` or `<=` on i64, or their negation.
std::optional<Polynomial> margin_of(const ir::Graph& graph, ir::Value condition);

/// Whether `conclusion` holds wherever `premise` does.
bool implies(const ir::Graph& graph, ir::Value premise, ir::Value conclusion);

}  // namespace kiln::shapes
