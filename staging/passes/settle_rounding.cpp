// Makes each choice about rounding once, before fusion copies the work, so that all readers get the same value.
//
// Take `s = v * 0.3f; maximum(s) - s`. Fusion computes `s` twice, for the fold and for the subtraction. A compiler
// would round the first product, and join the second with its subtraction into one `fma`, which does not round it. The
// largest element would then differ from itself. So the compilers are told to join nothing, and this pass decides:
//
//   t = a * b;  t + c              becomes   fma(a, b, c)     the sum is the product's only reader
//   t = a * b;  (t + c, sqrt(t))   stays as it is             two readers must see one value
//
// The product and its sum may still lie in different arrays, so the pass only marks the product. The simplifier makes
// the `fma` when fusion brings the two together.
//
// Functions such as `sin` have a like problem: the host's library and the target's differ in the last bits. Those that
// a kernel computes are marked too, so that no copy is later folded to a constant or moved to the host.
#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <map>
#include <unordered_set>

#include "staging/analysis/host_split.hpp"
#include "staging/passes/copy.hpp"
#include "staging/passes/passes.hpp"

namespace kiln::passes {
namespace {

bool is_floating(const Node& node, Op op) { return node.applies(op) && ir::is_floating(node.type.scalar); }

bool runs_in_kernel(const analysis::HostSplit& split, Value value) {
  return !split.is_host_block(split.placement().home(value)) || split.is_on_device(value);
}

/// The expression for the elements of an array, if a `Generate` makes it.
std::optional<Value> element_of(const Graph& graph, Value array) {
  const Node* const generate = graph.maker_of<ir::Generate>(array);
  return generate != nullptr ? std::optional(as_collective(*generate).element.results[as_project(graph[array]).result])
                             : std::nullopt;
}

class ProductChooser {
 public:
  ProductChooser(const ir::Program& program, const analysis::HostSplit& split)
      : graph_(program.graph),
        split_(split),
        values_(graph_.reachable(program.roots())),
        readers_(graph_.size()),
        looks_(graph_.size()) {
    for (const Value root : program.roots()) ++readers_[index_of(root)];
    for (const Value value : values_) {
      graph_[value].for_each_use([&](Value used) { ++readers_[index_of(used)]; });
      for (const ir::Region& region : graph_[value].regions) {
        for (std::size_t k = 0; k < region.parameters.size(); ++k) places_[region.parameters[k]] = k;
      }
    }
    for (const Value value : values_) looks_[index_of(value)] = find_look(value);
  }

  /// The products that stay unrounded.
  std::unordered_set<Value> choose() {
    for (const Value value : values_) {
      const Node& node = graph_[value];
      if (node.is<ir::Fold>()) note_fold(node);
      if ((is_floating(node, Op::add) || is_floating(node, Op::subtract)) && runs_in_kernel(split_, value))
        note_sum(node);
    }
    std::unordered_set<std::size_t> rounded_looks;
    for (const Value value : values_) {
      if (is_floating(graph_[value], Op::multiply) && !terms_.contains(value)) rounded_looks.insert(look(value));
    }
    std::erase_if(chosen_, [&](Value product) { return rounded_looks.contains(look(product)); });
    return std::move(chosen_);
  }

 private:
  /// A product that one sum alone reads.
  struct Term {
    Value product = {};
    bool negated = false;
  };

  [[nodiscard]] std::size_t look(Value value) const { return looks_[index_of(value)]; }

  /// A hash of an expression that ignores where it reads its arrays. A user who writes `v * 0.3f` twice makes two
  /// arrays, and expects them to be equal all the same. So products that look alike count as possibly one.
  [[nodiscard]] std::size_t find_look(Value value) const {
    const Node& node = graph_[value];
    if (node.is<ir::Read>()) return look(element_of(graph_, as_read(node).array).value_or(as_read(node).array));
    std::size_t hash = node.kind.index();
    if (node.is<ir::Counter>()) return hash;
    if (node.is<ir::Constant, ir::Argument, ir::Variable>()) {
      boost::hash_combine(hash, node.is<ir::Variable>() ? places_.at(value) : index_of(value));
      return hash;
    }
    if (node.is<ir::Apply>()) boost::hash_combine(hash, node.as<ir::Apply>().op);
    if (node.is<ir::Project>()) boost::hash_combine(hash, node.as<ir::Project>().result);
    std::vector<std::size_t> parts;
    node.for_each_use([&](Value used) { parts.push_back(look(used)); });
    std::ranges::sort(parts);
    boost::hash_range(hash, parts.begin(), parts.end());
    return hash;
  }

  /// Follows an operand of a sum back to a product, through negations and arrays that nothing else reads.
  [[nodiscard]] std::optional<Term> term_at(Value value) const {
    for (bool negated = false; readers_[index_of(value)] == 1;) {
      const Node& node = graph_[value];
      if (is_floating(node, Op::multiply)) return Term{value, negated};
      if (node.applies(Op::negate)) {
        negated = !negated;
        value = as_unary(node).operand;
        continue;
      }
      if (!node.is<ir::Read>() || graph_.known(as_read(node).guard) != 1 ||
          readers_[index_of(as_read(node).array)] != 1)
        break;
      const auto element = element_of(graph_, as_read(node).array);
      if (!element) break;
      value = *element;
    }
    return std::nullopt;
  }

  void note_sum(const Node& sum) {
    const auto left = term_at(as_binary(sum).left);
    const auto right = term_at(as_binary(sum).right);
    if (left && right) {
      // Only one of the two can stay unrounded. If they might be equal and opposite, they would then not cancel.
      const bool opposite = (left->negated != right->negated) != sum.applies(Op::subtract);
      if (opposite && look(left->product) == look(right->product)) return;
      terms_.insert({left->product, right->product});
      chosen_.insert(look(left->product) > look(right->product) ? left->product : right->product);
    } else if (const auto term = left ? left : right) {
      terms_.insert(term->product);
      chosen_.insert(term->product);
    }
  }

  /// The running total of a plain sum is the reader of each element.
  void note_fold(const Node& fold) {
    const auto [extents, initial, element, combine] = as_fold(fold);
    for (std::size_t k = 0; k < initial.size(); ++k) {
      const Values sides = {left_side(combine)[k], right_side(combine)[k]};
      const Node& sum = graph_[combine.results[k]];
      const auto term = term_at(element.results[k]);
      if (!term || !sum.applies(Op::add) || !std::ranges::is_permutation(sum.operands, sides) ||
          std::ranges::any_of(sides, [&](Value side) { return readers_[index_of(side)] != 1; })) {
        continue;
      }
      terms_.insert(term->product);
      chosen_.insert(term->product);
    }
  }

  const Graph& graph_;
  const analysis::HostSplit& split_;
  Values values_;
  std::vector<std::size_t> readers_;     ///< For each value, how often it is used.
  std::map<Value, std::size_t> places_;  ///< For each parameter, its position in its region.
  std::vector<std::size_t> looks_;
  std::unordered_set<Value> terms_;  ///< The products that only a sum reads.
  std::unordered_set<Value> chosen_;
};

}  // namespace

ir::Program settle_rounding(ir::Program&& program, const Request& /*request*/) {
  const analysis::HostSplit split(program);
  const std::unordered_set<Value> unrounded = ProductChooser(program, split).choose();
  return copy_program(program, [&](Value value, ir::Copier& copies, const ir::Builder& b) {
    Node node = copies.translate(value);
    if (auto* apply = std::get_if<ir::Apply>(&node.kind)) {
      apply->by_target =
          unrounded.contains(value) || (ir::describe(apply->op).approximate && runs_in_kernel(split, value));
    }
    return b.add_copy(std::move(node));
  });
}

}  // namespace kiln::passes
