#include <cstring>
#include <tuple>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "tests/benchmarks/cpu/peers.hpp"
#include "tests/benchmarks/cpu/processor.hpp"

namespace kiln::bench {
namespace {

/// Streams past the caches, as nothing else copies large arrays as fast. Both addresses are aligned.
void copy(void* to, const void* from, std::size_t bytes) {
  constexpr std::size_t line = 64;
  auto* const out = static_cast<char*>(to);
  const auto* const in = static_cast<const char*>(from);
#pragma omp parallel for
  for (std::size_t done = 0; done < bytes / line * line; done += line) {
#ifdef __SSE2__
    for (std::size_t k = done; k < done + line; k += sizeof(__m128i)) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(out + k), _mm_load_si128(reinterpret_cast<const __m128i*>(in + k)));
    }
#else
    std::memcpy(out + done, in + done, line);
#endif
  }
  std::memcpy(out + bytes / line * line, in + bytes / line * line, bytes % line);
}

std::vector<Peer> peers(const Problem& problem) {
  std::vector<Peer> found;
  for (const auto& [name, library, makers] :
       {std::tuple{"OpenMP", false, hand_written()}, std::tuple{"Thrust", true, with_thrust()},
        std::tuple{"std", true, with_standard_library()}}) {
    for (const auto& [start, make] : makers) {
      if (problem.name.starts_with(start)) found.push_back({name, library, make(problem)});
    }
  }
  return found;
}

}  // namespace

Platform platform() {
  return {.target = "cpu", .device = processor(), .wait = [] {}, .copy = copy, .peers = peers};
}

}  // namespace kiln::bench
