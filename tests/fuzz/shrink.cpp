#include "tests/fuzz/shrink.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace kiln::fuzz {
namespace {

constexpr std::size_t candidates_at_once = 6;

/// Every cut lowers this: the count of choices that are not 0, and then their sum.
std::pair<std::size_t, std::uint64_t> weight(const Recipe& recipe) {
  std::pair total(recipe.choices.size() - std::ranges::count(recipe.choices, 0U),
                  std::reduce(recipe.choices.begin(), recipe.choices.end()));
  for (const Recipe& child : recipe.children) {
    const auto [count, sum] = weight(child);
    total = {total.first + count, total.second + sum};
  }
  return total;
}

/// The nodes by their depth, so that large cuts come first.
template <class Node>
std::vector<Node*> nodes_of(Node& root) {
  std::vector<Node*> nodes = {&root};
  for (std::size_t next = 0; next < nodes.size(); ++next) {
    for (Node& child : nodes[next]->children) nodes.push_back(&child);
  }
  return nodes;
}

/// The node made as simple as it can be, each of its nearest subexpressions in its place, or one child gone.
void add_large_cuts(const Recipe& node, std::vector<Recipe>& cuts) {
  cuts.push_back({node.sort});
  std::vector<const Recipe*> below = {&node};
  for (std::size_t next = 0; next < below.size() && node.sort != Sort::part; ++next) {
    for (const Recipe& child : below[next]->children) {
      if (child.sort == node.sort) {
        cuts.push_back(child);
      } else {
        below.push_back(&child);
      }
    }
  }
  // A list is a count and then a child for each item.
  const bool is_list = node.choices.size() == 1 && node.choices[0] > 0 && node.sort == Sort::part;
  for (std::ptrdiff_t gone = 0; is_list && gone < std::ssize(node.children); ++gone) {
    Recipe& shorter = cuts.emplace_back(node);
    shorter.children.erase(std::next(shorter.children.begin(), gone));
    --shorter.choices[0];
  }
}

void add_small_cuts(const Recipe& node, std::vector<Recipe>& cuts) {
  // An expression's first choice is its rule, and another rule would be another program.
  for (std::size_t k = node.sort == Sort::part ? 0 : 1; k < node.choices.size(); ++k) {
    cuts.emplace_back(node).choices[k] = 0;
    if (node.choices[k] > 1 && node.choices[k] < 1U << 16) cuts.emplace_back(node).choices[k] /= 2;
  }
}

/// Drops the nodes and choices that the program never reads, which cuts would only waste time on.
void trim(Recipe& recipe) {
  recipe.choices.resize(std::min(recipe.choices.size(), recipe.choices_read));
  recipe.children.resize(std::min(recipe.children.size(), recipe.children_read));
  for (Recipe& child : recipe.children) trim(child);
}

Recipe trimmed(Recipe recipe) {
  for (Recipe* node : nodes_of(recipe)) node->choices_read = node->children_read = 0;
  make_sample(recipe);
  trim(recipe);
  return recipe;
}

}  // namespace

Recipe shrink(Recipe failing, const Test& test, std::chrono::seconds time) {
  const auto deadline = std::chrono::steady_clock::now() + time;
  // One pass tries the cuts of each node in turn, several in each run of the compiler.
  const auto pass = [&](void (*add_cuts)(const Recipe&, std::vector<Recipe>&)) {
    bool has_cut = false;
    for (std::size_t next = 0; next < nodes_of(failing).size() && std::chrono::steady_clock::now() < deadline;) {
      const std::vector<Recipe*> nodes = nodes_of(failing);
      std::vector<Case> candidates;
      std::vector<std::size_t> positions;
      for (; next < nodes.size() && candidates.size() < candidates_at_once; ++next) {
        std::vector<Recipe> cuts;
        add_cuts(*nodes[next], cuts);
        for (Recipe& cut : cuts) {
          if (weight(cut) >= weight(*nodes[next]) || candidates.size() == 4 * candidates_at_once) continue;
          *nodes_of(candidates.emplace_back(Case{failing}).recipe)[next] = std::move(cut);
          positions.push_back(next);
        }
      }
      if (const std::optional<std::size_t> found = candidates.empty() ? std::nullopt : test(candidates)) {
        failing = trimmed(std::move(candidates[*found].recipe));
        next = positions[*found];
        has_cut = true;
      }
    }
    return has_cut;
  };
  for (bool has_cut = true; has_cut;) {
    has_cut = pass(add_large_cuts);
    has_cut = pass(add_small_cuts) || has_cut;
  }
  return failing;
}

}  // namespace kiln::fuzz
