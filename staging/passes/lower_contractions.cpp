// Decides what computes each `Contraction`. A product of floating matrices goes to BLAS where the target has it:
//
//   contraction a[i, k] b[k, j]     becomes     library_call "sgemm" (a, b)
//
// Any other is spelled out, and is then fused and scheduled like a user's own folds:
//
//   generate (i, j) { fold (k) { a[i, k] * b[k, j] } }
#include <unordered_map>

#include "staging/passes/copy.hpp"
#include "staging/passes/passes.hpp"

namespace kiln::passes {
namespace {

/// The routine of BLAS for real elements, of one field, or complex ones.
ir::LibraryCall gemm(ScalarType type, std::size_t fields) {
  const bool single = type == ScalarType::f32;
  ir::Port matrix = {2, fields * ir::size_of(type), {{type, 0}}};
  if (fields == 2) matrix.fields.push_back({type, ir::size_of(type)});
  const char* const name = fields == 1 ? (single ? "sgemm" : "dgemm") : (single ? "cgemm" : "zgemm");
  return {{name}, {{matrix, matrix}, {matrix}}};
}

Values lowered_contraction(const ir::Builder& b, const Node& node, const Request& request) {
  const auto [extents, left, right] = as_contraction(node);
  const ScalarType type = b.type_of(left.front());
  const ir::LibraryCall call = gemm(type, left.size());
  if (node.as<ir::Contraction>() != ir::matrix_product() || !ir::is_floating(type) || !request.can_use(call.library)) {
    return b.spell_out(node).fields;
  }
  const auto [rows, columns, inner] = std::tuple(extents[0], extents[1], extents[2]);
  const ir::LibraryParts parts = {{{{rows, inner}, to_values(left)}, {{inner, columns}, to_values(right)}},
                                  {{rows, columns}}};
  return b.project(b.library_call(call, parts, node.location), left, {rows, columns}).fields;
}

}  // namespace

ir::Program lower_contractions(ir::Program&& program, const Request& request) {
  if (!program.graph.holds<ir::Contraction>()) return std::move(program);
  std::unordered_map<Value, Values> arrays;
  return copy_program(program, [&](Value value, ir::Copier& copies, const ir::Builder& b) {
    const Node& node = program.graph[value];
    if (node.is<ir::Contraction>()) return (arrays[value] = lowered_contraction(b, copies.translate(node), request))[0];
    if (program.graph.maker_of<ir::Contraction>(value) == nullptr) return copies.copy(value);
    return arrays.at(as_project(node).whole)[as_project(node).result];
  });
}

}  // namespace kiln::passes
