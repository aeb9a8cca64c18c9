// A Fourier transform in staged code, for wherever no library can compute it.
#pragma once

#include "staging/ir/fourier.hpp"
#include "staging/trace/builder.hpp"

namespace kiln::trace::fft {

/// What a routine of one axis gives for `xs`, in O(n log n) operations for each row. `n` is the length of the signal,
/// and `extents` are those of the result.
PortValues staged_fourier(const Builder& b, const ir::FourierRoutine& routine, const PortValues& xs, Value n,
                          const Values& extents);

}  // namespace kiln::trace::fft
