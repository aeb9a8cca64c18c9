// Random expressions of the language, through its untyped layer.
//
// Every target must give the interpreter's bits, so the grammar keeps clear of what may differ. Floating products and
// sums of many terms take small integers only, inexact functions are rounded far from a step, the sign of a NaN is
// never seen, operators are associative, and those of `permute` commute. Only the laws round freely.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include <kiln/detail/trace.hpp>

#include "staging/ir/operations.hpp"
#include "tests/fuzz/recipe.hpp"

namespace kiln::fuzz {

using ir::Op;
using ir::ScalarType;
using trace::Derived;
using trace::List;
using trace::Staged;
using Types = std::vector<ScalarType>;

inline constexpr ir::Location nowhere = {};
inline constexpr int most_axes = 4;

/// Few enough that a sum of as many 8-bit numbers is exact in a float.
inline constexpr Index most_elements = 6000;

/// What an extent can be, on the sample's inputs.
struct Range {
  Index low = 0;
  Index high = 0;
};

struct Extent {
  Staged value;
  Range range;
};

struct Array {
  Staged value;
  std::vector<Range> ranges;

  [[nodiscard]] int rank() const { return static_cast<int>(ranges.size()); }
  [[nodiscard]] Types types() const { return value.field_types(); }
  [[nodiscard]] Extent extent(int axis) const { return {trace::extent_of(value, axis, nowhere), ranges[axis]}; }
  [[nodiscard]] std::vector<Extent> extents() const;
  [[nodiscard]] Range size() const;
};

/// What an expression may use.
struct Context {
  List scalars = {};
  List counters = {};
  std::vector<Array> arrays = {};
  Index work = 40'000;               ///< Roughly, the most elements that one evaluation of it may visit.
  const Context* outside = nullptr;  ///< In an element function, the context around the outermost.
  bool may_fail = false;             ///< Whether to leave reads, divisions and shapes unguarded.

  /// For a function that runs this often.
  [[nodiscard]] Context repeated(Index times) const;

  /// For an element function that runs this often, and can also use the fields of these elements.
  [[nodiscard]] Context in_element(Index times, const List& elements) const;

  /// The same, for a function of an index.
  [[nodiscard]] Context at_index(Index times, const List& index) const;
};

template <class Result>
struct Rule {
  std::uint64_t weight;
  Result (*make)(Dice dice, const Context& context);
};

// ---- Small steps: values.cpp ----

Staged compute(Op op, const List& operands);
Staged compute(Derived op, const List& operands);
Staged select(const Staged& condition, const Staged& a, const Staged& b);
Staged cast(const Staged& x, ScalarType type);
Staged number(ScalarType type, Index value);
Staged index(Index value);
Staged join(const List& parts);
List fields_of(const Staged& x);
ScalarType type_of(const Staged& x);
Staged is_positive(const Staged& count);

/// An element of these types, made of the fields of `x` in turn.
Staged convert(const Staged& x, const Types& types);

/// An integer from -128 to 127, in the type of `x` if that is floating. Anything else stays as it is.
Staged tame(const Staged& x);

/// Often one of the type's awkward values.
ir::Bits any_bits(ScalarType type, std::uint64_t entropy);

ScalarType any_type(Dice& dice, ir::Domain domain = ir::Domain::any);
Types any_types(Dice& dice);

/// 0, 1, or just around a power of two, where the thresholds lie.
Index any_length(Dice& dice, Index most);

// ---- Scalars: scalars.cpp and math.cpp ----

Staged any_scalar(Dice dice, const Context& context);
Staged any_scalar(Dice dice, const Context& context, ScalarType type);
Staged any_condition(Dice dice, const Context& context);
Staged any_element(Dice dice, const Context& context);
Staged any_element(Dice dice, const Context& context, const Types& types);

/// A position below `extent`. If that is 0, it is a fault.
Staged any_position(Dice dice, const Context& context, const Staged& extent);

Staged any_table_operation(Dice dice, const Context& context);
Staged any_derived_operation(Dice dice, const Context& context);

// ---- Arrays: arrays.cpp and collectives.cpp ----

/// It has no more elements than the context's work allows.
Array any_array(Dice dice, const Context& context);
Array any_array(Dice dice, const Context& context, int rank);

Extent any_extent(Dice dice, const Context& context, Index most);
std::vector<Extent> any_shape(Dice dice, const Context& context, int rank);

Array generate(const std::vector<Extent>& shape, const std::function<Staged(const List& index)>& f);
Array map(const Array& xs, const std::function<Staged(const Staged& element)>& f);
Array convert(const Array& xs, const Types& types);

/// The array, with one more position along the axis if it might have none.
Array non_empty(const Array& xs, int axis);

Staged any_fold(Dice dice, const Context& context);
Staged any_reduction(Dice dice, const Context& context);
Array any_axis_fold(Dice dice, const Context& context);
Array any_matmul(Dice dice, const Context& context);

/// A scan, permute, filter or sort, none of which may depend on an element.
Array any_stored_array(Dice dice, const Context& context);

// ---- Parts and slices: parts.cpp ----

Array any_part(Dice dice, const Context& context);

/// An array after some steps that keep its shape: updates, loops and branches, also of each slice in a `vmap`. That is
/// how scans, sorts and loops over arrays come to depend on an element.
Array any_steps(Dice dice, const Context& context);

// ---- Laws: rounding.cpp ----

/// A zero or an array of zeros, as the difference of two readings of something that was rounded.
Staged any_law(Dice dice, const Context& context);

}  // namespace kiln::fuzz
