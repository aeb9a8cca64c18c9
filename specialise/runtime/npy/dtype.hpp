// How kiln's element types correspond to NumPy's, which it calls *dtypes*.
//
//   float, std::complex<double>        '<f4', '<c16'                   the byte order, a letter and a size
//   struct { float x; bool live; }     [('x', '<f4'), ('live', '|b1')]  a *structured* dtype, with named fields
//   std::pair<int, float>              [('f0', '<i4'), ('f1', '<f4')]
//   std::array<float, 3>, as a field   ('at', '<f4', (3,))
//
// NumPy has no array whose element is itself an array. It has more axes in that place.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <kiln/detail/type_info.hpp>

#include "specialise/runtime/npy/literal.hpp"

namespace kiln::runtime::npy {

/// Where one scalar lies within an element of the file, and within the same element in memory.
struct Placed {
  ir::ScalarType type = {};
  std::size_t in_file = 0;
  std::size_t in_memory = 0;
  bool is_swapped = false;  ///< Whether the file has the other byte order.
};

struct ElementLayout {
  std::vector<Placed> scalars;
  std::size_t file_bytes = 0;
  std::size_t memory_bytes = 0;

  /// Whether elements can be copied as they are. A `bool` cannot, as NumPy takes any byte but 0 for true.
  [[nodiscard]] bool is_verbatim() const;

  void read(const std::byte* from_file, std::byte* to_memory) const;
  void write(const std::byte* from_memory, std::byte* to_file) const;
};

/// The type within any `std::array`s, whose extents are added to `extents`.
const detail::TypeInfo& innermost(const detail::TypeInfo& type, std::vector<Index>& extents);

/// The dtype in which kiln saves a type that is not a `std::array`, as Python writes it. It has no padding.
std::string dtype_of(const detail::TypeInfo& type);

/// Nothing unless the dtype has the same scalars as the type. A struct's members go by name, and a tuple's by position.
std::optional<ElementLayout> match_dtype(const Literal& dtype, const detail::TypeInfo& type);

/// For a message, as in "float32 ('<f4')".
std::string described(const Literal& dtype);

/// The C++ type for a dtype of one number, if kiln has one.
std::optional<std::string> cpp_type_for(const Literal& dtype);

}  // namespace kiln::runtime::npy
