// Finds the values of a graph by their nodes' hashes. Each pass adds every node to a new graph, so this is the
// compiler's busiest table. It is one array, as a table with an allocation for each entry misses the cache far more.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "staging/ir/node.hpp"

namespace kiln::ir {

class ValueTable {
 public:
  /// A value with this hash that `is_wanted` accepts.
  template <class Predicate>
  [[nodiscard]] std::optional<Value> find(std::size_t hash, const Predicate& is_wanted) const {
    if (slots_.empty()) return std::nullopt;
    const Key key = key_of(hash);
    for (std::size_t k = wrap(key); slots_[k].key != vacant; k = wrap(k + 1)) {
      if (slots_[k].key == key && is_wanted(slots_[k].value)) return slots_[k].value;
    }
    return std::nullopt;
  }

  void insert(std::size_t hash, Value value) {
    if (2 * count_ >= slots_.size()) grow();
    place({key_of(hash), value});
    ++count_;
  }

 private:
  using Key = std::uint32_t;
  static constexpr Key vacant = 0;

  struct Slot {
    Key key = vacant;
    Value value = {};
  };

  /// Mixes all of the hash into 31 bits, and sets the other so that no key is `vacant`.
  static Key key_of(std::size_t hash) { return static_cast<Key>(hash * 0x9E3779B97F4A7C15U >> 33) | 1U << 31; }

  [[nodiscard]] std::size_t wrap(std::size_t k) const { return k & (slots_.size() - 1); }

  void place(Slot slot) {
    std::size_t k = wrap(slot.key);
    while (slots_[k].key != vacant) k = wrap(k + 1);
    slots_[k] = slot;
  }

  void grow() {
    std::vector<Slot> other(slots_.empty() ? 64 : 2 * slots_.size());
    other.swap(slots_);
    for (const Slot& slot : other) {
      if (slot.key != vacant) place(slot);
    }
  }

  std::vector<Slot> slots_;  ///< A power of two, at most half full. An entry lies at or after the slot of its key.
  std::size_t count_ = 0;
};

}  // namespace kiln::ir
