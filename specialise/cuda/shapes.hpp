// The kernel shapes. Each adds its launches to a lowering; the algorithm itself is in the prelude.
#pragma once

#include "specialise/cuda/elements.hpp"

namespace kiln::cuda {

void lower(Lowering& lowering, const plan::Map& map);
void lower(Lowering& lowering, const plan::Scan& scan);
void lower(Lowering& lowering, const plan::Filter& filter);
void lower(Lowering& lowering, const plan::SegmentedFold& fold);
void lower(Lowering& lowering, const plan::Scatter& scatter);
void lower(Lowering& lowering, const plan::Sort& sort);

/// A map with folds along its rows.
void lower_rows(Lowering& lowering, const plan::Rows& rows, const ir::Values& stores);

/// A map whose neighbouring rows share loads. False if it is no such map.
bool lower_stencil(Lowering& lowering, const Elements& stores);

/// A map of at least two axes in which each warp takes a compact patch, where loops tend to be equally long.
void lower_patches(Lowering& lowering, const Elements& stores);

/// A map that reads along another axis than it writes. Gives the condition under which this has dealt with it.
Size lower_transposition(Lowering& lowering, const Elements& stores);

}  // namespace kiln::cuda
