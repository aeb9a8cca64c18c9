// The collectives, each in its plainest sequential form.
#include <algorithm>
#include <limits>
#include <map>
#include <range/v3/view/zip.hpp>
#include <utility>

#include "staging/reference/machine.hpp"
#include "staging/reference/running_fold.hpp"

namespace kiln::reference {
namespace {

void spoil(std::span<Column> columns, Poison poison) {
  for (Column& column : columns) column.spoil(poison);
}

void load(std::span<const Column> columns, Index position, std::vector<Scalar>& fields) {
  for (std::size_t k = 0; k < columns.size(); ++k) fields[k] = columns[k].get(position);
}

void store(std::span<const Column> columns, Index position, const std::vector<Scalar>& fields) {
  for (std::size_t k = 0; k < columns.size(); ++k) columns[k].set(position, fields[k]);
}

void unflatten(Index position, std::span<const Index> extents, std::span<Index> indices) {
  for (std::size_t axis = extents.size(); axis-- > 0; position /= extents[axis])
    indices[axis] = position % extents[axis];
}

/// Folds elements in pairs, then pairs of pairs and so on, which keeps their order and rounds least. The stack starts
/// with the initial value, and ends with the result. `push(k)` puts element `k` on it, and between two pushes it holds
/// the folds of runs whose lengths are the bits of the count so far.
void fold_pairwise(std::vector<Scalar>& stack, Index count, const auto& push, const auto& combine) {
  const std::size_t width = stack.size();
  const auto merge_top = [&] {
    Scalar* const left = &stack[stack.size() - 2 * width];
    combine(left, left + width, left);
    stack.resize(stack.size() - width);
  };
  for (Index k = 0; k < count; ++k) {
    push(k);
    for (Index done = k + 1; done % 2 == 0; done /= 2) merge_top();
  }
  while (stack.size() > width) merge_top();
}

}  // namespace

Machine::Shape Machine::shape_of(Span extents) const {
  Shape shape;
  for (const Value extent : extents) {
    shape.extents.push_back(index(extent));
    shape.poison = first_of(shape.poison, scalar(extent).poison);
  }
  return shape;
}

void Machine::copy_fields(Span values, Fields& fields) const {
  fields.resize(values.size());
  for (std::size_t k = 0; k < values.size(); ++k) fields[k] = scalar(values[k]);
}

Span Machine::run_region(const Instruction& step, const ir::Region& region) {
  run_block(step.first_block + (&region - step.node->regions.data()));
  return region.results;
}

Span Machine::run_element(const Instruction& step, const ir::Region& region, std::span<const Index> extents,
                          Index position) {
  const Values& counters = region.parameters;
  std::size_t first_changed = counters.size() - 1;
  for (std::size_t axis = counters.size(); axis-- > 0; position /= extents[axis]) {
    const ir::Bits bits = ir::to_bits(axis == 0 ? position : position % extents[axis]);
    if (std::exchange(scalars_[index_of(counters[axis])].bits, bits) != bits) first_changed = axis;
    if (axis == 0) break;
  }
  const std::size_t block = step.first_block + (&region - step.node->regions.data());
  run_block(block, has_run_[block] && first_changed > 0 ? listing_.blocks[block].first_using[first_changed] : 0);
  has_run_[block] = true;
  return region.results;
}

Machine::Combine Machine::combiner(const Instruction& step, const ir::Region& op) {
  return [&](const Scalar* left, const Scalar* right, Scalar* result) {
    for (const Value field : left_side(op)) scalars_[index_of(field)] = *left++;
    for (const Value field : right_side(op)) scalars_[index_of(field)] = *right++;
    for (const Value field : run_region(step, op)) *result++ = scalar(field);
  };
}

std::span<Column> Machine::make_columns(const Instruction& step, std::span<const Index> extents) {
  const auto columns = std::span(columns_).subspan(step.first_result, step.field_count);
  for (std::size_t k = 0; k < columns.size(); ++k) {
    columns[k] = Column(program_.graph.type_of(as_collective(*step.node).element.results[k]), extents);
  }
  return columns;
}

/// `fold` is the parts of a `Fold` or a `SegmentedFold`.
void Machine::fold_range(const Instruction& step, const auto& fold, std::span<const Index> extents, Index begin,
                         Index end, Fields& stack) {
  copy_fields(fold.initial, stack);
  const auto push = [&](Index k) {
    for (const Value field : run_element(step, fold.element, extents, begin + k)) stack.push_back(scalar(field));
  };
  fold_pairwise(stack, end - begin, push, combiner(step, fold.combine));
}

void Machine::generate(const Instruction& step) {
  const std::vector<Index> extents = shape_of(step.node->operands).extents;
  const std::span<Column> columns = make_columns(step, extents);
  for (Index position = 0, count = count_of(extents); position < count; ++position) {
    const Span fields = run_element(step, as_collective(*step.node).element, extents, position);
    for (std::size_t k = 0; k < columns.size(); ++k) columns[k].set(position, scalar(fields[k]));
  }
}

void Machine::fold(const Instruction& step) {
  const Shape shape = shape_of(as_fold(*step.node).extents);
  Fields total;
  fold_range(step, as_fold(*step.node), shape.extents, 0, count_of(shape.extents), total);
  for (std::size_t k = 0; k < total.size(); ++k) {
    scalars_[step.first_result + k] = {total[k].bits, first_of(shape.poison, total[k].poison)};
  }
}

void Machine::scan(const Instruction& step) {
  const auto [axis, exclusive, backward] = step.node->as<ir::Scan>();
  const auto scan = as_fold(*step.node);
  const Shape shape = shape_of(scan.extents);
  const std::span<Column> columns = make_columns(step, shape.extents);
  const Index count = count_of(shape.extents);
  const Index length = shape.extents[axis];
  const Index stride = count == 0 ? 1 : count_of(std::span(shape.extents).subspan(axis + 1));

  const Combine op = combiner(step, scan.combine);
  const RunningFold empty(op, program_.graph.grouping_matters(scan.combine));
  RunningFold running = empty;
  Fields element;
  copy_fields(scan.initial, element);
  if (exclusive) running.append(element);
  for (Index met = 0; met < count; ++met) {
    const Index line = met / length;
    const Index along = backward ? length - 1 - met % length : met % length;
    const Index position = (line / stride * length + along) * stride + line % stride;
    copy_fields(run_element(step, scan.element, shape.extents, position), element);
    if (exclusive) store(columns, position, running.total());
    if (!exclusive && met % length == 0) running = empty;
    running.append(element);
    if (!exclusive) store(columns, position, running.total());
  }
  for (std::size_t k = 0; exclusive && k < columns.size(); ++k) {
    const Scalar total = running.total()[k];
    scalars_[step.first_result + columns.size() + k] = {total.bits, first_of(shape.poison, total.poison)};
  }
}

void Machine::fold_segments(const Instruction& step) {
  const auto fold = as_segmented_fold(*step.node);
  const Shape elements = shape_of({&fold.count, 1});
  const std::array segments = {index(fold.segments)};
  const Scalar guard = scalar(fold.guard);
  const std::span<Column> columns = make_columns(step, segments);
  Poison poison = first_of(guard.poison, elements.poison);
  Fields total;
  Index end = elements.extents[0];
  for (Index segment = segments[0] - 1; segment >= 0 && guard.bits != 0 && poison == 0; --segment) {
    const Value start = run_element(step, fold.start, segments, segment).front();
    const Index begin = index(start);
    poison = scalar(start).poison;
    fold_range(step, fold, elements.extents, begin, std::exchange(end, begin), total);
    store(columns, segment, total);
  }
  spoil(columns, poison);
}

/// Whether a permute is an update whose old arrays nothing else needs.
bool Machine::may_overwrite(const Instruction& step) const {
  if (step.dead.empty()) return false;
  const auto [element, combine, defaults, position] = as_permute(*step.node);
  const Values copied = program_.graph.copied_by(defaults);
  // An operator that reads arrays would see the updates so far.
  const Values in_operator =
      ir::walk(combine.results, [&, &variables = combine.parameters](Value value, const auto& visit) {
        if (program_.graph.depends_on(value, variables)) program_.graph[value].for_each_use(visit);
      });
  if (std::ranges::any_of(in_operator, [&](Value x) { return program_.graph[x].is<ir::Read, ir::Project>(); }))
    return false;
  const auto is_free = [&](Value array) {
    return std::ranges::count(step.dead, index_of(array)) > 0 && std::ranges::count(copied, array) == 1 &&
           column(array).is_unshared();
  };
  return !copied.empty() && std::ranges::all_of(copied, is_free);
}

void Machine::write_defaults(const Instruction& step, std::span<const Index> extents, bool overwrites) {
  const ir::Region& defaults = as_permute(*step.node).defaults;
  const Values old = program_.graph.copied_by(defaults);
  for (std::size_t k = 0; k < old.size(); ++k)
    columns_[step.first_result + k] = overwrites ? column(old[k]) : column(old[k]).copy();
  if (!old.empty()) return;
  const std::span<Column> columns = make_columns(step, extents);
  Fields element;
  for (Index position = 0, count = count_of(extents); position < count; ++position) {
    copy_fields(run_element(step, defaults, extents, position), element);
    store(columns, position, element);
  }
}

void Machine::permute(const Instruction& step) {
  const auto permute = as_permute(*step.node);
  const Shape source = shape_of(as_collective(*step.node).extents);
  const Shape target = shape_of(program_.graph.extents_of(permute.defaults.parameters));
  const Index count = count_of(source.extents);
  const bool overwrites = may_overwrite(step);
  // The updates may read the arrays that they overwrite, so then all are computed before the first is made.
  Fields updates;
  for (Index position = 0; overwrites && position < count; ++position) {
    for (const Value field : run_element(step, permute.element, source.extents, position))
      updates.push_back(scalar(field));
  }
  write_defaults(step, target.extents, overwrites);
  const auto columns = std::span(columns_).subspan(step.first_result, step.field_count);
  Fields element(columns.size() + 1);
  const Combine combine = combiner(step, permute.combine);
  const Combine op = [&](const Scalar* old, const Scalar* fresh, Scalar* result) { combine(fresh, old, result); };
  // A place takes its first updates directly. If it gets many and they round, it goes on as a running fold.
  const bool rounds =
      count > std::numeric_limits<std::uint8_t>::max() && program_.graph.grouping_matters(permute.combine);
  std::vector<std::uint8_t> direct_updates(rounds ? count_of(target.extents) : 0);
  std::map<Index, RunningFold> busy;
  Fields slot(columns.size());
  Poison poison = source.poison;
  for (Index position = 0; position < count && poison == 0; ++position) {
    if (!overwrites) {
      copy_fields(run_element(step, permute.element, source.extents, position), element);
    } else {
      std::copy_n(&updates[position * element.size()], element.size(), element.begin());
    }
    const auto to = static_cast<Index>(element.back().bits);
    poison = element.back().poison;
    if (to < 0 || poison != 0) continue;
    load(columns, to, slot);
    if (rounds && direct_updates[to] == std::numeric_limits<std::uint8_t>::max()) {
      const auto [place, is_new] = busy.try_emplace(to, op, true);
      if (is_new) place->second.append(slot);
      place->second.append(std::span(element).first(columns.size()));
      continue;
    }
    if (rounds) ++direct_updates[to];
    op(slot.data(), element.data(), slot.data());
    store(columns, to, slot);
  }
  for (auto& [place, updates] : busy) store(columns, place, updates.total());
  spoil(columns, poison);
}

void Machine::filter(const Instruction& step) {
  const Shape shape = shape_of(step.node->operands);
  const std::span<Column> columns = make_columns(step, shape.extents);
  Poison poison = shape.poison;
  Index length = 0;
  Fields element;
  for (Index position = 0; position < shape.extents[0]; ++position) {
    copy_fields(run_element(step, as_filter(*step.node).element, shape.extents, position), element);
    poison = first_of(poison, element.back().poison);
    if (element.back().bits != 0) store(columns, length++, element);
  }
  for (const Column& column : columns) column.shorten(length);
  scalars_[step.first_result + columns.size()] = {ir::to_bits(length), poison};
}

void Machine::sort(const Instruction& step) {
  generate(step);
  const auto results = std::span(columns_).subspan(step.first_result, step.field_count);
  const std::vector<Column> unsorted(results.begin(), results.end());
  const std::vector<Index> extents = shape_of(step.node->operands).extents;
  const ir::Region& key = as_sort(*step.node).key;

  std::vector<std::pair<ir::Bits, Index>> order;
  for (Index position = 0; position < count_of(extents); ++position) {
    for (std::size_t k = 0; k < unsorted.size(); ++k) scalars_[index_of(key.parameters[k])] = unsorted[k].get(position);
    order.emplace_back(scalar(run_region(step, key).front()).bits, position);
  }
  for (auto row = order.begin(); row != order.end(); row += extents.back()) std::sort(row, row + extents.back());

  const std::span<Column> columns = make_columns(step, extents);
  Fields element(columns.size());
  Index next = 0;
  for (const auto& [bits, position] : order) {
    load(unsorted, position, element);
    store(columns, next++, element);
  }
  for (const Column& column : unsorted) spoil(columns, column.any_poison());
}

void Machine::contract(const Instruction& step) {
  const auto& kind = step.node->as<ir::Contraction>();
  const auto parts = as_contraction(*step.node);
  const std::vector<Index> outer = shape_of(parts.extents.first(kind.rank)).extents;
  const Shape inner = shape_of(parts.extents.last(kind.summed));
  const ScalarType stored = program_.graph.type_of(parts.left.front());
  const ScalarType type = ir::computed_as(stored);
  const auto cast = [](ScalarType from, ScalarType to, const Scalar& x) {
    return from == to ? x : Scalar{ir::describe(Op::cast).evaluate(from, to, {x.bits}), x.poison};
  };
  const auto results = std::span(columns_).subspan(step.first_result, step.field_count);
  for (Column& result : results) result = Column(stored, outer);

  const auto apply = [&](Op op, const Scalar& x, const Scalar& y) {
    return Scalar{ir::describe(op).evaluate(type, type, {x.bits, y.bits}), first_of(x.poison, y.poison)};
  };
  const auto add = [&](const Scalar* x, const Scalar* y, Scalar* sum) {
    for (std::size_t k = 0; k < results.size(); ++k) sum[k] = apply(Op::add, x[k], y[k]);
  };
  std::vector<Index> indices(parts.extents.size());
  const auto element = [&](Value array, const std::vector<std::size_t>& axes) {
    Index position = 0;
    for (const auto& [axis, extent] : ranges::views::zip(axes, column(array).extents()))
      position = position * extent + indices[axis];
    return cast(stored, type, column(array).get(position));
  };
  Fields total;
  const auto push_product = [&](Index position) {
    unflatten(position, inner.extents, std::span(indices).last(kind.summed));
    const auto times = [&](std::size_t x, std::size_t y) {
      return apply(Op::multiply, element(parts.left[x], kind.left), element(parts.right[y], kind.right));
    };
    if (results.size() == 1) return total.push_back(times(0, 0));
    total.insert(total.end(),
                 {apply(Op::subtract, times(0, 0), times(1, 1)), apply(Op::add, times(0, 1), times(1, 0))});
  };
  for (Index position = 0, count = count_of(outer); position < count; ++position) {
    unflatten(position, outer, indices);
    total.assign(results.size(), {0, inner.poison});
    fold_pairwise(total, count_of(inner.extents), push_product, add);
    for (Scalar& field : total) field = cast(type, stored, field);
    store(results, position, total);
  }
}

}  // namespace kiln::reference
