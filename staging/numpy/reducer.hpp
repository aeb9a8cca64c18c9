// An array whose axes are divided into those that a reduction folds away and those that it keeps.
#pragma once

#include "staging/numpy/support.hpp"

namespace kiln::trace::numpy {

/// A *group* is the elements that go into one result. It is named by its indices on the kept axes.
class Reducer {
 public:
  using Term = std::function<Values(const Values& element)>;

  Reducer(const Builder& b, PortValues xs, const Over& over);

  [[nodiscard]] const PortValues& array() const { return xs_; }

  /// The count of elements in a group.
  [[nodiscard]] Value count() const { return b_.product(folded_extents()); }
  [[nodiscard]] Values kept_extents() const { return of_axes(xs_.extents, kept_); }
  [[nodiscard]] Values folded_extents() const { return of_axes(xs_.extents, folded_); }

  /// The group of the element at these indices.
  [[nodiscard]] Values group_of(const Values& at) const { return of_axes(at, kept_); }

  /// Makes empty groups a `ShapeError`.
  void require_elements();

  /// The array of `f(group)`, or one element if no axis is kept.
  [[nodiscard]] PortValues each_group(const ElementFunction& f) const { return b_.generate(kept_extents(), f); }

  /// The element of a group at these indices on the folded axes.
  [[nodiscard]] Values element(const Values& group, const Values& within) const;

  /// The sum over a group of each field of `term`.
  [[nodiscard]] Values sum(const Values& group, const Term& term) const;

  /// The fold over a group of the one field of `term`.
  [[nodiscard]] Value fold(const Values& group, Op op, Value init, const Term& term = std::identity{}) const;

  /// The array with the kept axes and then one more, along which each group lies in row-major order.
  [[nodiscard]] Lines as_lines() const;

  /// What the user gets, with the folded axes back if they were asked for. The kept axes are the last of `results`.
  [[nodiscard]] Staged finish(const PortValues& results) const;

 private:
  const Builder& b_;
  PortValues xs_;
  AxisOrder folded_;
  AxisOrder kept_;
  AxisOrder order_;  ///< `kept_` and then `folded_`.
  bool keepdims_;
};

}  // namespace kiln::trace::numpy
