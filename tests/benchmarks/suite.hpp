// What describes the benchmarks, apart from their code.
#pragma once

#include <cstddef>
#include <limits>
#include <string_view>

#include <kiln/detail/vocabulary.hpp>

namespace kiln::bench {

/// The sizes of all workloads. The default is the CPU's.
struct Scale {
  Index n = Index{1} << 26;
  Index side = 8192;
  Index bodies = 32768;
  Index pixels = 4096;  ///< Along each side of `mandelbrot`.

  /// With a quarter of the work, `times` over; or four times the work if that is -1.
  [[nodiscard]] constexpr Scale quartered(int times) const {
    return times < 0 ? Scale{n * 4, side * 2, bodies, pixels}
                     : Scale{n >> 2 * times, side >> times, bodies >> times, pixels >> times};
  }
};

inline constexpr Scale cpu_scale;
inline constexpr Scale gpu_scale = cpu_scale.quartered(-1);

struct Workload {
  static constexpr std::size_t any_count = std::numeric_limits<std::size_t>::max();

  std::string_view name;
  std::size_t most_kernels = 1;
  bool data_indexes = false;  ///< Whether indices come from data, so that checks must remain.
  double tolerance = 1e-4;    ///< For a float, relative to the largest in its result.
  double outliers = 0;        ///< The share of elements that may differ by more, where rounding decides a branch.
  bool on_host = false;       ///< Whether arguments and results are `std::vector`s.
};

}  // namespace kiln::bench
