// A *producer* is a `Generate` that others read. Going from the results back, this works out where each producer's
// element function would end up if it were inlined: in which kernel, inside which loops, and at which indices. Each
// such place is an *instance*. In `t[i] + t[i + 1]`, `t` has two; in `t[i] * t[i]` it has one, as equal work merges.
//
// One instance that visits each element once costs nothing extra. More instances, or one that visits elements many
// times, as `t[i / 8]` does, repeat work, and that is weighed against the cost of an element.
#include "staging/passes/storage.hpp"

#include <algorithm>
#include <map>
#include <range/v3/view/zip.hpp>
#include <set>

#include "staging/analysis/cost.hpp"
#include "staging/analysis/direction.hpp"
#include "staging/ir/fields.hpp"

namespace kiln::passes {
namespace {

constexpr std::size_t most_instances = 64;
constexpr Index view_cost = 2;     ///< For each field: one read, and nothing else.
constexpr Index trivial_cost = 6;  ///< May be repeated any number of times.
constexpr Index fewest_rows = 64;  ///< A kernel that gives each row to one team needs enough rows to be parallel.

/// The first number of the list that identifies an expression.
enum Key : std::uint8_t { arithmetic_key, leaf_key, guard_key };

/// What an index would be in a fused kernel. Two that have the same identity would be the same value.
struct Symbol {
  std::size_t identity = 0;
  std::set<std::size_t> loops = {};  ///< Those that it varies with.
  bool from_data = false;            ///< It is read from an array, or is the state of a loop.
  bool divides = false;              ///< It has a quotient in it.
  bool wraps = false;                ///< It has a remainder in it.
  bool bends = false;  ///< It chooses, as `min` and `select` do, so that many steps may meet at one element.

  /// `i / 8` gives each value many times, and so does `i % 8`. Where both occur, a position is only being taken apart
  /// into its indices, as by `reshape`, and each element is still visited once.
  [[nodiscard]] bool repeats_values() const { return divides != wraps; }

  void absorb(const Symbol& part) {
    loops.insert(part.loops.begin(), part.loops.end());
    from_data = from_data || part.from_data;
    divides = divides || part.divides;
    wraps = wraps || part.wraps;
    bends = bends || part.bends;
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
  std::size_t guard = 0;    ///< The identity of the condition under which it reads. Each has its own copy of the work.
  bool irregular = false;   ///< Visits elements in an order that a kernel cannot be shaped for.
  bool repeats = false;     ///< Computes elements many times over.
  bool serves_row = false;  ///< Is shared by the kernel's last axes.
  std::set<std::size_t> guard_loops = {};  ///< Those that the guard varies with. The work cannot leave them.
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
      } else if (const auto producer = generator_of(as_read(node).array)) {
        reads_[*producer].push_back(value);
        for (std::size_t in = placement_.home(value); placement_[in].in_element; in = placement_[in].parent)
          readers_.insert(placement_[in].owner);
      }
    }
    measure_costs();
  }

  StorageChoice choose() {
    StorageChoice choice;
    for (auto value = values_.rbegin(); value != values_.rend(); ++value) {
      if (!graph_[*value].is<ir::Generate>()) continue;
      Instances instances = instances_if_inlined(*value);
      if (const std::string_view reason = reason_to_store(*value, instances); !reason.empty()) {
        choice.stored.emplace(*value, reason);
      } else {
        blocks_.emplace(placement_.inner(as_collective(graph_[*value]).element), std::move(instances));
      }
    }
    for (const Value value : values_) {
      const Node& node = graph_[value];
      if (node.is<ir::Fold>() && instances_of(placement_.home(value)).size() > 1 &&
          graph_.grouping_matters(as_fold(node).combine)) {
        choice.repeated_folds.insert(value);
      }
    }
    return choice;
  }

 private:
  [[nodiscard]] std::optional<Value> generator_of(Value array) const {
    return graph_.maker_of<ir::Generate>(array) != nullptr ? std::optional(as_project(graph_[array]).whole)
                                                           : std::nullopt;
  }

  void note_escape(Value used) {
    if (const auto producer = generator_of(used)) escaping_.insert(*producer);
  }

  /// Whether a read in the element of a `Generate` is the same all along that one's last axis.
  [[nodiscard]] bool is_shared_by_row(Value read) const {
    const Node& reader = graph_[placement_[placement_.home(read)].owner];
    return reader.is<ir::Generate>() && !graph_.depends_on(read, counters_of(reader).back());
  }

  /// An element's cost includes its share of the cheap producers that it would bring along. A fold that serves a whole
  /// row is computed once for that row, and so adds next to nothing.
  void measure_costs() {
    for (const Value value : values_) {
      if (!graph_[value].is<ir::Generate>()) continue;
      const ir::Region& element = as_collective(graph_[value]).element;
      own_costs_[value] = analysis::cost_of(graph_, element.results, element.parameters);
      const Index cost = costs_[value] += own_costs_[value];
      if (cost > limit_ || escaping_.contains(value)) continue;
      const Values& reads = reads_[value];
      for (const Value read : reads) {
        const std::size_t block = placement_.home(read);
        if (block != ir::Placement::outermost && !(has_fold(value) && is_shared_by_row(read)))
          costs_[placement_[block].owner] += std::max<Index>((cost / std::ssize(reads)) - view_cost, 0);
      }
    }
  }

  const Instances& instances_of(std::size_t block) {
    if (const auto known = blocks_.find(block); known != blocks_.end()) return known->second;
    if (!placement_[block].in_element) return blocks_[block] = {Instance{}};
    const Value owner = placement_[block].owner;

    const bool starts_kernel = !placement_[placement_[block].parent].in_element;
    Instances instances = instances_of(placement_[block].parent);
    for (Instance& instance : instances) {
      if (starts_kernel) instance.kernel = owner;
      if (!placement_[block].repeats) continue;
      const Values& parameters = placement_[block].region->parameters;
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

  /// The same number for the same list, and one that nothing else has for a new list.
  std::size_t identity_of(std::vector<std::size_t> parts) {
    return expressions_.try_emplace(std::move(parts), ++identities_).first->second;
  }

  /// The arithmetic within an element function that leads to a value, and the leaves that it starts from.
  [[nodiscard]] Values parts_of(Value expression) const {
    return ir::walk({&expression, 1}, [&](Value part, const auto& visit) {
      if (is_arithmetic(part)) graph_[part].for_each_use(visit);
    });
  }

  [[nodiscard]] bool is_arithmetic(Value value) const {
    return graph_[value].is<ir::Apply>() && placement_[placement_.home(value)].in_element;
  }

  /// Equal arithmetic on equal symbols has one identity, in whichever element function it is written.
  Symbol symbol_of(Value expression, const Instance& reader) {
    Symbol symbol;
    std::map<Value, std::size_t> identities;
    for (const Value part : parts_of(expression)) {
      const Node& node = graph_[part];
      if (const auto known = reader.symbols.find(part); known != reader.symbols.end()) {
        symbol.absorb(known->second);
        identities[part] = known->second.identity;
      } else if (is_arithmetic(part)) {
        symbol.absorb({.divides = node.applies(Op::divide) || node.applies(Op::shift_right),
                       .wraps = node.applies(Op::modulo) || node.applies(Op::bit_and),
                       .bends = node.applies(Op::min) || node.applies(Op::max) || node.applies(Op::select) ||
                                node.applies(Op::abs)});
        std::vector<std::size_t> key = {arithmetic_key, static_cast<std::size_t>(node.as<ir::Apply>().op),
                                        static_cast<std::size_t>(node.type.scalar)};
        for (const Value operand : node.operands) key.push_back(identities.at(operand));
        identities[part] = identity_of(std::move(key));
      } else {
        std::vector<std::size_t> key = {leaf_key, index_of(part)};
        for (const Value variable : graph_.free_variables(part)) {
          const auto outer = reader.symbols.find(variable);
          if (outer == reader.symbols.end()) continue;
          symbol.absorb(outer->second);
          symbol.from_data = true;
          key.push_back(outer->second.identity);
        }
        identities[part] = identity_of(std::move(key));
      }
    }
    symbol.identity = identities.at(expression);
    return symbol;
  }

  Instance instance_at(Value producer, Value read, const Instance& reader) {
    Instance instance = {reader.kernel, reader.loops, {}, reader.guard};
    instance.guard_loops = reader.guard_loops;
    if (const Value guard = as_read(graph_[read]).guard; graph_.known(guard) != 1) {
      const Symbol condition = symbol_of(guard, reader);
      instance.guard = identity_of({guard_key, reader.guard, condition.identity});
      instance.guard_loops.insert(condition.loops.begin(), condition.loops.end());
    }
    for (const Value variable : graph_.free_variables(producer)) {
      if (const auto outer = reader.symbols.find(variable); outer != reader.symbols.end())
        instance.symbols.insert(*outer);
    }
    for (const auto& [counter, index] :
         ranges::views::zip(counters_of(graph_[producer]), as_read(graph_[read]).indices)) {
      instance.symbols[counter] = symbol_of(index, reader);
    }
    Symbol all;
    for (const auto& entry : instance.symbols) all.absorb(entry.second);
    // It leaves the inner loops that it does not vary with.
    const auto can_leave = [&](const Loop& loop) {
      return !all.loops.contains(loop.identity) && !instance.guard_loops.contains(loop.identity);
    };
    for (; !instance.loops.empty() && can_leave(instance.loops.back()); instance.loops.pop_back()) {
      instance.serves_row = instance.serves_row || instance.loops.back().is_parallel;
    }
    instance.serves_row = (instance.serves_row || reader.serves_row) && !instance.loops.empty();
    instance.irregular = (all.bends || all.from_data) && !visits_few(producer, instance);
    instance.repeats = repeats(producer, instance, all) || crosses_host_loop(producer, read) ||
                       (reader.repeats && instance.loops.size() == reader.loops.size());
    return instance;
  }

  /// How often an instance computes each of the producer's elements on average, if the sizes are known.
  [[nodiscard]] std::optional<double> visits_per_element(Value producer, const Instance& instance) const {
    if (!graph_.free_variables(producer).empty()) return std::nullopt;
    double visits = 1;
    for (const Loop& loop : instance.loops) {
      if (!loop.steps) return std::nullopt;
      visits *= static_cast<double>(*loop.steps);
    }
    for (const Value extent : graph_[producer].operands) {
      const auto known = graph_.known(extent);
      if (!known) return std::nullopt;
      visits /= static_cast<double>(std::max<Index>(*known, 1));
    }
    return visits;
  }

  /// Whether storing the producer would compute far more elements than the instance needs.
  [[nodiscard]] bool visits_few(Value producer, const Instance& instance) const {
    constexpr double small_share = 1.0 / 8;
    return instance.loops.empty() || visits_per_element(producer, instance).value_or(1) < small_share;
  }

  [[nodiscard]] bool repeats(Value producer, const Instance& instance, const Symbol& all) const {
    if (const auto visits = visits_per_element(producer, instance)) return *visits >= 2;
    const auto idles = [&](const Loop& loop) { return !all.loops.contains(loop.identity) && loop.steps != 1; };
    return std::ranges::any_of(instance.loops, idles) || all.from_data || all.repeats_values();
  }

  [[nodiscard]] bool crosses_host_loop(Value producer, Value read) const {
    for (std::size_t block = placement_.home(read); block != placement_.home(producer);
         block = placement_[block].parent) {
      if (placement_[block].is_outer_loop()) return true;
    }
    return false;
  }

  Instances instances_if_inlined(Value producer) {
    Instances instances;
    std::map<std::pair<std::optional<Value>, std::vector<std::size_t>>, std::size_t> positions;
    for (const Value read : reads_[producer]) {
      for (const Instance& reader : instances_of(placement_.home(read))) {
        Instance instance = instance_at(producer, read, reader);
        std::vector<std::size_t> identities = {instance.guard};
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
    const bool is_view =
        own_costs_[producer] <= view_cost * static_cast<Index>(fields_of(graph_, graph_[producer]).count);
    // Even a view hands its instances on to the producers that it reads, so their count could double at each link.
    if (instances.size() > most_instances && (!is_view || readers_.contains(producer)))
      return "it is read in too many places";
    if (is_view) return {};
    const Index cost = costs_[producer];
    const auto any = [&](auto predicate) { return std::ranges::any_of(instances, predicate); };
    if (cost > trivial_cost && any([](const Instance& x) { return x.repeats; })) {
      return "its elements are costly, and each is read many times";
    }
    if (cost * (std::ssize(instances) - 1) > limit_) return "its elements are costly, and are read in several places";
    if (cost > limit_ && any([](const Instance& x) { return x.irregular; }))
      return "its elements are costly, and are read out of order";
    const bool serves_row = any([](const Instance& x) { return x.serves_row; });
    if (graph_[producer].as<ir::Generate>().is_product && any([&](const Instance& x) { return !keeps_tiles(x); }))
      return "it is a product of matrices, and could not be tiled where it is read";
    if (!has_fold(producer))
      return serves_row && cost > limit_ ? "its elements are costly, and each serves a whole row" : "";
    if (analysis::long_folds(graph_, placement_, producer).empty()) return {};
    if (any([&](const Instance& x) { return x.kernel && !graph_[*x.kernel].is<ir::Generate>(); })) {
      return "its long folds are more parallel in a kernel of their own";
    }
    const Span extents = as_collective(graph_[producer]).extents;
    const auto rows = extents.size() == 1 ? graph_.known(extents.front()) : std::nullopt;
    const bool few_long_rows = rows && *rows < fewest_rows && own_costs_[producer] > Index{1} << 16;
    return serves_row && few_long_rows ? "it has too few rows to share out with the map that uses them" : "";
  }

  /// Whether each element is computed once, for one element of a map, whose axes are then still its rows and columns.
  [[nodiscard]] bool keeps_tiles(const Instance& instance) const {
    const auto is_plain = [](const auto& entry) {
      const Symbol& index = entry.second;
      return !index.divides && !index.wraps && !index.bends && !index.from_data;
    };
    return instance.kernel && graph_[*instance.kernel].is<ir::Generate>() && !instance.serves_row &&
           instance.guard == 0 && std::ranges::all_of(instance.loops, &Loop::is_parallel) &&
           std::ranges::all_of(instance.symbols, is_plain);
  }

  [[nodiscard]] bool has_fold(Value producer) const {
    const Values& nodes = placement_.nodes_in(as_collective(graph_[producer]).element);
    return std::ranges::any_of(nodes, [&](Value value) { return graph_[value].is<ir::Fold>(); });
  }

  const Graph& graph_;
  const ir::Placement& placement_;
  Index limit_;
  Values values_;
  std::set<Value> escaping_;
  std::set<Value> readers_;  ///< The nodes whose regions read some producer.
  std::unordered_map<Value, Values> reads_;
  std::unordered_map<Value, Index> own_costs_;
  std::unordered_map<Value, Index> costs_;
  std::unordered_map<std::size_t, Instances> blocks_;
  std::map<std::vector<std::size_t>, std::size_t> expressions_;
  std::size_t identities_ = 0;
};

}  // namespace

StorageChoice choose_storage(const ir::Program& program, const ir::Placement& placement, Index recompute_limit) {
  return StorageChooser(program, placement, recompute_limit).choose();
}

}  // namespace kiln::passes
