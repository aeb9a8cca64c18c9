// What the harness needs from a kind of device: its peers, and how to copy and wait. A benchmark program is the
// harness and one definition of `platform`. This header needs no other of kiln's, so nvcc can compile it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace kiln::bench {

/// An array on the device, or one element if it has no extents.
struct Operand {
  void* data = nullptr;
  std::vector<std::int64_t> extents;

  template <class T>
  [[nodiscard]] T* as() const {
    return static_cast<T*>(data);
  }

  [[nodiscard]] std::int64_t size() const {
    std::int64_t product = 1;
    for (const std::int64_t extent : extents) product *= extent;
    return product;
  }
};

/// One of the workloads in workloads.hpp, with its arguments and results in their order there. Scalar arguments lie on
/// the host, as does everything in `saxpy_host`. Each output has the size of kiln's result, and 4096 bytes to spare.
struct Problem {
  std::string name;
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
};

/// Someone else's way to compute a problem. What it needs beyond the operands is made before `run`, which owns it.
struct Peer {
  std::string name;
  bool library = false;       ///< As opposed to written by hand.
  std::function<void()> run;  ///< Writes all outputs, which start as garbage. It need not wait.
  bool verified = true;       ///< False for one that computes nothing, such as an empty launch.
};

struct Platform {
  std::string target;  ///< "cpu" or "cuda".
  std::string device;  ///< The processor's name.
  std::function<void()> wait;
  /// The fastest copy within the device, which sets the floor.
  std::function<void(void* to, const void* from, std::size_t bytes)> copy;
  std::function<std::vector<Peer>(const Problem&)> peers;
};

/// Throws a `std::exception` if there is no such device.
Platform platform();

}  // namespace kiln::bench
