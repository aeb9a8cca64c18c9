#include "staging/ir/verifier.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include <kiln/error.hpp>

#include "staging/ir/fields.hpp"
#include "staging/ir/operations.hpp"
#include "staging/ir/printer.hpp"

namespace kiln::ir {
namespace {

using Types = std::vector<Type>;

constexpr Type boolean = {ScalarType::boolean};
constexpr Type index = {ScalarType::i64};

Types operator+(Types a, const Types& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Types indices(std::size_t count) { return Types(count, index); }

Types arrays_of(Types fields, std::size_t rank) {
  for (Type& field : fields) field.rank = static_cast<int>(rank);
  return fields;
}

void expect(bool holds, std::string_view rule) {
  if (!holds) throw InternalError(std::string(rule));
}

/// Checks one node, given that those before it are sound. It cannot use parts.hpp, which trusts what it is to check.
/// The overload for a kind with several results gives their types.
class NodeVerifier {
 public:
  NodeVerifier(const Graph& graph, const Node& node, const std::unordered_map<Value, Types>& results)
      : graph_(graph), node_(node), operands_(node.operands), results_(results) {}

  Types operator()(const Constant& /*kind*/) const { return scalar({}); }
  Types operator()(const Argument& /*kind*/) const { return leaf(); }
  Types operator()(const Variable& /*kind*/) const { return leaf(); }
  Types operator()(const Counter& /*kind*/) const { return gives(index, {index}); }
  Types operator()(const Load& /*kind*/) const { return scalar({boolean, integer_at(1)}); }

  Types operator()(const Literal& kind) const {
    std::size_t bytes = size_of(node_.type.scalar);
    for (const Value extent : operands_) bytes *= static_cast<std::size_t>(graph_.known(extent).value_or(-1));
    expect(kind.bytes != nullptr && kind.bytes->size() == bytes, "a literal's bytes match its constant extents");
    return leaf();
  }

  Types operator()(const Apply& kind) const {
    const Operation& operation = describe(kind.op);
    expect(std::ssize(operands_) == operation.arity, "an operation has its count of operands");
    const Type first = {graph_.type_of(operands_[0])};
    expect(contains(operation.domain, first.scalar), "an operation's operand lies in its domain");
    // clang-format off
    switch (operation.form) {
      case Form::uniform: return gives(first, Types(operands_.size(), first));
      case Form::comparison: return gives(boolean, {first, first});
      case Form::counted: return gives(first, {first, index});
      case Form::counting: return gives({ScalarType::i32}, {first});
      case Form::choice: return scalar({boolean, node_.type, node_.type});
      case Form::conversion: break;
    }
    // clang-format on
    expect(kind.op != Op::bit_cast || size_of(first.scalar) == size_of(node_.type.scalar), "bit_cast keeps the size");
    return scalar({first});
  }

  Types operator()(const Read& /*kind*/) const {
    expect(operands_.size() > 2, "a read has an array, a guard and indices");
    const std::size_t rank = operands_.size() - 2;
    return scalar(Types{{node_.type.scalar, static_cast<int>(rank)}, boolean} + indices(rank));
  }

  Types operator()(const Check& /*kind*/) const {
    expect(operands_.size() >= 2 && operands_.size() <= 2 + max_details,
           "a check has a condition, a value and details");
    return scalar(Types{boolean, node_.type} + indices(operands_.size() - 2));
  }

  Types operator()(const Project& kind) const {
    expect(std::ssize(operands_) == 1 + node_.type.rank, "a projection has a node and extents");
    const Types& all = results_of(operands_[0]);
    expect(kind.result < all.size() && all[kind.result] == node_.type, "a projection has the type of its result");
    expect(types(node_.extents()) == indices(node_.extents().size()), "extents are indices");
    return {};
  }

  Types operator()(const Generate& /*kind*/) const { return arrays_of(element(1, operands_), operands_.size()); }

  Types operator()(const Fold& /*kind*/) const {
    const Types fields = combine(2);
    const Span extents = before_initial(fields);
    const Types elements = element(2, extents);
    const Span stores = Span(node_.regions[0].results).subspan(std::min(fields.size(), elements.size()));
    expect(std::ranges::all_of(stores, [&](Value store) { return graph_[store].is<Store>(); }), "extras are stores");
    expect(elements == fields + types(stores), "elements have the operator's fields");
    return fields;
  }

  Types operator()(const Scan& kind) const {
    const Types fields = combine(2);
    const Types initial = kind.exclusive ? fields : Types{};
    const Span extents = before_initial(initial);
    expect(kind.axis < extents.size() && (!kind.exclusive || extents.size() == 1), "a scan has its axis");
    expect(element(2, extents) == fields, "elements have the operator's fields");
    return arrays_of(fields, extents.size()) + initial;
  }

  Types operator()(const SegmentedFold& /*kind*/) const {
    const Types fields = combine(3);
    expect(types(operands_) == Types{index, index, boolean} + fields, "a segmented fold has its operands");
    expect(element(3, operands_.first(1)) == fields, "elements have the operator's fields");
    expect(over(node_.regions[2], operands_.subspan(1, 1)) == Types{index}, "a segment's start is an index");
    return arrays_of(fields, 1);
  }

  Types operator()(const Permute& /*kind*/) const {
    const Types fields = combine(3);
    const std::size_t rank = node_.regions[0].parameters.size();
    expect(rank < operands_.size(), "a permute has both shapes");
    expect(element(3, operands_.first(rank)) == fields + Types{index}, "elements end with a position");
    expect(over(node_.regions[2], operands_.subspan(rank)) == fields, "defaults have the operator's fields");
    return arrays_of(fields, operands_.size() - rank);
  }

  Types operator()(const Filter& /*kind*/) const {
    Types fields = element(1, operands_);
    expect(operands_.size() == 1 && !fields.empty() && fields.back() == boolean, "a filter decides on a vector");
    fields.pop_back();
    return arrays_of(fields, 1) + Types{index};
  }

  Types operator()(const Sort& /*kind*/) const {
    const Types fields = element(2, operands_);
    const Types key = function(node_.regions[1], fields);
    expect(!operands_.empty(), "a sort has an axis");
    expect(key.size() == 1 && is_unsigned_integer(key[0].scalar), "a sort's key is unsigned");
    return arrays_of(fields, operands_.size());
  }

  Types operator()(const Cond& /*kind*/) const {
    expect(node_.regions.size() == 2 && types(operands_) == Types{boolean}, "a cond has a condition and two branches");
    Types first = function(node_.regions[0], {});
    expect(first == function(node_.regions[1], {}), "branches agree in type");
    return first;
  }

  Types operator()(const For& /*kind*/) const {
    expect(node_.regions.size() == 1 && !operands_.empty(), "a loop has a count and a step");
    const Region& step = node_.regions[0];
    Types state = types(operands_.subspan(1));
    expect(!step.parameters.empty(), "a loop has a counter");
    over({{step.parameters[0]}, {}}, operands_.first(1));
    expect(function({{step.parameters.begin() + 1, step.parameters.end()}, step.results}, state) == state,
           "a step keeps the state's types");
    return state;
  }

  Types operator()(const While& /*kind*/) const {
    Types state = types(operands_);
    expect(node_.regions.size() == 1 && !state.empty() && state[0] == boolean, "a loop has a condition and a step");
    expect(function(node_.regions[0], state) == state, "a step keeps the state's types");
    return state;
  }

  Types operator()(const Function& /*kind*/) const {
    expect(node_.regions.size() == 1 && operands_.empty(), "a function has just a body");
    return function(node_.regions[0], arrays_of(types(node_.regions[0].parameters), 0));
  }

  Types operator()(const Call& /*kind*/) const {
    expect(!operands_.empty() && graph_[operands_[0]].is<Function>(), "a call has a function");
    expect(types(operands_.subspan(1)) == Types{boolean} + types(graph_[operands_[0]].regions[0].parameters),
           "a call has a guard and the function's arguments");
    return results_of(operands_[0]);
  }

  Types operator()(const Contraction& kind) const {
    const std::size_t count = kind.rank + kind.summed;
    const auto is_index = [&](std::size_t axis) { return axis < count; };
    expect(kind.summed > 0 && std::ranges::all_of(kind.left, is_index) && std::ranges::all_of(kind.right, is_index),
           "a contraction sums, and its arrays' axes are among its indices");
    expect(operands_.size() == count + 2 || operands_.size() == count + 4, "a contraction has two arrays of numbers");
    const Types number((operands_.size() - count) / 2, {graph_.type_of(operands_.back())});
    expect(
        types(operands_) == indices(count) + arrays_of(number, kind.left.size()) + arrays_of(number, kind.right.size()),
        "a contraction has an extent for each index, and arrays of one type");
    return arrays_of(number, kind.rank);
  }

  Types operator()(const Hint& /*kind*/) const { throw InternalError("a hint stays within its trace"); }

  Types operator()(const Usable& /*kind*/) const { return gives(boolean, {}); }

  Types operator()(const Print& /*kind*/) const {
    expect(!operands_.empty(), "a print has the count of earlier lines");
    return gives(index, indices(operands_.size()));
  }

  Types operator()(const LibraryCall& kind) const {
    const auto fields = [](const Port& port) {
      Types all;
      for (const Field& field : port.fields) all.push_back({field.type, port.rank});
      return all;
    };
    Types operands;
    Types results;
    for (const Port& port : kind.signature.parameters) operands = operands + indices(port.rank) + fields(port);
    for (const Port& port : kind.signature.results) {
      operands = operands + indices(port.rank);
      results = results + fields(port);
    }
    expect(types(operands_) == operands, "a library call has the operands of its signature");
    return results;
  }

  Types operator()(const Report& /*kind*/) const {
    expect(operands_.size() >= 2 && types(operands_.first(2)) == Types{boolean, node_.type}, "a report has a value");
    expect(node_.regions.size() == 1, "a report has details");
    const Types details = function(node_.regions[0], {});
    expect(!details.empty() && details == indices(details.size()), "a report's details are indices");
    return {};
  }

  Types operator()(const Store& /*kind*/) const {
    expect(operands_.size() >= 2 && types(operands_.first(2)) == Types{integer_at(0), node_.type},
           "a store has a value");
    return {};
  }

 private:
  [[nodiscard]] Types types(Span values) const {
    Types all;
    for (const Value value : values) {
      expect(!results_.contains(value), "a node with several results is used through projections");
      all.push_back(graph_[value].type);
    }
    return all;
  }

  [[nodiscard]] const Types& results_of(Value node) const {
    expect(results_.contains(node), "only a node with several results is projected");
    return results_.at(node);
  }

  [[nodiscard]] Type integer_at(std::size_t k) const {
    expect(k < operands_.size() && is_integer(graph_.type_of(operands_[k])), "an offset is an integer");
    return {graph_.type_of(operands_[k])};
  }

  [[nodiscard]] Types gives(Type result, const Types& operands) const {
    expect(node_.type == result, "a node has the type that its operands imply");
    expect(types(operands_) == operands && node_.regions.empty(), "a node has the operands of its kind");
    return {};
  }

  [[nodiscard]] Types scalar(const Types& operands) const { return gives({node_.type.scalar}, operands); }

  [[nodiscard]] Types leaf() const {
    expect(node_.type.rank >= 0 && node_.type.rank <= max_rank, "a rank is within the limit");
    return gives(node_.type, indices(static_cast<std::size_t>(node_.type.rank)));
  }

  /// The results of a region with a counter for each extent.
  Types over(const Region& region, Span extents) const {
    const auto counts = [&](Value counter, Value extent) {
      return graph_[counter].is<Counter>() && graph_.extent_of(counter) == extent;
    };
    expect(!extents.empty() && std::ranges::equal(region.parameters, extents, counts), "each extent has its counter");
    Types results = types(region.results);
    expect(results == arrays_of(results, 0), "an element's fields are scalars");
    return results;
  }

  [[nodiscard]] Types element(std::size_t region_count, Span extents) const {
    expect(node_.regions.size() == region_count, "a collective has its regions");
    return over(node_.regions[0], extents);
  }

  /// The results of a region of variables.
  [[nodiscard]] Types function(const Region& region, const Types& parameters) const {
    expect(std::ranges::all_of(region.parameters, [&](Value x) { return graph_[x].is<Variable>(); }) &&
               types(region.parameters) == parameters,
           "a region has a variable for each value that it is given");
    return types(region.results);
  }

  [[nodiscard]] Types combine(std::size_t region_count) const {
    expect(node_.regions.size() == region_count, "a collective has its regions");
    const Types fields = arrays_of(types(node_.regions[1].results), 0);
    return function(node_.regions[1], fields + fields);
  }

  [[nodiscard]] Span before_initial(const Types& initial) const {
    expect(operands_.size() > initial.size() && types(operands_.last(initial.size())) == initial,
           "a collective has extents and an initial value for each field");
    return operands_.first(operands_.size() - initial.size());
  }

  const Graph& graph_;
  const Node& node_;
  Span operands_;
  const std::unordered_map<Value, Types>& results_;
};

void verify_ports(const Graph& graph, const std::vector<PortValues>& values, const std::vector<Port>& ports) {
  expect(values.size() == ports.size(), "the signature has a port for each parameter and result");
  for (std::size_t k = 0; k < ports.size(); ++k) {
    const auto is_index = [&](Value extent) { return graph[extent].type == index; };
    const auto fits = [&](Value value, const Field& field) {
      return graph[value].type == Type{field.type, ports[k].rank};
    };
    expect(std::ssize(values[k].extents) == ports[k].rank && std::ranges::all_of(values[k].extents, is_index) &&
               std::ranges::equal(values[k].fields, ports[k].fields, fits),
           "each port has the types of the signature");
  }
}

/// The last lines of the value's text, where the node itself is.
std::string excerpt(const Graph& graph, Value value) {
  constexpr std::size_t length = 2000;
  const Node& node = graph[value];
  if (std::ssize(node.operands) < node.type.rank) return {};
  const std::string text = print(graph, {&value, 1});
  return text.substr(text.size() - std::min(text.size(), length));
}

}  // namespace

void verify(const Program& program) {
  const Graph& graph = program.graph;
  const Values roots = program.roots();
  std::unordered_map<Value, Types> results;
  std::unordered_set<Value> bound;
  for (const Value value : graph.reachable(roots)) {
    const Node& node = graph[value];
    try {
      Types types = std::visit(NodeVerifier(graph, node, results), node.kind);
      if (has_several_results(node)) results.emplace(value, std::move(types));
      for (const Region& region : node.regions) {
        for (const Value parameter : region.parameters)
          expect(bound.insert(parameter).second, "a parameter has one region");
      }
    } catch (const InternalError& broken) {
      throw InternalError(
          fmt::format("the IR breaks the rule that {}, at the end of:\n{}", broken.what(), excerpt(graph, value)));
    }
  }
  try {
    for (const Value root : roots) expect(graph.free_variables(root).empty(), "a variable stays within its region");
    verify_ports(graph, program.parameters, program.signature.parameters);
    verify_ports(graph, program.results, program.signature.results);
  } catch (const InternalError& broken) {
    throw InternalError(fmt::format("the IR breaks the rule that {}", broken.what()));
  }
}

}  // namespace kiln::ir
