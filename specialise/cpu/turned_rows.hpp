// Lets each lane have a short row of its own, and still load whole vectors.
//
// In `for each row i: fold (k) { m[i, k] }`, the elements that the lanes need at one step lie a row apart, and loading
// them one by one takes longer than the fold. So a strip of rows is first *turned*, as in a transposition, into an
// array in which they lie side by side. See `TurnedRows` in prelude/transpose.hpp.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "specialise/cpu/writer.hpp"

namespace kiln::cpu {

/// Loads that between them take a short run of neighbours for each lane.
struct ShortRows {
  std::vector<std::pair<Value, Index>> loads;  ///< Each with its place in the run, in ascending order.
  std::optional<Value> step = {};              ///< If set, there is one load, and this counter gives its place.
  Index longest = 0;
};

/// Whether a load walks along a short row as `step` counts, and has another row for each value of `counter`.
bool walks_short_row(const Graph& graph, Value load, Value step, Value counter);

/// The rows worth turning, where the lanes take neighbouring values of `counter`.
std::vector<ShortRows> find_short_rows(const Graph& graph, Span values, Value counter);

/// The most lanes whose rows stay in the first-level cache.
Index most_lanes_for(const Graph& graph, const std::vector<ShortRows>& rows);

/// While it lives, the writer takes those loads from turned copies.
class TurnedRows {
 public:
  struct Strip {
    Value counter = {};
    std::string first;
    std::string count;
    std::string lane;
    Index width = 0;
  };

  TurnedRows(Writer& out, const std::vector<ShortRows>& rows, const Strip& strip);
  TurnedRows(const TurnedRows&) = delete;
  TurnedRows& operator=(const TurnedRows&) = delete;
  ~TurnedRows();

 private:
  Writer& out_;
  Values loads_;
};

}  // namespace kiln::cpu
