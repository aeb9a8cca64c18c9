// Arithmetic that shapes a launch. It folds to a constant for known extents, and otherwise runs on the host at each
// call, so one formula serves both.
#pragma once

#include <optional>

#include "specialise/kernels/kernel.hpp"

namespace kiln::cuda {

/// An i64 or a condition in a kernel's graph.
class Size {
 public:
  Size(Graph& graph, Value value) : graph_(&graph), value_(value) {}

  [[nodiscard]] Value value() const { return value_; }
  [[nodiscard]] std::optional<Index> known() const { return graph_->known(value_); }
  [[nodiscard]] ir::Wide most() const { return graph_->bounds(value_).high; }
  [[nodiscard]] std::string text() const { return known() ? std::to_string(*known()) : "?"; }

  // clang-format off
  Size operator+(const auto& other) const { return apply(Op::add, other); }
  Size operator*(const auto& other) const { return apply(Op::multiply, other); }
  Size operator/(const auto& other) const { return apply(Op::divide, other); }
  Size operator%(const auto& other) const { return apply(Op::modulo, other); }
  Size operator<(const auto& other) const { return apply(Op::less, other); }
  Size operator>(const auto& other) const { return like(other) < *this; }
  Size operator>=(const auto& other) const { return !(*this < other); }
  Size operator&&(const Size& other) const { return apply(Op::logical_and, other); }
  Size operator!() const;

  [[nodiscard]] Size equals(const auto& other) const { return apply(Op::equal, other); }
  [[nodiscard]] Size at_most(const auto& other) const { return apply(Op::min, other); }
  [[nodiscard]] Size at_least(const auto& other) const { return apply(Op::max, other); }
  /// The pieces of this size that it takes to cover this one.
  [[nodiscard]] Size pieces_of(const auto& piece) const { return (*this + piece + -1) / piece; }
  /// This where the condition holds, else 0.
  [[nodiscard]] Size only_if(const Size& condition) const;
  // clang-format on

  /// The nearest powers of two. Both are 1 for 0.
  [[nodiscard]] Size power_below() const;
  [[nodiscard]] Size power_above() const { return (*this * 2 + -1).power_below(); }

 private:
  [[nodiscard]] Size like(Index constant) const { return {*graph_, graph_->index(constant)}; }
  [[nodiscard]] static Size like(const Size& size) { return size; }
  [[nodiscard]] Size apply(Op op, Index constant) const { return apply(op, like(constant)); }
  [[nodiscard]] Size apply(Op op, const Size& other) const;

  Graph* graph_;
  Value value_;
};

/// Whether the host can compute a value before the launch.
bool is_on_host(const kernels::Kernel& kernel, Value value);

/// The greatest power of two that is at most `x`, and 1 for less.
Index power_below(Index x);

}  // namespace kiln::cuda
