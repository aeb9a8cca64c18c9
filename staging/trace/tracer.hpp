// The state of one trace, and the functions of the user's that are running within it.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_set>
#include <vector>

#include <kiln/detail/trace.hpp>

#include "staging/ir/program.hpp"
#include "staging/trace/extents.hpp"

namespace kiln::trace {

/// One running function of the user's: the staged function itself, a branch, a loop's step or an element function.
struct Scope {
  std::uint64_t serial = 0;  ///< Greater than those of the scopes around it.
  Location location = {};
  bool in_element = false;
  Value reached = {};                ///< Whether the branches and loops around it run it.
  Value reached_outside = {};        ///< The same, of those that lie outside all element functions.
  bool is_element_function = false;  ///< Whether it is one itself, and not a branch or a loop within one.
  std::size_t earlier_nodes = 0;     ///< The size of the graph when it began.
  std::size_t outside_nodes = 0;     ///< The same, of the innermost scope that lies outside all element functions.
};

/// What the staged function, a loop's step or an element function has done so far besides computing. See effects.hpp.
struct Effects {
  Value sound = {};                      ///< True, or poison if an assertion has failed.
  Value prints = {};                     ///< Whether it has printed a line.
  std::optional<Value> first_line = {};  ///< Stands for the count of lines before it began. Made when first needed.
  std::optional<Value> lines = {};       ///< The count now; nothing if it has no `Print`.
};

struct TracedFunction {
  Value function = {};
  std::uint64_t scope = 0;  ///< Where it may be called.
};

/// The calling thread's current trace for as long as it lives. It hides any earlier one.
class Tracer {
 public:
  explicit Tracer(Location where);
  ~Tracer();
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;

  /// Null if this thread is not tracing.
  static Tracer* current();

  /// Whether the scope with this serial is still running.
  [[nodiscard]] bool is_open(std::uint64_t serial) const;

  /// Makes a shape `Check` a requirement if it is sure to be reached, and throws at once if it must fail. Returns
  /// whether the rest of the program may assume its condition, which it may not if a fault could spoil the check.
  bool require(Value check);

  [[nodiscard]] bool is_required(Value check) const { return required_.contains(check); }

  /// A library's position in `Program::libraries`, to which it is added if it is new.
  std::size_t number_of(std::shared_ptr<runtime::Library> library);

  ir::Program program;
  std::vector<Scope> scopes;
  std::deque<Effects> effects;
  std::unordered_set<Value> loop_counters;
  ExtentFacts extents;
  std::map<std::tuple<const void*, std::uint64_t, std::string>, TracedFunction> functions;
  bool has_nested_regions = false;  ///< Whether an element function holds collectives or control.

 private:
  bool may_fault(Value value);

  Tracer* hidden_;
  std::unordered_set<Value> required_;
  std::vector<bool> may_fault_;  ///< For each node so far: whether it uses a `Check` for a fault.
};

/// A scope within the current one, for as long as this lives.
class Entered {
 public:
  Entered(Tracer& tracer, Scope scope);
  ~Entered() { tracer_.scopes.pop_back(); }
  Entered(const Entered&) = delete;
  Entered& operator=(const Entered&) = delete;

 private:
  Tracer& tracer_;
};

/// `where` if it lies in the user's code, else the place of the enclosing operation.
Location resolve(Location where);

/// Rejects a value whose function has returned, or that belongs to another trace.
void require_in_scope(const Staged& x, Location where);

}  // namespace kiln::trace
