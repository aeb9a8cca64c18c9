// The updates of a permute. See prelude/scatter.cuh.
#include <algorithm>

#include "specialise/cuda/shapes.hpp"
#include "staging/ir/operations.hpp"

namespace kiln::cuda {
namespace {

using ir::Op;

bool has_native_atomic(Op op, ir::ScalarType type) {
  if (ir::size_of(type) < 4) return false;
  const bool bitwise = op == Op::bit_and || op == Op::bit_or || op == Op::bit_xor;
  return op == Op::add || (ir::is_integer(type) && (bitwise || op == Op::min || op == Op::max));
}

class ScatterLowering {
 public:
  ScatterLowering(Lowering& lowering, const plan::Scatter& scatter)
      : lowering_(lowering),
        scatter_(scatter),
        fields_(scatter.combine.results),
        algebra_(plan::algebra_of(lowering.graph(), scatter.combine)),
        size_(lowering.size(scatter.size)) {}

  void lower() {
    const CudaSchedule& schedule = lowering_.schedule();
    const Elements element = {scatter_.element.parameters, scatter_.element.results};
    const Size count = lowering_.count(element.axes);
    LongBlocks grid = choose_long_blocks(lowering_, element);
    if (lowering_.graph().grouping_matters(scatter_.combine)) {
      // A bin loses a little of each floating term, and the target a little of each block's total. Neither gets many.
      constexpr Index most_terms = 2048;
      grid.blocks = grid.blocks.at_least((count / (most_terms * most_copies)).at_most(most_terms));
    }

    // A block's bins should not outnumber its elements.
    const Index bin_bytes = 4 * (words_of(lowering_.graph(), fields_) + (algebra_.identity ? 0 : 1));
    const Index room = std::min(schedule.bin_bytes, shared_bytes) / bin_bytes;
    const auto capacity = static_cast<Index>(std::min<ir::Wide>(room, size_.most() * most_copies));
    const Size affordable = (count / grid.blocks.at_least(1)).at_most(capacity) / size_.at_least(1);
    const Size copies = affordable.power_below().at_most(most_copies).only_if(affordable > 0);
    const bool has_bins = capacity > 0 && size_.known().value_or(0) <= std::min<ir::Wide>(capacity, count.most());
    const bool needs_locks = !algebra_.operations && fields_.size() > 1;
    const std::string locks = lowering_.workspace("locks", size_.at_most(needs_locks ? most_locks : 0), 4, true);

    lowering_.use(Prelude::scatter);
    lowering_.launch({has_bins ? "bins" : "direct", grid.blocks, grid.threads}, [&](Writer& writer) {
      const std::string record = writer.declare_record(fields_);
      op_ = writer.declare_operator(scatter_.combine, algebra_, record);
      const std::string source = declare_source(lowering_, writer, element, grid.packing,
                                                {record, fields_.size(), writer.type(element.results.back())});
      const std::string update = declare_update(writer, record, needs_locks ? locks : "");
      const std::string elements = writer.pass("count", count, lowering_.index_type(count));
      if (!has_bins) return writer.print("kiln::scatter<{}>({}, {}, {});", grid.threads, source, elements, update);
      const std::vector<std::string> arguments = {op_,
                                                  source,
                                                  elements,
                                                  writer.pass("bins", size_.at_most(capacity)),
                                                  writer.pass("copies", copies),
                                                  update,
                                                  declare_update_bin(writer, record)};
      writer.print("kiln::scatter_through_bins<{}, {}>({});", grid.threads, capacity, join(arguments));
    });
  }

 private:
  static constexpr Index most_copies = 32;
  static constexpr Index most_locks = 1 << 16;

  void update_field(Writer& writer, std::size_t k, std::string_view address) const {
    if (algebra_.operations && has_native_atomic((*algebra_.operations)[k], lowering_.graph().type_of(fields_[k]))) {
      writer.print("kiln::atomic_{}({}, kiln::get<{}>(element));", ir::describe((*algebra_.operations)[k]).name,
                   address, k);
    } else {
      writer.print("kiln::update_by_swapping<{}>({}, {}, element);", k, op_, address);
    }
  }

  std::string declare_update(Writer& writer, std::string_view record, std::string_view locks) const {
    return writer.lambda("update", fmt::format("i64 position, {} element", record), [&] {
      std::vector<std::string> addresses;
      for (std::size_t k = 0; k < fields_.size(); ++k) {
        const plan::FieldPlace& place = scatter_.target[k];
        addresses.push_back(fmt::format("{} + (position * {} + {})",
                                        writer.pointer(place.buffer, lowering_.graph().type_of(fields_[k])),
                                        place.stride, place.offset));
        if (locks.empty()) update_field(writer, k, addresses.back());
      }
      if (locks.empty()) return;
      writer.print(
          "kiln::update_under_lock({}, static_cast<u32*>(static_cast<void*>({})) + position % {}, element, {});", op_,
          locks, most_locks, join(addresses));
    });
  }

  std::string declare_update_bin(Writer& writer, std::string_view record) const {
    if (!algebra_.identity) return "nullptr";
    return writer.lambda("update_bin", fmt::format("{0}& bin, {0} element", record), [&] {
      for (std::size_t k = 0; k < fields_.size(); ++k) update_field(writer, k, fmt::format("&kiln::get<{}>(bin)", k));
    });
  }

  Lowering& lowering_;
  const plan::Scatter& scatter_;
  const ir::Values& fields_;
  plan::Algebra algebra_;
  Size size_;
  std::string op_;
};

}  // namespace

void lower(Lowering& lowering, const plan::Scatter& scatter) { ScatterLowering(lowering, scatter).lower(); }

}  // namespace kiln::cuda
