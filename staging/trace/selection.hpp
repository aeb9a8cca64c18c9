// The part of an array that the entries of `xs(...)` or `xs.at(...)` choose: its shape, and where its elements lie.
//
//   m(2, range(1, end, 3), newaxis)     has the shape [(n + 1) / 3, 1], and its element (j, 0) is m(2, 1 + 3 j)
#pragma once

#include <optional>
#include <vector>

#include "staging/trace/shapes.hpp"

namespace kiln::trace {

class Selection {
 public:
  Selection(const Builder& b, const PortValues& xs, const Entries& entries);

  /// An index into the array, and the checks of the user's positions in it.
  struct Place {
    Values indices;
    IndexCheck check;
  };

  [[nodiscard]] const Values& extents() const { return extents_; }
  [[nodiscard]] Place place_of(const Values& at) const;

  /// The entries that are single positions, and their checks.
  [[nodiscard]] const Values& positions() const { return positions_; }
  [[nodiscard]] const IndexCheck& check_of_positions() const { return check_; }

  /// Whether an array gives positions, which may then repeat or be out of range. Those from a mask do neither.
  [[nodiscard]] bool has_array_of_positions() const { return listing_ && listing_->mask_extents.empty(); }

  /// Whether it is all of the array, as it stands.
  [[nodiscard]] bool is_whole() const { return is_whole_; }

 private:
  /// The index along one axis of the array: `start`, plus `step` times the part's index along `follows`.
  struct Line {
    Value start = {};
    std::optional<std::size_t> follows = {};
    Index step = 1;
  };

  /// The entry that is an array. A mask is held as the row-major positions at which it is true.
  struct Listing {
    PortValues positions;
    Values mask_extents;
    std::size_t axis = 0;       ///< The first of the array's axes that it stands for.
    std::size_t part_axis = 0;  ///< The first of the part's.
  };

  void add(const Entry& entry);
  void add_range(const Entry& entry, Value extent);
  void add_array(const PortValues& entry);

  const Builder& b_;
  Values array_extents_;
  Values extents_;
  std::vector<Line> lines_;
  std::optional<Listing> listing_;
  Values positions_;
  IndexCheck check_;
  bool is_whole_ = true;
};

/// The one entry, if it is a mask with the rank of `xs`.
std::optional<PortValues> lone_mask(const Builder& b, const PortValues& xs, const Entries& entries);

/// The shape that a mask shares with the axes that it stands for.
Values masked_extents(const Builder& b, const Values& extents, const PortValues& mask);

}  // namespace kiln::trace
