// How a function's parameters and results lie in memory.
#pragma once

#include <cstddef>
#include <vector>

#include <kiln/detail/vocabulary.hpp>

namespace kiln::ir {

/// One scalar of an element, at its measured place in the host's layout.
struct Field {
  ScalarType type = ScalarType::boolean;
  std::size_t offset = 0;

  bool operator==(const Field&) const = default;
};

/// One element (rank 0) or one array. A tuple that holds an array is a port for each of its parts, left to right.
struct Port {
  int rank = 0;
  std::size_t stride = 0;  ///< The size of an element in bytes.
  std::vector<Field> fields;

  bool operator==(const Port&) const = default;
};

struct Signature {
  std::vector<Port> parameters;
  std::vector<Port> results;

  bool operator==(const Signature&) const = default;
};

}  // namespace kiln::ir
