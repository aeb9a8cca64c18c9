// Which compiled code runs on which GPU. The run-time compiler and embedded kernels both choose by these rules.
//
// A GPU is known by its compute capability, written as 86 for sm_86; the tens are its generation. Code comes as machine
// code for one capability, or as PTX, which the driver compiles for the GPU at hand.
#pragma once

#include <algorithm>
#include <array>

namespace kiln::runtime {

/// kiln's kernels need the lanes of a warp to be able to wait for each other, which came with sm_70.
inline constexpr int oldest_capability = 70;

/// The GPUs of NVIDIA's embedded boards (Jetson and DRIVE), which share machine code with no other.
constexpr bool is_embedded_board(int capability) {
  constexpr std::array boards = {72, 87, 101, 110};
  return std::ranges::find(boards, capability) != boards.end();
}

/// Code as a compiler gives it. Versions are written as 12040 for CUDA 12.4.
struct GpuCode {
  int capability = 0;
  bool is_ptx = false;
  int nvrtc_version = 0;

  /// PTX serves every later GPU, and machine code serves the later ones of its generation.
  [[nodiscard]] constexpr bool suits_gpu(int gpu) const {
    if (gpu < capability) return false;
    if (is_ptx || gpu == capability) return true;
    return gpu / 10 == capability / 10 && !is_embedded_board(gpu) && !is_embedded_board(capability);
  }

  /// A driver takes machine code from any toolkit of its own major version, but no PTX from a newer toolkit at all.
  [[nodiscard]] constexpr bool suits_driver(int driver_version) const {
    return is_ptx ? nvrtc_version <= driver_version : nvrtc_version / 1000 <= driver_version / 1000;
  }
};

}  // namespace kiln::runtime
