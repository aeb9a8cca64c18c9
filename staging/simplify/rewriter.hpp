// Copies values from one graph to another, simplified, and can copy one node many times. That is what inlining needs:
//
//   t = generate (i) { f(xs[i]) }
//   generate (j) { t[j] + t[j + 1] }     becomes     generate (j) { f(xs[j]) + f(xs[j + 1]) }
//
// Here the first element function is copied twice. Each time is a *scope*: a region, with values for its parameters,
// and a table of the copies made in it. A node is copied in the outermost scope that has all its variables, so what
// does not use `i` is copied only once. A pass derives from this class, and overrides `rewrite`.
//
// Only what the results need is copied, starting from them. A chain of operations can be too long for recursion, so
// `rewrite` asks for each operand's copy with `need`. If that is missing it returns nothing, and is called again later.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "staging/simplify/simplify.hpp"

namespace kiln::simplify {

class Rewriter {
 public:
  Rewriter(const Graph& source, Graph& target);
  Rewriter(const Rewriter&) = delete;
  Rewriter& operator=(const Rewriter&) = delete;
  virtual ~Rewriter() = default;

  Value operator()(Value value) { return finish(Scope::outermost, {&value, 1}).front(); }
  Values operator()(Span values) { return finish(Scope::outermost, values); }

  /// Decides the copy of a value, wherever no region that is being copied binds its variables.
  void replace(Value value, Value copy) { at(Scope::outermost).copies[value] = copy; }

  /// The results of a region that lies outside all others, for these arguments.
  Values instantiate(const ir::Region& region, const Values& arguments);

  /// A region that lies outside all others, with new parameters.
  ir::Region copy_region(const ir::Region& region);

 protected:
  enum class Scope : std::size_t { outermost };

  /// For each parameter, its copy. Those that have none get a new counter or variable.
  using Arguments = std::vector<std::optional<Value>>;

  /// The copy of a value, or nothing if a `need` has failed. `scope` is the outermost in which it can be computed.
  virtual std::optional<Value> rewrite(Scope scope, Value value) { return rebuild(scope, value, source()[value]); }

  /// The plain copy of `node`, which is that of `value` or an edited one. Its regions get these scopes, or new ones.
  std::optional<Value> rebuild(Scope scope, Value value, const Node& node, std::span<const Scope> inner = {});

  /// The copies of these values, or nothing if some are still to be made.
  std::optional<Values> need(Scope scope, Span values);
  std::optional<Value> need(Scope scope, Value value);

  /// The scope of one of a node's regions. Where the guard is false, what is copied in it reads and reports nothing.
  Scope enter(Scope scope, Value node, const ir::Region& region, const Arguments& arguments = {},
              std::optional<Value> guard = {});

  /// A `Read` of a `Generate`'s result, as that element computed in place.
  std::optional<Value> inline_read(Scope scope, const Node& read);

  /// The outermost scope in which a value can be computed.
  Scope owner(Scope scope, Value value);

  /// The guard for the copy of a `Read` or a `Load`, given the copies of its guard and then its position.
  ///
  /// `xs[i]` needs no guard inside a loop over `xs`. But if the copy no longer uses `i`, as in `xs[0 * i]`, it leaves
  /// the loop, and would then read an empty `xs` too. So its guard also asks whether that loop has any steps.
  Value access_guard(Scope scope, const Node& access, Span copies);

  [[nodiscard]] const Graph& source() const { return source_; }
  [[nodiscard]] Graph& target() const { return builder_.graph(); }
  [[nodiscard]] const Builder& builder() const { return builder_; }

 private:
  struct Bindings {
    Scope parent = Scope::outermost;
    Span parameters;
    Value guard = {};
    std::unordered_map<Value, Value> copies;
  };

  Bindings& at(Scope scope) { return scopes_[static_cast<std::size_t>(scope)]; }
  Scope open(Scope parent, const ir::Region& region, const Arguments& arguments, Value guard);
  Values finish(Scope scope, Span values);
  void apply_guard(Value guard, Node& copy);

  const Graph& source_;
  Builder builder_;
  std::deque<Bindings> scopes_;
  std::map<std::tuple<Scope, const ir::Region*, Arguments, Value>, Scope> opened_;
  std::vector<std::pair<Scope, Value>> pending_;
};

/// Copies of `values` in the same graph, simplified, with each of `from` replaced by its partner in `to`.
Values substitute(Graph& graph, Span values, Span from, Span to);

}  // namespace kiln::simplify
