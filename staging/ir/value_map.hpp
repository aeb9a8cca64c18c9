// A map from the values of a graph to small things, for the tables that may come to hold every node.
//
// A hash table allocates for each entry, and scatters neighbours, which are used together, all over memory. A plain
// array costs as much as the whole graph, even to look at a corner of it. This is an array whose pages exist only once
// written.
#pragma once

#include <optional>
#include <vector>

#include "staging/ir/lists.hpp"

namespace kiln::ir {

template <class T>
class ValueMap {
 public:
  /// Empty until it is assigned to. References stay valid.
  std::optional<T>& operator[](Value value) {
    const std::size_t page = index_of(value) / page_size;
    if (page >= pages_.size()) pages_.resize(page + 1);
    if (pages_[page].empty()) pages_[page].resize(page_size);
    return pages_[page][index_of(value) % page_size];
  }

  [[nodiscard]] std::optional<T> find(Value value) const {
    const std::size_t page = index_of(value) / page_size;
    if (page >= pages_.size() || pages_[page].empty()) return std::nullopt;
    return pages_[page][index_of(value) % page_size];
  }

 private:
  static constexpr std::size_t page_size = 512;

  std::vector<std::vector<std::optional<T>>> pages_;
};

}  // namespace kiln::ir
