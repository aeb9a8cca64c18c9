// A platform on which to rehearse the GPU's benchmarks without a GPU. Its times say nothing about any real device.
//
// kiln's CUDA kernels run in the emulator, whose memory is the host's, so the CPU's libraries can serve as their peers.
#include "tests/simt/emulator.hpp"

#include <cstring>

#include "specialise/runtime/devices.hpp"
#include "tests/benchmarks/cpu/peers.hpp"

namespace kiln::bench {

Platform platform() {
  simt::install();
  const auto peers = [](const Problem& problem) {
    std::vector<Peer> found;
    for (const auto& [name, makers] : {std::pair{"Thrust", with_thrust()}, std::pair{"std", with_standard_library()}}) {
      for (const auto& [start, make] : makers) {
        if (problem.name.starts_with(start)) found.push_back({name, true, make(problem)});
      }
    }
    return found;
  };
  return {.target = "cuda",
          .device = runtime::default_gpu().properties().name,
          .wait = [] { runtime::default_gpu().default_queue().wait(); },
          .copy = [](void* to, const void* from, std::size_t bytes) { std::memcpy(to, from, bytes); },
          .peers = peers};
}

}  // namespace kiln::bench
