// The decisions behind one random program, as a tree with a node for each expression.
//
// Any tree gives a well-typed program: a choice is taken modulo its range, and a missing one is 0, which is always the
// simplest. So a failure shrinks by cutting the tree, with no knowledge of the language.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <list>
#include <random>
#include <vector>

#include <kiln/detail/vocabulary.hpp>

namespace kiln::fuzz {

enum class Sort : std::uint8_t { part, scalar, array };

struct Recipe {
  Sort sort = Sort::part;
  std::vector<std::uint64_t> choices = {};
  std::list<Recipe> children = {};
  std::size_t choices_read = 0;  ///< The most that any `Dice` has read, like the next.
  std::size_t children_read = 0;
};

/// Reads one node of a recipe. With a source of randomness, it also writes what is missing. A copy reads the same
/// again.
class Dice {
 public:
  explicit Dice(Recipe& recipe, std::mt19937_64* random = nullptr, int depth = 0)
      : recipe_(&recipe), random_(random), depth_(depth) {}

  /// A number from 0 up to `count`, exclusive.
  Index below(Index count) { return static_cast<Index>(draw(static_cast<std::uint64_t>(count), true)); }
  Index between(Index low, Index high) { return low + below(high - low + 1); }
  bool one_in(Index count) { return below(count) == count - 1; }

  template <class Range>
  auto pick(const Range& range) {
    return *std::next(std::begin(range), below(std::ssize(range)));
  }

  template <class T>
  T pick(std::initializer_list<T> options) {
    return pick<std::initializer_list<T>>(options);
  }

  /// One of the rules, by their weights. At the greatest depth it is the first, which must not recurse.
  template <class Rules>
  const auto& rule(const Rules& rules) {
    std::uint64_t total = 0;
    for (const auto& each : rules) total += each.weight;
    std::uint64_t drawn = draw(total, depth_ > 0);
    auto chosen = std::begin(rules);
    for (; drawn >= chosen->weight; ++chosen) drawn -= chosen->weight;
    return *chosen;
  }

  /// The dice for a subexpression, which may nest `deeper` levels more than this one may.
  Dice child(Sort sort, int deeper = -1) {
    if (next_child_ == recipe_->children.size()) recipe_->children.emplace_back();
    Recipe& part = *std::next(recipe_->children.begin(), static_cast<std::ptrdiff_t>(next_child_++));
    recipe_->children_read = std::max(recipe_->children_read, next_child_);
    part.sort = sort;
    return Dice(part, random_, depth_ + deeper);
  }

  Dice scalar() { return child(Sort::scalar); }
  Dice array() { return child(Sort::array); }
  Dice part() { return child(Sort::part, 0); }

 private:
  std::uint64_t draw(std::uint64_t count, bool at_random) {
    if (next_choice_ == recipe_->choices.size()) {
      recipe_->choices.push_back(random_ != nullptr && at_random ? (*random_)() % count : 0);
    }
    recipe_->choices_read = std::max(recipe_->choices_read, next_choice_ + 1);
    return recipe_->choices[next_choice_++] % count;
  }

  Recipe* recipe_;
  std::mt19937_64* random_;
  int depth_;
  std::size_t next_choice_ = 0;
  std::size_t next_child_ = 0;
};

}  // namespace kiln::fuzz
