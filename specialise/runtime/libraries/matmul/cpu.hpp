// The choice between OpenBLAS and kiln's own product.
#pragma once

#include <string_view>

#include "specialise/runtime/libraries/matmul/tiled.hpp"

namespace kiln::runtime::matmul {

/// OpenBLAS picks its kernels by the CPU's model, and on a model newer than itself falls back on very old ones. This
/// says whether the kernels that it names, such as "Haswell", use narrower vectors than `available`. kiln's own product
/// is then the faster. A name that kiln does not know is taken to be newer than kiln, and is trusted.
///
/// Timing the two would be more direct, but they round differently, so a result could then change from run to run.
bool wastes_the_cpu(std::string_view kernels, Vectors available);

/// Whether there is a BLAS that makes full use of this CPU. The first call loads it.
bool has_fast_blas();

}  // namespace kiln::runtime::matmul
