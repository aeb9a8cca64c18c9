// Shapes in words, for `report()`.
#include "specialise/cpu/shapes.hpp"

namespace kiln::cpu {
namespace {

using fmt::format;

std::string in_words(const Space& space) {
  if (const auto* blocks = std::get_if<InBlocks>(&space))
    return format("transposed: blocks of {0} by {0}", blocks->side);
  const LaneShape& lanes = std::get<InLanes>(space).lanes;
  if (lanes.side_by_side) return format("lanes: {} elements go through their loops side by side", lanes.width);
  return lanes.folds ? "lanes: vectors run along each element's folds" : "lanes: vectors run along the last axis";
}

std::string in_words(const Whole& x) {
  if (!x.fold) return "scalar: one thread";
  return x.fold->in_order ? format("fold: in order, tiles of {}", x.fold->width)
                          : format("fold: up to {} accumulators", x.fold->width);
}

// clang-format off
std::string in_words(const Chunk& x) { return format("chunks of {} tiles of {}", x.tiles, x.tile); }
std::string in_words(const PlainMap& x) { return in_words(x.space); }
std::string in_words(const FoldedRows& x) { return format("rows: {} folds for each{}", x.rows.folds.size(), x.shared ? ", which share a value with the stores" : ""); }
std::string in_words(const RowScan& x) { return format("scan_rows: {}, rows of up to {} together{}", in_words(x.chunk), x.short_row, x.in_registers ? ", in registers" : ""); }
std::string in_words(const TiledMap& x) { return format("product: blocks of {} by {}, runs of {} steps", x.blocks.height, x.blocks.width, x.blocks.folds.front().depth); }
std::string in_words(const LaneScan& x) { return format("scan_columns: {} side by side", x.width); }
std::string in_words(const Segments& x) { return format("segments: tiles of {}", x.tile); }
std::string in_words(const Filtering& x) { return "filter: " + in_words(x.chunk); }
std::string in_words(const SortedRows& x) { return format("sort: batches of one row, or of up to {} elements", x.batch); }
std::string in_words(const Updates& x) { return format("scatter: tiles of {}, batches of {}", x.tile, x.batch); }
// clang-format on

std::string in_words(const Versions& x) {
  const auto parts =
      each(x.usual, [](const auto& part) { return std::visit([](const auto& y) { return in_words(y); }, part); });
  return format("{}; a short axis has a version of its own", emit::listed(parts, "; "));
}

}  // namespace

std::string describe(const Shape& shape) {
  return std::visit([](const auto& chosen) { return in_words(chosen); }, shape);
}

}  // namespace kiln::cpu
