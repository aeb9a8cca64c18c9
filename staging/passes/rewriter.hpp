// Copies values from one graph to another, on demand and simplified. Passes override what they do differently.
//
// One node may be copied many times, once for each *scope*: a region with its parameters bound. That is how an
// element function is inlined at an index, in time linear in the result. Nothing recurses. A `rewrite` that finds an
// operand not yet copied gives up, and is called again once it is.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "staging/ir/graph.hpp"

namespace kiln::passes {

class Rewriter {
 public:
  Rewriter(const ir::Graph& source, ir::Graph& target);
  Rewriter(const Rewriter&) = delete;
  Rewriter& operator=(const Rewriter&) = delete;
  virtual ~Rewriter() = default;

  ir::Value operator()(ir::Value value);
  ir::Values operator()(std::span<const ir::Value> values);

  /// Decides the copy of a value, wherever no region that is being copied binds its variables.
  void replace(ir::Value value, ir::Value copy);

  /// The results of a region that lies outside all others, for these arguments.
  ir::Values instantiate(ir::Value node, std::size_t region, const ir::Values& arguments);

  /// A region that lies outside all others, with new parameters.
  ir::Region copy_region(ir::Value node, std::size_t region);

 protected:
  enum class Scope : std::size_t { outermost };

  /// For each parameter, its copy. Those that have none get a new counter or variable.
  using Arguments = std::vector<std::optional<ir::Value>>;

  /// The copy of a value, or nothing if a `need` has failed. `scope` is the outermost in which it can be computed.
  virtual std::optional<ir::Value> rewrite(Scope scope, ir::Value value) {
    return rebuild(scope, value, source()[value]);
  }

  /// The plain copy of `node`, which is that of `value` or an edited one. Its regions get these scopes, or new ones.
  std::optional<ir::Value> rebuild(Scope scope, ir::Value value, const ir::Node& node,
                                   std::span<const Scope> inner = {});

  /// The copies of these values, or nothing if some are still to be made.
  std::optional<ir::Values> need(Scope scope, std::span<const ir::Value> values);
  std::optional<ir::Value> need(Scope scope, ir::Value value);

  /// The scope of a node's region. Where the guard is false, what is copied in it reads nothing and reports nothing.
  Scope enter(Scope scope, ir::Value node, std::size_t region, const Arguments& arguments = {},
              std::optional<ir::Value> guard = {});

  /// A `Read` of a `Generate`'s result, as that element computed in place.
  std::optional<ir::Value> inline_read(Scope scope, const ir::Node& read);

  /// The outermost scope in which a value can be computed.
  Scope owner(Scope scope, ir::Value value);

  /// The guard for the copy of a `Read` or a `Load`, given its copied guard and position. An access is in range only
  /// while its counters are. A copy that has lost one could leave that loop, so it asks whether the loop runs at all.
  ir::Value access_guard(Scope scope, const ir::Node& access, std::span<const ir::Value> copies);

  [[nodiscard]] const ir::Graph& source() const { return source_; }
  [[nodiscard]] ir::Graph& target() const { return target_; }

 private:
  struct Bindings {
    Scope parent = Scope::outermost;
    std::span<const ir::Value> parameters;
    ir::Value guard = {};
    std::unordered_map<ir::Value, ir::Value> copies;
  };

  Bindings& at(Scope scope) { return scopes_[static_cast<std::size_t>(scope)]; }
  ir::Values finish(Scope scope, std::span<const ir::Value> values);
  void apply_guard(Scope scope, ir::Node& copy);
  ir::Value guarded_count(Scope scope, ir::Value original, ir::Value copy);

  const ir::Graph& source_;
  ir::Graph& target_;
  std::deque<Bindings> scopes_;
  std::map<std::tuple<Scope, ir::Value, std::size_t, Arguments, ir::Value>, Scope> entered_;
  std::vector<std::pair<Scope, ir::Value>> pending_;
};

/// Copies of `values` in the same graph, simplified, with each of `from` replaced by its partner in `to`.
ir::Values substitute(ir::Graph& graph, std::span<const ir::Value> values, std::span<const ir::Value> from,
                      std::span<const ir::Value> to);

}  // namespace kiln::passes
