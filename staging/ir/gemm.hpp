// What the compiler tells the runtime about a call of "sgemm" or one of its kin.
//
// The call takes two whole arrays, A and B, and a `Gemm`. That is a nest of loops around `C[c] += A[a] * B[b]`, in
// which the three positions count elements from the start of each array, and C starts as zeros. Each loop says how far
// one of its steps moves each position. For `matmul(transpose(x), y)`, where x is 5 by 3 and y is 5 by 4:
//
//              extent   a   b   c
//   rows          3     1   0   4
//   columns       4     0   1   1
//   inner         5     3   4   0
//
// So a transposition, a slice or a matrix that a batch shares is only a matter of numbers, and needs no copy.
#pragma once

#include <array>
#include <string_view>

#include <kiln/detail/vocabulary.hpp>

namespace kiln::ir {

/// A `Number` is a `Value` in the compiler, and an `Index` at run time.
template <class Number>
struct GemmLoop {
  Number extent;
  Number a;
  Number b;
  Number c;
};

/// The first three loops are one product of matrices, in a form that BLAS takes: in each matrix, one loop moves by 1,
/// and the other by at least the first one's extent. In C, the first is `columns`.
template <class Number>
struct Gemm {
  Number first_a;
  Number first_b;
  GemmLoop<Number> rows;
  GemmLoop<Number> columns;
  GemmLoop<Number> inner;
  /// The result's other axes, from the last to the first. Loops that are not needed have one step.
  std::array<GemmLoop<Number>, max_rank - 2> batches;
};

/// A `Gemm` travels as an element with this many fields of type `Index`.
inline constexpr std::size_t gemm_fields = sizeof(Gemm<Index>) / sizeof(Index);

/// The routine for `f16` or for `bf16`, which sums in `float`. Only a GPU has these.
constexpr std::string_view half_gemm(ScalarType type) { return type == ScalarType::f16 ? "hgemm" : "bgemm"; }

}  // namespace kiln::ir
