// Shapes in words, for `report()`. A size that only the call decides is a question mark.
#include "specialise/cuda/shapes.hpp"

namespace kiln::cuda {
namespace {

using fmt::format;

std::string teams_of(const Teams& x) {
  return format("{} threads{} share a row", x.size.text(), x.parts.known() == 1 ? "" : " in each of several blocks");
}

std::string numbers_of(const ProductTiles& x) {
  return format("tiles of {} by {}, cells of {} by {}, {} steps at a time{}", x.rows.length(), x.columns.length(),
                x.rows.cell, x.columns.cell, x.depth,
                x.parts.known() == 1 ? "" : ", which several blocks may share out");
}

// clang-format off
std::string numbers_of(const Flat& x) { return x.packing.text(); }
std::string numbers_of(const Cells& x) { return format("cells of {}", emit::listed(x.counts, " by ")); }
std::string numbers_of(const Transposed& x) { return format("tiles of {} by {}", x.rows.text(), x.columns.text()); }
std::string numbers_of(const Streamed& x) { return format("{}, {}", teams_of(x), x.passes.front().packing.text()); }
std::string numbers_of(const Resident& x) { return format("{}, {}", teams_of(x), x.packing.text()); }
std::string numbers_of(const Tiled& x) { return format("{} steps unrolled", x.unrolled); }
std::string numbers_of(const RowScan& x) { return x.packing.text(); }
std::string numbers_of(const ColumnScan& x) { return format("{} columns in a tile, {} steps for each thread", x.width.text(), x.run); }
std::string numbers_of(const FilterTiles& x) { return x.packing.text(); }
std::string numbers_of(const Balanced& x) { return format("runs of {}", x.run); }
std::string numbers_of(const Updates& x) { return x.packing.text() + (x.capacity > 0 ? format(", {} bins", x.capacity) : ""); }
std::string numbers_of(const Radix& x) { return format("{} passes, {} items for each thread", x.passes, x.run); }
std::string numbers_of(const Network& x) { return format("{} places for each row", x.padded.text()); }
// clang-format on

}  // namespace

std::string describe(const Shape& shape) {
  const auto in_words = [](const auto& x) {
    const Grid& grid = x.grid;
    return format("{}: {} blocks of {} threads, {}{}", grid.shape, grid.blocks.text(), grid.threads, numbers_of(x),
                  !grid.when || grid.when->known() ? "" : ", if the sizes suit it");
  };
  return std::visit(in_words, shape);
}

}  // namespace kiln::cuda
