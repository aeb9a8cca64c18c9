// Tiles for the folds that are like a product of matrices. prelude/product.hpp has the algorithm.
//
// Such a fold stands in one of two places. In a map, as in `a @ b + bias`, each block of its results goes on to the
// stores. Inside another fold, as in "the nearest of all centres", that fold's steps are the rows, the lanes of a strip
// are the columns, and each block goes on to that fold. So neither stores the product.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "specialise/cpu/lanes.hpp"
#include "specialise/kernels/products.hpp"

namespace kiln::cpu {

/// One product, and the variables that stand for its fields in what follows it.
struct TiledFold {
  kernels::ProductFold product;
  Values uniform;  ///< What the step uses besides its operands. It is the same throughout a block.
  Values fields;
  Index depth = 0;        ///< The most steps in a run.
  Index narrowest = 0;    ///< The bytes of the narrowest number in a step.
  Index most_copies = 0;  ///< Of the step, in a tile.
};

/// The products over one space of rows and columns, and the most of each in a block.
struct ProductBlocks {
  Values rows;
  Index height = 0;
  Index width = 0;
  std::vector<TiledFold> folds;
  Values following;  ///< What is computed from their fields.
};

/// The shape of a map. Threads take blocks of its results.
struct TiledMap {
  kernels::Map map;
  Values batches;
  Values columns;
  ProductBlocks blocks;
};

/// Empty if the map has no product, or one that is too small for tiles.
std::optional<TiledMap> choose_tiles(Graph& graph, const kernels::Map& map, const CpuSchedule& schedule);

void write(Writer& out, const TiledMap& shape);

/// Whether a fold's element holds a product over the fold's steps and `counter`, and that is worth tiles.
bool folds_a_product(const Graph& graph, const Node& fold, Value counter);

/// A strip of lanes, and the names of its folds' totals so far and of their operator.
struct LaneTotals {
  const Lanes* lanes = nullptr;
  Value counter = {};
  std::string count;
  Index width = 0;
  std::string totals;
  std::string combine;
};

/// Takes the totals through all steps of such a fold.
void write_fold_of_product(Writer& out, const Node& fold, const LaneTotals& strip);

}  // namespace kiln::cpu
