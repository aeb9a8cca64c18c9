// From the compiler's nest of loops (see staging/ir/gemm.hpp) to the products that BLAS is asked for.
#pragma once

#include <functional>

#include "specialise/runtime/libraries/matmul/product.hpp"
#include "staging/ir/gemm.hpp"

namespace kiln::runtime::matmul {

/// Calls `multiply` with each product, and with the positions at which its three arrays start. It makes them as few and
/// as large as it can: a dense batch against one shared matrix, for example, is a single product with more rows.
void for_each_product(ir::Gemm<Index> nest,
                      const std::function<void(const Layout& layout, Index a, Index b, Index c)>& multiply);

}  // namespace kiln::runtime::matmul
