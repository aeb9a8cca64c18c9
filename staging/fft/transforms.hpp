// One Fourier routine, from the library where that is usable, and else in staged code. Derivatives call these too.
#pragma once

#include "staging/ir/fourier.hpp"
#include "staging/trace/builder.hpp"

namespace kiln::trace::fft {

/// What the routine gives for `rows`. `signal` has the extents of the signal, which is one of the two.
PortValues routine_of(const Builder& b, const ir::FourierRoutine& routine, const PortValues& rows,
                      const Values& signal);

/// The same for the routine's transpose, as a linear map of real numbers. `rows` has the shape of the routine's result.
PortValues transposed_routine_of(const Builder& b, ir::FourierRoutine routine, const PortValues& rows,
                                 const Values& signal);

}  // namespace kiln::trace::fft
