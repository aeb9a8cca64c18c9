// Writes the lambdas through which the prelude's algorithms take elements and store results: see prelude/loops.hpp.
#pragma once

#include <functional>
#include <string>

#include "specialise/cpu/lanes.hpp"

namespace kiln::cpu {

/// To *stream* is to write past the caches, which saves reading a result's memory first. This is the name of the flag
/// that says whether stores to consecutive places do so; nothing if they never do.
using Streaming = std::optional<std::string>;

/// What is done for each of `count` columns from `first`.
struct Columns {
  Value counter = {};
  std::string first;
  std::string count;
  Values values;
  /// Says what the values' other variables are in each lane.
  std::function<void(Lanes&)> prepare = {};
  /// Uses the values, or their simpler forms, in a lane.
  std::function<void(const Lanes&, Span values)> action = {};
  Streaming streaming = {};
  /// Whether other work comes between two calls, during which the next one's memory should arrive.
  bool read_ahead = false;
};

/// Writes vectorised loops over the columns, with those at the edges of an array apart from the others.
void write_columns(Writer& out, const Columns& columns);

/// Declares that flag, for stores at each point of `axes`.
Streaming write_streaming_flag(Writer& out, Span stores, Span axes);

/// Declares a lambda from a row's number to its *span*: a lambda that works on `count` columns from `first`, and whose
/// code `body` writes. `last` is the span's third parameter, if it has one.
std::string write_rows(Writer& out, Span axes, Span values, std::string_view last, const Context& context,
                       const std::function<void(Columns)>& body);

/// Declares the rows of an element's region. The sink takes the first `fields` results as a record, and then those
/// others that are not stores.
std::string write_source_rows(Writer& out, const ir::Region& element, std::size_t fields, bool read_ahead = true);

/// Declares the rows of a region from `axes` counters and then fields, to stores.
std::string write_store_rows(Writer& out, const ir::Region& store, std::size_t axes);

}  // namespace kiln::cpu
