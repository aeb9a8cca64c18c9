// What passes share when they make one program from another.
#pragma once

#include <functional>
#include <vector>

#include "staging/ir/program.hpp"

namespace kiln::passes {

/// Gives `target` the parameters, results and requirements of `source`, as `copy` translates them.
void copy_interface(const ir::Program& source, ir::Program& target, const std::function<ir::Value(ir::Value)>& copy);

/// The roots, and the parameters that they do not use.
ir::Values interface_of(const ir::Program& program);

/// For passes that copy each node once, in ascending order.
class Copies {
 public:
  Copies(const ir::Graph& source, ir::Graph& target) : target_(target), copies_(source.size()) {}

  ir::Value& operator[](ir::Value value) { return copies_[ir::index_of(value)]; }
  ir::Values operator()(std::span<const ir::Value> values);

  /// The node in terms of the copies so far.
  ir::Node translate(ir::Node node);

  /// Adds a translated node, simplified. A counter or variable is a new one.
  ir::Value add(ir::Node node);

 private:
  ir::Graph& target_;
  ir::Values copies_;
};

/// Whether an array of this layout is just its one field's scalars.
bool is_dense(const ir::Port& port);

ir::Value read(ir::Graph& graph, ir::Value array, std::span<const ir::Value> indices);

/// An array for each value that `element` gives for the counters. After fusion it needs a reason to be stored.
ir::Values generate(ir::Graph& graph, std::span<const ir::Value> extents, ir::Location location,
                    const std::function<ir::Values(const ir::Values& counters)>& element,
                    std::string_view stored_because = {});

template <class T, class Range>
void append(std::vector<T>& to, const Range& more) {
  to.insert(to.end(), more.begin(), more.end());
}

}  // namespace kiln::passes
