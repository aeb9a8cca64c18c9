// Runs of bytes, and a map from them to values. The driver gives each GPU's memory addresses of its own, so an address
// alone says which memory is meant.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <utility>

namespace kiln::jobs {

struct Region {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;

  [[nodiscard]] std::size_t bytes() const { return end - begin; }
  [[nodiscard]] bool empty() const { return begin == end; }
  [[nodiscard]] std::byte* data() const { return reinterpret_cast<std::byte*>(begin); }
  [[nodiscard]] Region within(Region other) const {
    const std::uintptr_t first = std::max(begin, other.begin);
    return {first, std::max(first, std::min(end, other.end))};
  }
  [[nodiscard]] bool overlaps(Region other) const { return !within(other).empty(); }
  bool operator==(const Region&) const = default;
};

/// A value for each byte, held as disjoint pieces. Bytes whose value is blank, which is `T{}`, take no room.
template <class T>
class RegionMap {
 public:
  /// Calls `f(part, value)` for consecutive parts that make up the region, for as long as it gives true.
  template <class F>
  void read_while(Region region, F f) const {
    static const T blank = {};
    auto piece = pieces_.upper_bound(region.begin);
    while (!region.empty()) {
      const bool inside = piece != pieces_.end() && piece->second.begin <= region.begin;
      const std::uintptr_t border = piece == pieces_.end() ? region.end : inside ? piece->first : piece->second.begin;
      const Region part = region.within({region.begin, border});
      if (!f(part, inside ? (piece++)->second.value : blank)) return;
      region.begin = part.end;
    }
  }

  /// The same, for all parts.
  template <class F>
  void read(Region region, F f) const {
    read_while(region, [&](Region part, const T& value) { return f(part, value), true; });
  }

  /// The first part of the region that is not blank. Empty if there is none.
  [[nodiscard]] Region first_in(Region region) const {
    const auto piece = pieces_.upper_bound(region.begin);
    return piece != pieces_.end() ? region.within({piece->second.begin, piece->first}) : Region{};
  }

  /// Like `read`, but `f` may change the values. Neighbours that it makes equal become one piece.
  template <class F>
  void update(Region region, F f) {
    if (region.empty()) return;
    split_at(region.end);
    auto piece = split_at(region.begin);
    while (!region.empty()) {
      if (piece == pieces_.end() || piece->second.begin > region.begin) {
        const std::uintptr_t end = piece == pieces_.end() ? region.end : std::min(region.end, piece->second.begin);
        piece = pieces_.emplace_hint(piece, end, Piece{region.begin, T{}});
      }
      f(Region{region.begin, piece->first}, piece->second.value);
      region.begin = piece->first;
      piece = piece->second.value == T{} ? pieces_.erase(piece) : std::next(absorb_previous(piece));
    }
  }

  /// Makes the region one piece.
  void assign(Region region, T value) {
    if (region.empty()) return;
    const auto after = erase(region);
    pieces_.emplace_hint(after, region.end, Piece{region.begin, std::move(value)});
  }

  void clear(Region region) {
    if (!region.empty()) erase(region);
  }
  void clear() { pieces_.clear(); }

 private:
  struct Piece {
    std::uintptr_t begin;
    T value;
  };
  using Pieces = std::map<std::uintptr_t, Piece>;  ///< By their ends.

  /// Gives the first piece after the address.
  typename Pieces::iterator split_at(std::uintptr_t address) {
    const auto piece = pieces_.upper_bound(address);
    if (piece != pieces_.end() && piece->second.begin < address) {
      pieces_.emplace_hint(piece, address, piece->second);
      piece->second.begin = address;
    }
    return piece;
  }

  typename Pieces::iterator absorb_previous(typename Pieces::iterator piece) {
    if (piece == pieces_.begin()) return piece;
    const auto previous = std::prev(piece);
    if (previous->first != piece->second.begin || previous->second.value != piece->second.value) return piece;
    piece->second.begin = previous->second.begin;
    return pieces_.erase(previous);
  }

  typename Pieces::iterator erase(Region region) {
    const auto after = split_at(region.end);
    return pieces_.erase(split_at(region.begin), after);
  }

  Pieces pieces_;
};

}  // namespace kiln::jobs
