// `np::fft` without its C++ types.
#pragma once

#include <kiln/detail/trace.hpp>

namespace kiln::trace::fft {

/// Which direction divides by the length, as NumPy's `norm`. With `ortho`, both divide by its square root.
enum class FourierNorm : std::uint8_t { backward, ortho, forward };

enum class Fourier : std::uint8_t { fft, ifft, rfft, irfft };

struct FourierAxis {
  int axis = -1;
  std::optional<Staged> length = {};  ///< An integer. The signal is cut or padded with zeros to this length.
};

/// The transform of a real or complex array along one axis. `fft` and `ifft` may also take two.
Staged fourier(Fourier kind, const Staged& xs, const std::vector<FourierAxis>& axes, FourierNorm norm, Location where);

}  // namespace kiln::trace::fft
