// Turns a group into a kernel. Its element functions get a graph of their own, with memory in place of arrays:
//
//   generate (i, j) { read m[i, j] * s }     becomes     map (p) { store result[p] = load argument0[p] * scalar1 }
#pragma once

#include <map>
#include <string>
#include <vector>

#include "specialise/kernels/kernel.hpp"
#include "specialise/plan/groups.hpp"
#include "specialise/plan/host.hpp"

namespace kiln::plan {

/// Where one field of an array lies.
struct Storage {
  runtime::Slot slot = {};
  std::string name;
  std::size_t stride = 0;  ///< In bytes, like the offset.
  std::size_t offset = 0;
  bool aligned = false;
};

inline Storage temporary(runtime::Slot slot, std::size_t stride, std::size_t offset = 0) {
  return {slot, "temporary" + std::to_string(static_cast<std::size_t>(slot)), stride, offset, true};
}

struct ScalarPlace {
  runtime::Cell cell;
  bool on_host = false;  ///< The register is always valid, and the slot means nothing.
};

/// Where everything lies at one step of the plan.
struct Places {
  std::map<Datum, Storage> arrays;
  std::map<Datum, ScalarPlace> scalars;
  Registers registers;  ///< What the host has computed or fetched.
};

struct Extracted {
  kernels::Kernel kernel;
  std::vector<runtime::Slot> buffers;
  std::vector<runtime::Cell> inputs;
};

/// The kernel of a group whose exports and scalars have their places. For a `Permute`, that of its updates.
Extracted extract(const Graph& graph, const Group& group, const Places& places, runtime::Register workers);

/// The kernel that writes a `Permute`'s defaults.
Extracted extract_defaults(const Graph& graph, const Group& group, const Places& places, runtime::Register workers);

}  // namespace kiln::plan
