// Poison as ordinary values.
//
// A *tag* is a list of values: whether something failed, the number of its site, and the site's details. Tags are put
// together only where poison must cross into or out of a region. Elsewhere a value just lists the tags that it
// inherits, so arithmetic on a checked value costs nothing more.
#pragma once

#include <map>
#include <vector>

#include "staging/ir/graph.hpp"

namespace kiln::passes {

struct Poison {
  std::vector<std::size_t> causes;  ///< Tags that spoil the whole value. Causes come before their consequences.
  ir::Values elements = {};         ///< An array's own tag for each element, as arrays; or none.
};

class Tags {
 public:
  Tags(ir::Graph& graph, std::size_t detail_count) : graph_(graph), width_(detail_count + 2) {}

  /// The count of values in a whole tag.
  [[nodiscard]] std::size_t width() const { return width_; }

  [[nodiscard]] static ir::ScalarType type_of_part(std::size_t k) {
    return k == 0 ? ir::ScalarType::boolean : ir::ScalarType::i64;
  }

  /// The poison of a tag, of scalars or of arrays. `is_fault` is false if it can only be a shape error.
  Poison from_tag(ir::Values tag, bool is_fault);

  /// The poison of a scalar that needs both.
  Poison either(const Poison& a, const Poison& b);

  /// The poison of `select(condition, yes, no)`, that of the condition aside.
  Poison chosen(ir::Value condition, const Poison& yes, const Poison& no);

  /// The poison of one element of an array.
  Poison of_element(const Poison& array, ir::Value guard, std::span<const ir::Value> indices);

  /// One whole tag for a value: of scalars, or of arrays with these extents.
  ir::Values to_tag(const Poison& poison, std::span<const ir::Value> extents = {});

  /// The poison of the first point of these counters that has any.
  Poison first_over(const ir::Values& counters, const Poison& poison);

  /// The poison of the first element that has any of its own.
  Poison first_in(const Poison& array, std::span<const ir::Value> extents);

  /// The poison of an array as one value, which the first of its elements' faults spoils.
  Poison of_whole(const Poison& array, std::span<const ir::Value> extents);

  /// The part of a scalar's poison that depends on these counters.
  [[nodiscard]] Poison varying(Poison poison, const ir::Values& counters) const;

  /// A scalar, after reporting its poison.
  ir::Value reported(ir::Value value, const Poison& poison, const ir::Values& anchors);

 private:
  struct Cause {
    ir::Values tag;  ///< May be short: missing details are zero.
    bool is_fault = false;
  };

  ir::Values first_of(const ir::Values& a, const ir::Values& b);
  ir::Values whole(ir::Values tag);
  [[nodiscard]] bool has_fault(const Poison& poison) const;

  ir::Graph& graph_;
  std::size_t width_;
  std::vector<Cause> causes_;
  std::map<ir::Values, std::size_t> numbers_;
  std::size_t reports_ = 0;
};

}  // namespace kiln::passes
