// Joins the scan of each row with the fold that uses it, so that the scan is never stored:
//
//   s = scan along axis 1 (i, j) { m[i, j] } by +
//   generate (i) { fold (j) { s[i, j] } by max }
//
// becomes
//
//   generate (i) { for (j, sum, top) { (sum + m[i, j], max(top, sum + m[i, j])) } }
//
// One thread takes such a loop, so that suits only rows that are short, or many. Where the sizes decide this when the
// kernel is called, both forms stay, and the one that does not suit gets rows of no length.
//
// `fuse` has written out the shortest folds, which now read their scan at constant places. It is written out too.
#include <algorithm>
#include <map>
#include <set>

#include "staging/ir/placement.hpp"
#include "staging/passes/copy.hpp"
#include "staging/passes/passes.hpp"
#include "staging/simplify/rewriter.hpp"

namespace kiln::passes {
namespace {

constexpr Index short_row = 256;
constexpr Index many_rows = 256;
/// In a longer loop, the rounding errors of a sum would pile up.
constexpr Index longest_row = 4096;

class ScanFuser {
 public:
  ScanFuser(const ir::Program& program, Index unrolled_steps)
      : graph_(program.graph), placement_(graph_, program.roots()), unrolled_steps_(unrolled_steps) {
    std::map<Value, Values> reads;
    std::set<Value> escaping;
    const auto note_escape = [&](Value used) {
      if (graph_.maker_of<ir::Scan>(used) != nullptr) escaping.insert(as_project(graph_[used]).whole);
    };
    std::ranges::for_each(program.roots(), note_escape);
    for (const Value value : graph_.reachable(program.roots())) {
      const Node& node = graph_[value];
      if (!node.is<ir::Read>()) {
        node.for_each_use(note_escape);
      } else if (graph_.maker_of<ir::Scan>(as_read(node).array) != nullptr) {
        reads[scan_of(value)].push_back(value);
      }
    }
    for (const auto& [scan, its_reads] : reads) {
      if (!escaping.contains(scan)) choose(scan, its_reads);
    }
  }

  [[nodiscard]] bool has_work() const { return !folds_.empty() || !written_out_.empty(); }

  Value copy(Value value, ir::Copier& copies, const ir::Builder& b) {
    const Node& node = graph_[value];
    if (node.is<ir::Project>() && results_.contains(as_project(node).whole))
      return results_.at(as_project(node).whole)[as_project(node).result];
    if (written_out_.contains(value))
      return write_out(b, copies.translate(scan_of(value)), copies.translate(value), field_of(value));
    if (folds_.contains(value)) {
      results_[value] = join(b, value, copies);
      return Value{};
    }
    if (!scans_.contains(value)) return copies.copy(value);
    Node scan = copies.translate(value);
    const std::size_t axis = scan.as<ir::Scan>().axis;
    shorten(b, scan, axis, b.zero_unless(b.negation(suits_loop(b, scan)), scan.operands[axis]));
    results_[value] = b.project(b.add(scan), as_fold(scan).combine.results, scan.operands).fields;
    return Value{};
  }

 private:
  [[nodiscard]] Value scan_of(Value read) const { return as_project(graph_[as_read(graph_[read]).array]).whole; }
  [[nodiscard]] std::size_t field_of(Value read) const {
    return as_project(graph_[as_read(graph_[read]).array]).result;
  }

  /// Whether a value is computed once for each row that a read names: in the element of a kernel with just those axes.
  [[nodiscard]] bool is_once_for_each_row(Value value, Value read, std::size_t axis) const {
    const ir::Block& block = placement_[placement_.home(value)];
    Values row = to_values(as_read(graph_[read]).indices);
    row.erase(row.begin() + static_cast<std::ptrdiff_t>(axis));
    return block.in_element && !placement_[block.parent].in_element && !row.empty() &&
           std::ranges::is_permutation(row, block.region->parameters) && graph_.known(as_read(graph_[read]).guard) == 1;
  }

  /// The fold that takes a read along the whole scanned axis, if there is one.
  [[nodiscard]] std::optional<Value> fold_along(Value read, std::size_t axis, Value length) const {
    const Value index = as_read(graph_[read]).indices[axis];
    if (!graph_[index].is<ir::Counter>() || graph_.extent_of(index) != length) return {};
    const Value owner = placement_[placement_.home(index)].owner;
    const Node& fold = graph_[owner];
    const bool fits = fold.is<ir::Fold>() && !fold.as<ir::Fold>().repeated && counters_of(fold).size() == 1;
    return fits && is_once_for_each_row(owner, read, axis) ? std::optional(owner) : std::nullopt;
  }

  void choose(Value scan, const Values& reads) {
    const Node& node = graph_[scan];
    const std::size_t axis = node.as<ir::Scan>().axis;
    const Value length = node.operands[axis];
    const ir::Region& combine = as_fold(node).combine;
    // The loop's first step combines an element with zeros, and throws that away. So the operator must be harmless.
    const auto is_plain = [&](Value value) {
      return graph_[value].is<ir::Apply>() || !graph_.depends_on(value, combine.parameters) ||
             graph_[value].is<ir::Variable>();
    };
    if (node.as<ir::Scan>().exclusive || node.as<ir::Scan>().backward ||
        !std::ranges::all_of(graph_.reachable(combine.results), is_plain))
      return;
    const auto is_constant = [&](Value read) {
      const std::optional<Index> place = graph_.known(as_read(graph_[read]).indices[axis]);
      return place && 0 <= *place && *place < graph_.known(length) && is_once_for_each_row(read, read, axis);
    };
    if (graph_.bounds(length).high <= unrolled_steps_ && std::ranges::all_of(reads, is_constant)) {
      written_out_.insert(reads.begin(), reads.end());
      return;
    }
    std::map<Value, Values> folds;
    for (const Value read : reads) {
      const std::optional<Value> fold = fold_along(read, axis, length);
      if (!fold || folds_.contains(*fold)) return;
      Values& own = folds[*fold];
      own.push_back(read);
      if (!std::ranges::equal(as_read(graph_[read]).indices, as_read(graph_[own.front()]).indices)) return;
    }
    if (graph_.bounds(length).low > longest_row) return;
    folds_.merge(folds);
    scans_.insert(scan);
  }

  static Value suits_loop(const ir::Builder& b, const Node& scan) {
    Values others = scan.operands;
    const auto axis = others.begin() + static_cast<std::ptrdiff_t>(scan.as<ir::Scan>().axis);
    const Value length = *axis;
    others.erase(axis);
    const Value are_many = b.at_most(b.index(many_rows), b.product(others));
    return b.at_most(length, b.select(are_many, b.index(longest_row), b.index(short_row)));
  }

  /// Gives a collective another extent along one axis.
  static void shorten(const ir::Builder& b, Node& node, std::size_t axis, Value extent) {
    ir::Region& element = as_collective(node).element;
    const Values old = element.parameters;
    node.operands[axis] = extent;
    element.parameters = b.counters(as_collective(node).extents);
    element.results = simplify::substitute(b.graph(), element.results, old, element.parameters);
  }

  static Values applied(const ir::Builder& b, const ir::Region& region, const Values& arguments) {
    return simplify::substitute(b.graph(), region.results, region.parameters, arguments);
  }

  static Value write_out(const ir::Builder& b, const Node& scan, const Node& read, std::size_t field) {
    Values indices = to_values(as_read(read).indices);
    Value& index = indices[scan.as<ir::Scan>().axis];
    const Index last = *b.graph().known(index);
    Values prefix;
    for (Index k = 0; k <= last; ++k) {
      index = b.index(k);
      const Values next = applied(b, as_fold(scan).element, indices);
      prefix = k == 0 ? next : applied(b, as_fold(scan).combine, joined(prefix, next));
    }
    return prefix[field];
  }

  /// The results of a fold: from the loop, or from the stored scan, whichever has the rows.
  Values join(const ir::Builder& b, Value original, ir::Copier& copies) const {
    Graph& graph = b.graph();
    const Values& reads = folds_.at(original);
    const Node scan = copies.translate(scan_of(reads.front()));
    Node fold = copies.translate(original);
    const auto [extents, initial, element, combine] = as_fold(fold);
    const Value suits = suits_loop(b, scan);
    if (graph.known(suits) == 0) return b.project(b.add(fold), initial).fields;

    const Value step = graph.counter(b.zero_unless(suits, extents.front()));
    Values indices = copies(as_read(graph_[reads.front()]).indices);
    indices[scan.as<ir::Scan>().axis] = step;
    const Values next = applied(b, as_fold(scan).element, indices);
    const Values before = b.variables_like(next);
    const Values prefix =
        b.select(b.equal(step, b.index(0)), next, applied(b, as_fold(scan).combine, joined(before, next)));
    const Values taken = each(reads, [&](Value read) { return prefix[field_of(read)]; });
    const Values term =
        simplify::substitute(graph, element.results, joined(copies(reads), element.parameters), joined(taken, {step}));
    const Values total = b.variables_like(initial);
    const Values zeros = each(next, [&](Value field) { return b.zero(b.type_of(field)); });
    const Value loop = b.for_loop(step, joined(to_values(initial), zeros), joined(total, before),
                                  joined(applied(b, combine, joined(total, term)), prefix));
    Values results = b.project(loop, initial).fields;
    if (graph.known(suits) == 1) return results;

    shorten(b, fold, 0, b.zero_unless(b.negation(suits), extents.front()));
    return b.select(suits, results, b.project(b.add(fold), initial).fields);
  }

  const Graph& graph_;
  ir::Placement placement_;
  Index unrolled_steps_;
  std::set<Value> written_out_;      ///< The reads at constant places.
  std::set<Value> scans_;            ///< Those that only `folds_` read.
  std::map<Value, Values> folds_;    ///< Each with its reads of one scan.
  std::map<Value, Values> results_;  ///< The new results of those scans and folds.
};

}  // namespace

ir::Program fuse_scans(ir::Program&& program, const Request& request) {
  if (!program.graph.holds<ir::Scan>()) return std::move(program);
  ScanFuser fuser(program, request.schedule.unrolled_steps);
  if (!fuser.has_work()) return std::move(program);
  return copy_program(
      program, [&](Value value, ir::Copier& copies, const ir::Builder& b) { return fuser.copy(value, copies, b); });
}

}  // namespace kiln::passes
