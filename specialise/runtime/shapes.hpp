// Shapes in messages and in bytes.
#pragma once

#include <functional>
#include <span>
#include <string>

#include <kiln/detail/erased.hpp>

namespace kiln::runtime {

/// As "[2, 3]", or "[dynamic, 3]" where it may hold `dynamic`.
std::string shape_text(std::span<const Index> shape, bool may_be_dynamic = false);

/// Whether each extent is as `sizes` says, or `dynamic` there.
bool fits(std::span<const Index> shape, std::span<const Index> sizes);

/// "file:line: ", or nothing where the place is not known.
std::string prefix_of(ir::Location location);

/// Throws a `DeviceError` if no memory could hold so much.
std::size_t checked_bytes(Index count, std::size_t stride);

/// What the entry points throw for a `std::bad_alloc`: one in kiln's own records, whose size is not known.
[[noreturn]] void throw_out_of_memory();

/// The size of an operand that exists.
inline std::size_t bytes_of(const detail::Operand& operand) {
  std::size_t bytes = operand.layout->stride;
  for (const Index extent : operand.shape()) bytes *= static_cast<std::size_t>(extent);
  return bytes;
}

/// Whether two operands have an address in common.
inline bool overlap(const detail::Operand& a, const detail::Operand& b) {
  const std::less<> before;
  return before(a.data, b.data + bytes_of(b)) && before(b.data, a.data + bytes_of(a));
}

}  // namespace kiln::runtime
