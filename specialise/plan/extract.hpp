// Turns a group into a kernel: copies its element functions into a graph of their own, over memory instead of arrays.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "specialise/plan/groups.hpp"
#include "specialise/plan/host.hpp"
#include "specialise/plan/kernel.hpp"

namespace kiln::plan {

/// Where one field of an array lies.
struct Storage {
  runtime::Slot slot = {};
  std::string name;
  std::size_t stride = 0;  ///< In bytes, like the offset.
  std::size_t offset = 0;
  bool aligned = false;
};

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
  Kernel kernel;
  std::vector<runtime::Slot> buffers;
  std::vector<runtime::Cell> inputs;
};

/// The kernel of a group whose exports and scalars have their places. For a `Permute`, that of its updates.
Extracted extract(const ir::Graph& graph, const Group& group, const Places& places, runtime::Register workers);

/// The kernel that writes a `Permute`'s defaults.
Extracted extract_defaults(const ir::Graph& graph, const Group& group, const Places& places, runtime::Register workers);

}  // namespace kiln::plan
