// Poison as ordinary values.
//
// A *tag* says whether a value is poison, and why. It is a list of scalars: whether something failed, the number of
// its site, and the site's details. A result of arithmetic is poison if any operand is, but merging tags at each
// operation would double the program. So the pass only remembers, for each value, the list of tags that spoil it: its
// *causes*. They are merged into one tag only where the value passes into or out of a region.
#pragma once

#include <map>
#include <vector>

#include "staging/ir/builder.hpp"

namespace kiln::passes {

struct Poison {
  std::vector<std::size_t> causes;  ///< Tags that spoil the whole value. Causes come before their consequences.
  Values elements = {};             ///< An array's own tag for each element, as arrays; or none.
};

class Tags {
 public:
  Tags(const ir::Builder& b, std::size_t detail_count) : b_(b), graph_(b.graph()), width_(detail_count + 2) {}

  /// The count of values in a whole tag.
  [[nodiscard]] std::size_t width() const { return width_; }

  [[nodiscard]] static ScalarType type_of_part(std::size_t k) { return k == 0 ? ScalarType::boolean : ScalarType::i64; }

  /// The poison of a tag, of scalars or of arrays. `is_fault` is false if it can only be a shape error.
  Poison from_tag(Values tag, bool is_fault);

  /// The poison of a scalar that needs both.
  Poison either(const Poison& a, const Poison& b);

  /// The poison of `select(condition, yes, no)`, that of the condition aside.
  Poison chosen(Value condition, const Poison& yes, const Poison& no);

  /// The poison of one element of an array.
  Poison of_element(const Poison& array, Value guard, Span indices);

  /// One whole tag for a value: of scalars, or of arrays with these extents.
  Values to_tag(const Poison& poison, Span extents = {});

  /// The poison of the first point of these counters that has any.
  Poison first_over(const Values& counters, const Poison& poison);

  /// The poison of the first element that has any of its own.
  Poison first_in(const Poison& array, Span extents);

  /// The poison of an array as one value, which the first of its elements' faults spoils.
  Poison of_whole(const Poison& array, Span extents);

  /// The part of a scalar's poison that depends on these counters.
  [[nodiscard]] Poison varying(Poison poison, const Values& counters) const;

  /// A scalar, after reporting its poison.
  Value reported(Value value, const Poison& poison, const Values& anchors);

 private:
  struct Cause {
    Values tag;  ///< May be short: missing details are zero.
    bool is_fault = false;
  };

  Values first_of(const Values& a, const Values& b);
  Values whole(Values tag);
  [[nodiscard]] bool has_fault(const Poison& poison) const;

  const ir::Builder& b_;
  Graph& graph_;
  std::size_t width_;
  std::vector<Cause> causes_;
  std::map<Values, std::size_t> numbers_;
  std::size_t reports_ = 0;
};

}  // namespace kiln::passes
