// Writes the lambdas through which the prelude's algorithms take elements and store results: see prelude/loops.hpp.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "specialise/cpu/lanes.hpp"

namespace kiln::cpu {

/// What is done for each of `count` columns from `first`.
struct Columns {
  ir::Value counter = {};
  std::string first;
  std::string count;
  ir::Values values;
  /// Says what the values' other variables are in each lane.
  std::function<void(Lanes&)> prepare = {};
  /// Uses the values, or their simpler forms, in a lane.
  std::function<void(const Lanes&, Span values)> action = {};
  /// If set, the flag that says whether stores to consecutive places go past the caches.
  std::string streaming = {};
  /// Whether other work comes between two calls, during which the next one's memory should arrive.
  bool read_ahead = false;
};

/// Writes vectorised loops over the columns, with those at the edges of an array apart from the others.
void write_columns(Writer& out, const Columns& columns);

/// Declares the flag for `Columns::streaming`, for stores at each point of `axes`. Empty if it could not be true.
std::string write_streaming_flag(Writer& out, Span stores, Span axes);

/// Declares `row(r)`, which defines all axes but the last, and returns the span that `body` writes. `last` is the
/// span's parameter after `first` and `count`, if any.
std::string write_rows(Writer& out, Span axes, Span values, std::string_view last, const Context& context,
                       const std::function<void(Columns)>& body);

/// Declares the rows of an element's region. The sink takes the first `fields` results as a record, and then those
/// others that are not stores.
std::string write_source_rows(Writer& out, const ir::Region& element, std::size_t fields, bool read_ahead = true);

/// Declares the rows of a region from `axes` counters and then fields, to stores.
std::string write_store_rows(Writer& out, const ir::Region& store, std::size_t axes);

}  // namespace kiln::cpu
