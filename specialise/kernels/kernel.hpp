// A *kernel* is one pass over memory: what the planner gives to a back end, which writes a function for it.
//
// A kernel has a graph of its own, without arrays. Reads have become `Load`s and results `Store`s, and the only
// collective that is left inside an element is `Fold`. Its *body* says which algorithm it is, and holds the regions
// that the algorithm calls.
//
// The host knows the extents of a body's counters before the launch, and those of the folds of a `Map` without axes. So
// a back end may size its grid by them. Any of them may be 0.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "staging/ir/graph.hpp"

namespace kiln::kernels {

/// Values at each point of an index space. `axes` are counters, of which the last moves fastest.
struct Elements {
  Values axes;
  Values results;
};

inline Elements elements_of(const ir::Region& region) { return {region.parameters, region.results}; }

/// Performs its results, which are `Store`s, at each point. Axes that they use only as one row-major position have been
/// merged. `find_rows` finds the folds along its rows.
///
/// Without axes it is a fold of a whole array: at most one `Fold` lies outside all loops and branches, and the stores
/// finish its result. If that fold's elements store too, one of its results stands among the stores, so that it runs.
using Map = Elements;

/// See `ir::Scan`. It always runs forwards. Its axes are (outer, scanned, inner), and along the last axis of an array
/// just (outer, scanned). For a vector, the outer one is 1 long.
struct Scan {
  ir::Region element;
  ir::Region combine;

  bool exclusive = false;
  Values initial = {};     ///< Exclusive only.
  ir::Region store = {};   ///< Counters like the element's, and the prefix's fields, to `Store`s.
  ir::Region finish = {};  ///< Exclusive only: the total's fields to `Store`s. It runs once, also for no elements.

  [[nodiscard]] bool is_along_rows() const { return element.parameters.size() == 2; }
};

/// See `ir::SegmentedFold`. Nothing is read or stored where `guard` is false, but it is always computed.
struct SegmentedFold {
  ir::Region element;
  ir::Region combine;
  ir::Region start;
  Value guard = {};
  Values initial;
  ir::Region store;  ///< A segment's counter and its fields to `Store`s.
};

/// Where one field of an array lies: element `i` is at `i * stride + offset`, in units of the field's type.
struct FieldPlace {
  std::size_t buffer = 0;
  Index stride = 1;
  Index offset = 0;
};

/// The updates of an `ir::Permute`. An earlier `Map` has written the defaults.
struct Scatter {
  ir::Region element;  ///< Its last result is the position, or -1.
  ir::Region combine;
  Value size = {};  ///< The target's count of elements; on the host.
  std::vector<FieldPlace> target;
};

/// See `ir::Filter`. The output has room for every element, but only kept positions may be stored to.
struct Filter {
  ir::Region element;  ///< Its last result says whether to keep it.
  ir::Region store;    ///< A position's counter and the fields to `Store`s.
  ir::Region finish;   ///< The count of kept elements to `Store`s. It runs once, also for no elements.

  [[nodiscard]] Span fields() const { return Span(element.results).first(element.results.size() - 1); }
};

/// See `ir::Sort`. Its axes are (row, column), and for a vector just the column.
struct Sort {
  ir::Region element;
  ir::Region key;
  ir::Region store;  ///< Counters like the element's, and the fields, to `Store`s.

  [[nodiscard]] bool has_rows() const { return element.parameters.size() == 2; }
};

using Body = std::variant<Map, Scan, SegmentedFold, Scatter, Filter, Sort>;

/// Memory that `Load`s and `Store`s name by position. No kernel loads from a buffer that it stores to, and two buffers
/// overlap only where a `Map` stores each element over the one that it has just loaded. An update's `Map` stores to
/// only some places of its buffer, and must leave the others as they are.
struct Buffer {
  std::string name;
  ScalarType type = ScalarType::u8;  ///< That of its first field. Accesses to other fields have their own.
  bool written = false;
  bool aligned = false;  ///< To 64 bytes. A user's memory is only known to be aligned as its element is.
};

/// A scalar from outside the kernel.
struct Input {
  std::string name;
  Value value = {};  ///< An `Argument`.
  /// Passed as a value and then an address, from which the kernel reads it instead unless that is null.
  bool may_be_on_device = false;
};

struct Kernel {
  std::string name;  ///< A unique identifier that says what it does and where it came from, as `fold_dot_cpp_12`.
  Graph graph;
  Body body;
  std::vector<Buffer> buffers;
  std::vector<Input> inputs;
  Value workers = {};    ///< The input that counts the GPU's multiprocessors or the CPU's threads.
  bool reports = false;  ///< Whether it has a `Report`, and so takes the fault record.
  bool gated = false;    ///< CUDA only: whether it lies in a loop that the host runs ahead in, and so takes a `Gate`.
};

/// Every value that a body computes, as roots for a traversal.
Values roots_of(const Body& body);

}  // namespace kiln::kernels
