// The updates of a permute. See prelude/scatter.cuh.
#include <algorithm>

#include "specialise/cuda/shapes.hpp"

namespace kiln::cuda {
namespace {

constexpr Index most_locks = 1 << 16;

bool has_native_atomic(Op op, ScalarType type) {
  if (ir::size_of(type) < 4) return false;
  const bool bitwise = op == Op::bit_and || op == Op::bit_or || op == Op::bit_xor;
  return op == Op::add || (ir::is_integer(type) && (bitwise || op == Op::min || op == Op::max));
}

/// Fields that the operator combines one by one are updated one by one. Otherwise an element is updated under a lock.
bool needs_locks(const Updates& shape) { return !shape.laws.operations && shape.scatter->target.size() > 1; }

void update_field(Writer& writer, const Updates& shape, std::string_view op, std::size_t k, std::string_view address) {
  const auto& operations = shape.laws.operations;
  if (operations && has_native_atomic((*operations)[k], writer.graph().type_of(shape.scatter->combine.results[k]))) {
    writer.invoke(fmt::format("kiln::atomic_{}", ir::describe((*operations)[k]).name), {address, field("element", k)});
  } else {
    writer.invoke(instance("kiln::update_by_swapping", {k}), {op, address, "element"});
  }
}

void write_update(Writer& writer, const Updates& shape, std::string_view op, std::string_view locks) {
  std::vector<std::string> addresses;
  for (const auto& [buffer, stride, offset] : shape.scatter->target) {
    const std::size_t k = addresses.size();
    const std::string first = writer.pointer(buffer, writer.graph().type_of(shape.scatter->combine.results[k]));
    addresses.push_back(fmt::format("{} + (position * {} + {})", first, stride, offset));
    if (!needs_locks(shape)) update_field(writer, shape, op, k, addresses.back());
  }
  if (!needs_locks(shape)) return;
  const std::string lock = fmt::format("static_cast<u32*>(static_cast<void*>({})) + position % {}", locks, most_locks);
  writer.invoke("kiln::update_under_lock", {op, lock, "element", emit::listed(addresses)});
}

}  // namespace

std::pair<Grid, Packing> choose_long_blocks(const Sizing& sizing, std::string_view shape, const Elements& elements) {
  const CudaSchedule& schedule = sizing.schedule();
  const Size count = sizing.count(elements.axes);
  const Index threads = schedule.scatter_threads;
  const Packing packing = shallower_for(choose_packing(sizing, elements, schedule.fold_bytes / 2), count, threads);
  const Size possible = count.pieces_of(threads * packing.per_thread() * schedule.block_rounds);
  return {{shape, possible.at_most(sizing.multiprocessors() * schedule.scatter_blocks), threads}, packing};
}

Shapes choose(const Sizing& sizing, const kernels::Scatter& scatter) {
  const kernels::Laws laws = kernels::laws_of(sizing.graph(), scatter.combine);
  const Size count = sizing.count(scatter.element.parameters);
  const Size size = sizing.size(scatter.size);
  auto [grid, packing] = choose_long_blocks(sizing, "bins", elements_of(scatter.element));
  if (sizing.graph().grouping_matters(scatter.combine)) {
    // A floating sum is less exact the more terms it has. So a bin gets only so many, and the target so many totals.
    constexpr Index most_terms = 2048;
    grid.blocks = grid.blocks.at_least((count / (most_terms * warp)).at_most(most_terms));
  }

  // With a copy for each lane, no two lanes of a warp meet. But a block's bins should not outnumber its elements.
  const Index bin_bytes = 4 * (sizing.words_of(scatter.combine.results) + (laws.identity ? 0 : 1));
  const Index room = std::min(sizing.schedule().bin_bytes, shared_bytes) / bin_bytes;
  const auto capacity = static_cast<Index>(std::min<ir::Wide>(room, size.most() * warp));
  const Size affordable = (count / grid.blocks.at_least(1)).at_most(capacity) / size.at_least(1);
  const Size copies = affordable.power_below().at_most(warp).only_if(affordable > 0);
  const bool has_bins = capacity > 0 && size.known().value_or(0) <= std::min<ir::Wide>(capacity, count.most());
  if (!has_bins) grid.shape = "direct";
  return {Updates{grid, &scatter, packing, laws, has_bins ? capacity : 0, copies}};
}

void write(Lowering& lowering, const Updates& shape) {
  const kernels::Scatter& scatter = *shape.scatter;
  const Values& fields = scatter.combine.results;
  const Size size = lowering.size(scatter.size);
  const std::string locks = lowering.workspace("locks", size.at_most(needs_locks(shape) ? most_locks : 0), 4, true);
  lowering.launch(shape.grid, [&](Writer& writer) {
    writer.use(prelude::scatter);
    const std::string record = writer.declare_record(fields);
    const std::string op = writer.declare_operator(scatter.combine, shape.laws, record);
    const Yield yield = {record, fields.size(), writer.type(scatter.element.results.back())};
    const std::string source = writer.declare_source(elements_of(scatter.element), shape.packing, yield);
    const std::string update = writer.lambda("update", fmt::format("i64 position, {} element", record),
                                             [&] { write_update(writer, shape, op, locks); });
    const std::string count = writer.pass_count(scatter.element.parameters);
    if (shape.capacity == 0)
      return writer.invoke(instance("kiln::scatter", {shape.grid.threads}), {source, count, update});
    const auto declare_update_bin = [&] {
      return writer.lambda("update_bin", fmt::format("{0}& bin, {0} element", record), [&] {
        for (std::size_t k = 0; k < fields.size(); ++k) update_field(writer, shape, op, k, "&" + field("bin", k));
      });
    };
    writer.invoke(
        instance("kiln::scatter_through_bins", {shape.grid.threads, shape.capacity}),
        {op, source, count, writer.pass("bins", size.at_most(shape.capacity)), writer.pass("copies", shape.copies),
         update, shape.laws.identity ? declare_update_bin() : "nullptr"});
  });
}

}  // namespace kiln::cuda
