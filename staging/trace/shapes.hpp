// Constraints on shapes, and arithmetic on extents and indices.
//
// A constraint gives the extents that its operation must go on with. They are 0 if it fails, so nothing is read.
#pragma once

#include <string>
#include <string_view>

#include "staging/trace/builder.hpp"

namespace kiln::trace {

/// `extents`, if `condition` holds. `problem` has a `{}` where each of the `shapes` is to be shown.
Values constrain(const Builder& b, Value condition, Values extents, std::string_view problem,
                 const std::vector<Values>& shapes);

/// The common extents of `left` and `right`, which must be equal. For `remedy`, see `ir::Site`.
Values equate(const Builder& b, const Values& left, const Values& right, std::string_view problem,
              const std::vector<Values>& shapes, std::string_view remedy = {});

/// What an extent is if its checks pass.
Value unchecked(const Builder& b, Value extent);

/// Whether indices that are not negative lie within these extents.
Value is_within(const Builder& b, const Values& at, const Values& extents);

/// Extents that must not be negative, and whose product must not overflow.
Values validate(const Builder& b, const Values& extents);

/// The smallest extents of the arrays.
Values intersect(const Builder& b, const Ports& arrays);

/// The count of elements, or -1 if the extents are not valid.
Value checked_size(const Builder& b, const Values& extents);

/// A negative axis counts from the last. Rejects one that the array lacks.
std::size_t axis_of(const Builder& b, const PortValues& xs, int axis);

/// The fault checks for an index of the user's.
class IndexCheck {
 public:
  explicit IndexCheck(const Builder& b) : b_(b), in_range_(b.boolean(true)) {}

  /// Covers one axis of `extents`, and gives the index as an `Index`.
  Value add(Value index, const Values& extents, std::size_t axis);

  /// Covers every axis.
  Values add_all(Values indices, const Values& extents);

  [[nodiscard]] Value in_range() const { return in_range_; }

  /// `value` if every index is in range, else poison.
  [[nodiscard]] Value checked(Value value) const;

  /// A read, guarded and checked.
  [[nodiscard]] Values read(const PortValues& xs, const Values& indices) const;

 private:
  struct Axis {
    Value in_range;
    Values details;
    std::string message;
  };

  const Builder& b_;
  Value in_range_;
  std::vector<Axis> axes_;
};

}  // namespace kiln::trace
