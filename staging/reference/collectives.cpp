// The collectives, each in its plainest sequential form.
#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "staging/reference/machine.hpp"
#include "staging/reference/running_fold.hpp"

namespace kiln::reference {
namespace {

using ir::index_of;

void spoil(std::span<Column> columns, Poison poison) {
  for (Column& column : columns) column.spoil(poison);
}

void load(std::span<const Column> columns, Index position, std::vector<Scalar>& fields) {
  for (std::size_t k = 0; k < columns.size(); ++k) fields[k] = columns[k].get(position);
}

void store(std::span<const Column> columns, Index position, const std::vector<Scalar>& fields) {
  for (std::size_t k = 0; k < columns.size(); ++k) columns[k].set(position, fields[k]);
}

}  // namespace

Machine::Shape Machine::shape_of(Span extents) const {
  Shape shape;
  for (const ir::Value extent : extents) {
    shape.extents.push_back(index(extent));
    shape.poison = first_of(shape.poison, scalar(extent).poison);
  }
  return shape;
}

void Machine::copy_fields(Span values, Fields& fields) const {
  fields.resize(values.size());
  for (std::size_t k = 0; k < values.size(); ++k) fields[k] = scalar(values[k]);
}

Machine::Span Machine::run_region(const Instruction& step, std::size_t region) {
  run_block(step.first_block + region);
  return step.node->regions[region].results;
}

Machine::Span Machine::run_element(const Instruction& step, std::size_t region, std::span<const Index> extents,
                                   Index position) {
  const ir::Values& counters = step.node->regions[region].parameters;
  for (std::size_t axis = extents.size() - 1; axis > 0; --axis) {
    scalars_[index_of(counters[axis])].bits = ir::to_bits(position % extents[axis]);
    position /= extents[axis];
  }
  scalars_[index_of(counters[0])].bits = ir::to_bits(position);
  return run_region(step, region);
}

void Machine::combine(const Instruction& step, const Scalar* left, const Scalar* right, Scalar* result) {
  const ir::Region& op = step.node->regions[1];
  const std::size_t count = op.results.size();
  for (std::size_t k = 0; k < count; ++k) {
    scalars_[index_of(op.parameters[k])] = left[k];
    scalars_[index_of(op.parameters[count + k])] = right[k];
  }
  run_block(step.first_block + 1);
  for (std::size_t k = 0; k < count; ++k) result[k] = scalar(op.results[k]);
}

std::span<Column> Machine::make_columns(const Instruction& step, std::span<const Index> extents) {
  const auto columns = std::span(columns_).subspan(step.first_result, step.node->field_count());
  for (std::size_t k = 0; k < columns.size(); ++k) {
    columns[k] = Column(program_.graph.type_of(step.node->regions[0].results[k]), extents);
  }
  return columns;
}

/// The initial value and then the elements. The stack holds the folds of runs whose lengths are the bits of the count
/// so far, so the grouping is pairwise and the order is kept.
void Machine::fold_range(const Instruction& step, std::span<const Index> extents, Index begin, Index end,
                         Fields& stack) {
  const std::size_t width = step.node->field_count();
  const auto merge_top = [&] {
    Scalar* const left = &stack[stack.size() - 2 * width];
    combine(step, left, left + width, left);
    stack.resize(stack.size() - width);
  };
  copy_fields(Span(step.node->operands).last(width), stack);
  for (Index position = begin; position < end; ++position) {
    for (const ir::Value field : run_element(step, 0, extents, position)) stack.push_back(scalar(field));
    for (Index done = position - begin + 1; done % 2 == 0; done /= 2) merge_top();
  }
  while (stack.size() > width) merge_top();
}

void Machine::run_collective(const Instruction& step) {
  const ir::Node& node = *step.node;
  if (node.is<ir::Generate>()) generate(step);
  if (node.is<ir::Fold>()) fold(step);
  if (node.is<ir::Scan>()) scan(step);
  if (node.is<ir::SegmentedFold>()) fold_segments(step);
  if (node.is<ir::Permute>()) permute(step);
  if (node.is<ir::Filter>()) filter(step);
  if (node.is<ir::Sort>()) sort(step);
}

void Machine::generate(const Instruction& step) {
  const std::vector<Index> extents = shape_of(step.node->operands).extents;
  const std::span<Column> columns = make_columns(step, extents);
  for (Index position = 0, count = count_of(extents); position < count; ++position) {
    const Span fields = run_element(step, 0, extents, position);
    for (std::size_t k = 0; k < columns.size(); ++k) columns[k].set(position, scalar(fields[k]));
  }
}

void Machine::fold(const Instruction& step) {
  const Shape shape = shape_of(Span(step.node->operands).first(step.node->regions[0].parameters.size()));
  Fields total;
  fold_range(step, shape.extents, 0, count_of(shape.extents), total);
  for (std::size_t k = 0; k < total.size(); ++k) {
    scalars_[step.first_result + k] = {total[k].bits, first_of(shape.poison, total[k].poison)};
  }
}

void Machine::scan(const Instruction& step) {
  const auto [axis, exclusive, backward] = step.node->as<ir::Scan>();
  const std::size_t rank = step.node->regions[0].parameters.size();
  const Shape shape = shape_of(Span(step.node->operands).first(rank));
  const std::span<Column> columns = make_columns(step, shape.extents);
  const Index count = count_of(shape.extents);
  const Index length = shape.extents[axis];
  const Index stride = count == 0 ? 1 : count_of(std::span(shape.extents).subspan(axis + 1));

  const RunningFold::Combine op = [&](const Scalar* met, const Scalar* next, Scalar* result) {
    combine(step, met, next, result);
  };
  const RunningFold empty(op, program_.graph.grouping_matters(step.node->regions[1]));
  RunningFold running = empty;
  Fields element;
  copy_fields(Span(step.node->operands).subspan(rank), element);
  if (exclusive) running.append(element);
  for (Index met = 0; met < count; ++met) {
    const Index line = met / length;
    const Index along = backward ? length - 1 - met % length : met % length;
    const Index position = (line / stride * length + along) * stride + line % stride;
    copy_fields(run_element(step, 0, shape.extents, position), element);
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
  const Shape elements = shape_of(Span(step.node->operands).first(1));
  const std::array segments = {index(step.node->operands[1])};
  const Scalar guard = scalar(step.node->operands[2]);
  const std::span<Column> columns = make_columns(step, segments);
  Poison poison = first_of(guard.poison, elements.poison);
  Fields total;
  Index end = elements.extents[0];
  for (Index segment = segments[0] - 1; segment >= 0 && guard.bits != 0 && poison == 0; --segment) {
    const ir::Value start = run_element(step, 2, segments, segment).front();
    const Index begin = index(start);
    poison = scalar(start).poison;
    fold_range(step, elements.extents, begin, std::exchange(end, begin), total);
    store(columns, segment, total);
  }
  spoil(columns, poison);
}

void Machine::permute(const Instruction& step) {
  const std::size_t rank = step.node->regions[0].parameters.size();
  const Shape source = shape_of(Span(step.node->operands).first(rank));
  const Shape target = shape_of(Span(step.node->operands).subspan(rank));
  const std::span<Column> columns = make_columns(step, target.extents);
  Fields element;
  for (Index position = 0, count = count_of(target.extents); position < count; ++position) {
    copy_fields(run_element(step, 2, target.extents, position), element);
    store(columns, position, element);
  }
  const RunningFold::Combine op = [&](const Scalar* old, const Scalar* fresh, Scalar* result) {
    combine(step, fresh, old, result);
  };
  // A place takes its first updates directly. If it gets many and they round, it goes on as a running fold.
  const bool rounds = program_.graph.grouping_matters(step.node->regions[1]);
  std::vector<std::uint8_t> direct_updates(rounds ? count_of(target.extents) : 0);
  std::map<Index, RunningFold> busy;
  Fields slot(columns.size());
  Poison poison = source.poison;
  for (Index position = 0, count = count_of(source.extents); position < count && poison == 0; ++position) {
    copy_fields(run_element(step, 0, source.extents, position), element);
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
    copy_fields(run_element(step, 0, shape.extents, position), element);
    poison = first_of(poison, element.back().poison);
    if (element.back().bits != 0) store(columns, length++, element);
  }
  for (const Column& column : columns) column.shorten(length);
  scalars_[step.first_result + columns.size()] = {ir::to_bits(length), poison};
}

void Machine::sort(const Instruction& step) {
  generate(step);
  const auto results = std::span(columns_).subspan(step.first_result, step.node->field_count());
  const std::vector<Column> unsorted(results.begin(), results.end());
  const std::array count = {index(step.node->operands[0])};
  const ir::Region& key = step.node->regions[1];

  std::vector<std::pair<ir::Bits, Index>> order;
  for (Index position = 0; position < count[0]; ++position) {
    for (std::size_t k = 0; k < unsorted.size(); ++k) scalars_[index_of(key.parameters[k])] = unsorted[k].get(position);
    order.emplace_back(scalar(run_region(step, 1).front()).bits, position);
  }
  std::ranges::sort(order);

  const std::span<Column> columns = make_columns(step, count);
  Fields element(columns.size());
  Index next = 0;
  for (const auto& [bits, position] : order) {
    load(unsorted, position, element);
    store(columns, next++, element);
  }
  for (const Column& column : unsorted) spoil(columns, column.any_poison());
}

}  // namespace kiln::reference
