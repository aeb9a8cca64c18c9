// Arguments and outputs as the runtime sees them, without their types.
#pragma once

#include <array>
#include <memory>

#include <kiln/detail/host_memory.hpp>

namespace kiln::runtime {
class Executable;
class Queue;
class Storage;
}  // namespace kiln::runtime

namespace kiln::detail {

/// An array or an element. A tuple may be one operand or one for each part: the runtime matches the arrays with the
/// signature's arrays in their order, and the elements' scalars with its scalars in theirs.
struct Operand {
  const Layout* layout = nullptr;
  int rank = 0;
  std::array<Index, max_rank> extents = {};
  std::byte* data = nullptr;
  runtime::Storage* storage = nullptr;  ///< Null for the host's memory.

  // An array result that is still to be allocated has its extents' place, and one of the two owners.
  Index* new_extents = nullptr;
  HostMemory* new_memory = nullptr;
  std::shared_ptr<runtime::Storage>* new_storage = nullptr;

  [[nodiscard]] std::span<const Index> shape() const { return {extents.data(), static_cast<std::size_t>(rank)}; }
};

/// Fills in an operand that is as it was constructed. Building one elsewhere and copying it is slow enough to show in a
/// small call.
template <class E, std::size_t N>
void describe_in(Operand& operand, const E* data, const std::array<Index, N>& shape) {
  operand.layout = &layout_of<E>();
  operand.rank = N;
  for (std::size_t axis = 0; axis != N; ++axis) operand.extents[axis] = shape[axis];
  operand.data = reinterpret_cast<std::byte*>(const_cast<E*>(data));
}

}  // namespace kiln::detail
