// Goes from consumers to producers, and works out where each producer's element function would end up if it were
// inlined: in which kernel, inside which loops, at which indices. Each distinct such place is an *instance*. One
// instance that visits each element once costs nothing extra; anything else is weighed against the element's cost.
#include "staging/passes/storage.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "staging/passes/copy.hpp"
#include "staging/passes/cost.hpp"

namespace kiln::passes {
namespace {

using ir::Node;
using ir::Op;
using ir::Value;
using ir::Values;

constexpr std::size_t most_instances = 64;
constexpr Index view_cost = 2;     ///< For each field: one read, and nothing else.
constexpr Index trivial_cost = 6;  ///< May be repeated any number of times.
constexpr Index fewest_rows = 64;  ///< A kernel that gives each row to one team needs enough rows to be parallel.

/// An index in a fused kernel.
struct Symbol {
  std::size_t identity = 0;
  std::set<std::size_t> loops = {};  ///< Those that it varies with.
  bool from_data = false;
  bool divides = false;
  bool wraps = false;

  void absorb(const Symbol& part) {
    loops.insert(part.loops.begin(), part.loops.end());
    from_data = from_data || part.from_data;
    divides = divides || part.divides;
    wraps = wraps || part.wraps;
  }
};

struct Loop {
  std::size_t identity = 0;
  std::optional<Index> steps;
  bool is_parallel = false;
};

struct Instance {
  std::optional<Value> kernel;  ///< The collective that is stored.
  std::vector<Loop> loops;      ///< From the outside in.
  std::map<Value, Symbol> symbols;
  bool repeats = false;     ///< Computes elements many times over.
  bool serves_row = false;  ///< Is shared by the kernel's last axes.
};

using Instances = std::vector<Instance>;

class StorageChooser {
 public:
  StorageChooser(const ir::Program& program, const ir::Placement& placement, Index recompute_limit)
      : graph_(program.graph),
        placement_(placement),
        limit_(recompute_limit),
        values_(graph_.reachable(program.roots())) {
    for (const Value root : program.roots()) note_escape(root);
    for (const Value value : values_) {
      const Node& node = graph_[value];
      if (!node.is<ir::Read>()) {
        node.for_each_use([&](Value used) { note_escape(used); });
      } else if (const auto producer = generator_of(node.operands[0])) {
        reads_[*producer].push_back(value);
      }
    }
    measure_costs();
  }

  std::unordered_map<Value, std::string_view> choose() {
    for (auto value = values_.rbegin(); value != values_.rend(); ++value) {
      if (!graph_[*value].is<ir::Generate>()) continue;
      Instances instances = instances_if_inlined(*value);
      if (const std::string_view reason = reason_to_store(*value, instances); !reason.empty()) {
        stored_.emplace(*value, reason);
      } else {
        blocks_.emplace(placement_.inner(*value, 0), std::move(instances));
      }
    }
    return stored_;
  }

 private:
  [[nodiscard]] std::optional<Value> generator_of(Value array) const {
    const Node& node = graph_[array];
    return node.is<ir::Project>() && graph_[node.operands[0]].is<ir::Generate>() ? std::optional(node.operands[0])
                                                                                 : std::nullopt;
  }

  void note_escape(Value used) {
    if (const auto producer = generator_of(used)) escaping_.insert(*producer);
  }

  /// An element's cost includes its share of the cheap producers that it would bring along.
  void measure_costs() {
    for (const Value value : values_) {
      if (!graph_[value].is<ir::Generate>()) continue;
      const ir::Region& element = graph_[value].regions[0];
      own_costs_[value] = cost_of(graph_, element.results, element.parameters);
      const Index cost = costs_[value] += own_costs_[value];
      if (cost > limit_ || escaping_.contains(value)) continue;
      const Values& reads = reads_[value];
      for (const Value read : reads) {
        const std::size_t block = placement_.home(read);
        if (block != ir::Placement::outermost)
          costs_[placement_[block].owner] += std::max<Index>((cost / std::ssize(reads)) - view_cost, 0);
      }
    }
  }

  const Instances& instances_of(std::size_t block) {
    if (const auto known = blocks_.find(block); known != blocks_.end()) return known->second;
    if (!placement_[block].in_element) return blocks_[block] = {Instance{}};
    const Value owner = placement_[block].owner;
    const Node& node = graph_[owner];
    const bool starts_kernel = !placement_[placement_[block].parent].in_element;
    Instances instances = instances_of(placement_[block].parent);
    for (Instance& instance : instances) {
      if (starts_kernel) instance.kernel = owner;
      if (!placement_[block].repeats) continue;
      const Values& parameters = node.regions[block - placement_.inner(owner, 0)].parameters;
      for (std::size_t k = 0; k < parameters.size(); ++k) {
        const bool counts = graph_[parameters[k]].is<ir::Counter>();
        if (counts || k == 0) {
          const auto steps = counts ? graph_.known(graph_.extent_of(parameters[k])) : std::nullopt;
          instance.loops.push_back({++identities_, steps, starts_kernel && counts});
        }
        instance.symbols[parameters[k]] = {++identities_, {instance.loops.back().identity}, !counts};
      }
    }
    return blocks_[block] = std::move(instances);
  }

  Symbol symbol_of(Value index, const Instance& reader) {
    if (const auto known = reader.symbols.find(index); known != reader.symbols.end()) return known->second;
    Symbol symbol;
    std::vector<std::size_t> key = {ir::index_of(index)};
    for (const Value variable : graph_.free_variables(index)) {
      if (const auto part = reader.symbols.find(variable); part != reader.symbols.end()) {
        symbol.absorb(part->second);
        key.push_back(part->second.identity);
      }
    }
    symbol.identity = expressions_.try_emplace(std::move(key), identities_ + 1).first->second;
    ++identities_;
    std::set<Value> seen;
    for (Values pending = {index}; !pending.empty();) {
      const Value part = pending.back();
      const Node& node = graph_[part];
      pending.pop_back();
      if (node.is<ir::Counter, ir::Variable>() || !placement_[placement_.home(part)].in_element ||
          !seen.insert(part).second)
        continue;
      symbol.absorb({0,
                     {},
                     !node.is<ir::Apply>(),
                     node.applies(Op::divide) || node.applies(Op::shift_right),
                     node.applies(Op::modulo) || node.applies(Op::bit_and)});
      if (node.is<ir::Apply>()) append(pending, node.operands);
    }
    return symbol;
  }

  Instance instance_at(Value producer, Value read, const Instance& reader) {
    Instance instance = {reader.kernel, reader.loops, {}};
    for (const Value variable : graph_.free_variables(producer)) {
      if (const auto outer = reader.symbols.find(variable); outer != reader.symbols.end())
        instance.symbols.insert(*outer);
    }
    const Values& counters = graph_[producer].regions[0].parameters;
    for (std::size_t axis = 0; axis < counters.size(); ++axis) {
      instance.symbols[counters[axis]] = symbol_of(graph_[read].operands[axis + 2], reader);
    }
    Symbol all;
    for (const auto& entry : instance.symbols) all.absorb(entry.second);
    // It leaves the inner loops that it does not vary with.
    for (; !instance.loops.empty() && !all.loops.contains(instance.loops.back().identity); instance.loops.pop_back()) {
      instance.serves_row = instance.serves_row || instance.loops.back().is_parallel;
    }
    instance.serves_row = (instance.serves_row || reader.serves_row) && !instance.loops.empty();
    instance.repeats = repeats(producer, instance, all) || crosses_host_loop(producer, read) ||
                       (reader.repeats && instance.loops.size() == reader.loops.size());
    return instance;
  }

  [[nodiscard]] bool repeats(Value producer, const Instance& instance, const Symbol& all) const {
    double visits_per_element = 1;
    bool counted = graph_.free_variables(producer).empty();
    bool idles = false;
    for (const Loop& loop : instance.loops) {
      counted = counted && loop.steps;
      visits_per_element *= static_cast<double>(loop.steps.value_or(1));
      idles = idles || (!all.loops.contains(loop.identity) && loop.steps != 1);
    }
    for (const Value extent : graph_[producer].operands) {
      counted = counted && graph_.known(extent);
      visits_per_element /= static_cast<double>(std::max<Index>(graph_.known(extent).value_or(1), 1));
    }
    return counted ? visits_per_element >= 2 : idles || all.from_data || all.divides != all.wraps;
  }

  [[nodiscard]] bool crosses_host_loop(Value producer, Value read) const {
    for (std::size_t block = placement_.home(read); block != placement_.home(producer);
         block = placement_[block].parent) {
      if (placement_[block].repeats && !placement_[block].in_element) return true;
    }
    return false;
  }

  Instances instances_if_inlined(Value producer) {
    Instances instances;
    std::map<std::pair<std::optional<Value>, std::vector<std::size_t>>, std::size_t> positions;
    for (const Value read : reads_[producer]) {
      for (const Instance& reader : instances_of(placement_.home(read))) {
        Instance instance = instance_at(producer, read, reader);
        std::vector<std::size_t> identities;
        for (const auto& entry : instance.symbols) identities.push_back(entry.second.identity);
        const auto [position, is_new] =
            positions.try_emplace({instance.kernel, std::move(identities)}, instances.size());
        if (is_new) {
          instances.push_back(std::move(instance));
        } else {
          instances[position->second].repeats = instances[position->second].repeats || instance.repeats;
        }
        if (instances.size() > most_instances) return instances;
      }
    }
    return instances;
  }

  std::string_view reason_to_store(Value producer, const Instances& instances) {
    if (escaping_.contains(producer)) return "a loop, a branch or a library takes it whole";
    if (placement_[placement_.home(producer)].in_element) return {};
    if (instances.size() > most_instances) return "it is read in too many places";
    if (own_costs_[producer] <= view_cost * static_cast<Index>(graph_[producer].field_count())) return {};
    const Index cost = costs_[producer];
    const auto any = [&](auto predicate) { return std::any_of(instances.begin(), instances.end(), predicate); };
    if (cost > trivial_cost && any([](const Instance& x) { return x.repeats; })) {
      return "its elements are costly, and each is read many times";
    }
    if (cost * (std::ssize(instances) - 1) > limit_) return "its elements are costly, and are read in several places";
    const bool serves_row = any([](const Instance& x) { return x.serves_row; });
    if (!has_fold(producer))
      return serves_row && cost > limit_ ? "its elements are costly, and each serves a whole row" : "";
    if (!has_long_fold(graph_, placement_, producer)) return {};
    if (any([&](const Instance& x) { return x.kernel && !graph_[*x.kernel].is<ir::Generate>(); })) {
      return "its long folds are more parallel in a kernel of their own";
    }
    const auto rows = graph_[producer].operands.size() == 1 ? graph_.known(graph_[producer].operands[0]) : std::nullopt;
    const bool few_long_rows = rows && *rows < fewest_rows && own_costs_[producer] > Index{1} << 16;
    return serves_row && few_long_rows ? "it has too few rows to share out with the map that uses them" : "";
  }

  [[nodiscard]] bool has_fold(Value producer) const {
    const Values& nodes = placement_[placement_.inner(producer, 0)].nodes;
    return std::any_of(nodes.begin(), nodes.end(), [&](Value value) { return graph_[value].is<ir::Fold>(); });
  }

  const ir::Graph& graph_;
  const ir::Placement& placement_;
  Index limit_;
  Values values_;
  std::set<Value> escaping_;
  std::unordered_map<Value, Values> reads_;
  std::unordered_map<Value, Index> own_costs_;
  std::unordered_map<Value, Index> costs_;
  std::unordered_map<std::size_t, Instances> blocks_;
  std::map<std::vector<std::size_t>, std::size_t> expressions_;
  std::size_t identities_ = 0;
  std::unordered_map<Value, std::string_view> stored_;
};

}  // namespace

bool has_long_fold(const ir::Graph& graph, const ir::Placement& placement, Value collective) {
  const Values& nodes = placement[placement.inner(collective, 0)].nodes;
  return std::any_of(nodes.begin(), nodes.end(), [&](Value value) {
    return graph[value].is<ir::Fold>() && steps_of(graph, graph[value]) > long_fold_steps;
  });
}

std::unordered_map<Value, std::string_view> choose_stored(const ir::Program& program, const ir::Placement& placement,
                                                          Index recompute_limit) {
  return StorageChooser(program, placement, recompute_limit).choose();
}

}  // namespace kiln::passes
