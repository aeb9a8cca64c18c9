// What the planner knows at one step of the plan that it is writing, and how it gets a scalar to the host.
//
// The parts of the planner share this: planner.cpp binds arguments and results, control.cpp walks blocks, loops and
// branches, launch.cpp runs kernels, and libraries.cpp calls libraries.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>

#include "specialise/kernels/backend.hpp"
#include "specialise/plan/extract.hpp"
#include "staging/simplify/simplify.hpp"

namespace kiln::plan {

class State {
 public:
  State(ir::Program& optimised, kernels::Backend& target, runtime::Plan& result);

  /// The register of a scalar. The host computes it if it can, and else waits for the device.
  runtime::Register on_host(Value value);
  std::vector<runtime::Register> on_host(Span values);

  /// A scalar wherever it lies, which needs no waiting.
  runtime::Cell cell_of(Value value);

  /// Computes the scalars that a group needs and that the host keeps (see kept.hpp).
  void supply_kept(const Group& group);

  /// Makes room on the device for a scalar that a kernel is about to compute.
  void allocate_cell(Datum datum);

  /// Gives an array result its memory, unless it has it already.
  void allocate_result(std::size_t port, Span extents, bool exact);

  /// Writes steps that may be skipped, such as a branch's. What they compute is forgotten after them.
  void in_scope(const std::function<void()>& body);

  const ir::Program& program;
  Graph& graph;
  simplify::Builder builder;
  Division division;
  kernels::Backend& backend;
  runtime::Plan& plan;
  Host host;
  runtime::Slot nowhere;  ///< Always empty.
  Places places;
  std::map<Datum, std::size_t> result_ports;  ///< The arrays that are written straight to a result.
  std::map<Datum, std::size_t> lent_ports;    ///< Those that are made in a result's memory, to be updated there.
  std::set<Datum> reused;                     ///< The results of updates that may have the memory of their old arrays.
  std::set<runtime::Slot> allocated;
  std::set<Value> explained;          ///< The stored arrays that the report has a sentence for.
  std::optional<runtime::Gate> gate;  ///< Set within the loops that the host runs ahead in.

 private:
  runtime::Register fetch(Value value);
  ScalarPlace place_of(Value value);

  std::vector<Datum> computed_scalars_;
};

/// The temporaries that nothing needs after some group, which may therefore take their memory.
using Spent = std::set<Datum>;

/// Runs a block's groups in order, and releases each temporary after the last that needs it.
void run_groups(State& state, const Grouping& grouping, std::size_t block, const Spent& spent_outside = {});

/// Allocates what a group makes, hands its kernel to the back end, and writes the steps that launch it.
void run_kernel(State& state, const Group& group, const Spent& spent = {});

/// A library takes compound elements in the host's layout. So before any kernel, their fields are given one buffer.
void reserve_arguments(State& state, const Node& call);

void run_library(State& state, const Group& group);

/// The user's library of this name, or else kiln's own.
std::shared_ptr<runtime::Library> find_library(const ir::Program& program, const ir::LibraryName& library);

}  // namespace kiln::plan
