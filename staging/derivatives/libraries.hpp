// Calls, as both modes see them. A subroutine is differentiated in place, as if its body stood there. So is the staged
// fallback of `foreign` code or of a library. A Fourier transform is linear, so its derivative is another call.
#pragma once

#include "staging/ir/fourier.hpp"
#include "staging/trace/builder.hpp"

namespace kiln::trace::derivatives {

/// The results of a `Call`, computed by its function's body.
Values inlined_call(const Builder& b, const Node& call);

/// Rejects a `LibraryCall` that has no staged code to differentiate.
void require_fallback(const Builder& b, const Node& call);

struct FourierCall {
  ir::FourierRoutine routine;
  PortValues rows;
  Values signal;  ///< The extents of whichever of its argument and its result is not a half spectrum.
};

/// The transform that a `Cond` computes, if it chooses between a Fourier routine and its fallback.
std::optional<FourierCall> fourier_call(const Graph& graph, const Node& cond);

}  // namespace kiln::trace::derivatives
