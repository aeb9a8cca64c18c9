// How many elements a thread takes at a time.
//
// A GPU reads memory fastest in accesses of 16 bytes, with many under way at once. So a thread takes a *pack* of
// neighbouring elements, such as four floats, whose loads join into one. It starts the loads of several packs before it
// uses any of them.
#pragma once

#include "specialise/cuda/sizing.hpp"

namespace kiln::cuda {

using kernels::Elements;
using kernels::elements_of;

struct Packing {
  Index width = 1;     ///< The elements in a pack.
  Index depth = 1;     ///< The packs at a time.
  bool joins = false;  ///< Whether a pack has accesses to join, or work to share.

  [[nodiscard]] Index per_thread() const { return width * depth; }
  [[nodiscard]] std::string text() const;
};

/// The nodes that are computed once for each element: not before all of them, nor in its loops and branches.
Values body_of(const Graph& graph, const Elements& elements);

/// The loads of the body that come after no loop, branch or report, and so can start first.
Values leading_loads(const Graph& graph, const Elements& elements);

/// The width, up to `widest`, at which neighbouring elements fill 16-byte accesses or share their work. The depth is 1.
Packing choose_width(const Sizing& sizing, const Elements& elements, Index widest = 16);

/// That width, and a depth at which a thread has about `bytes` of loads under way.
Packing choose_packing(const Sizing& sizing, const Elements& elements, Index bytes);

/// The same packing, no deeper than it takes for `threads` to cover `count` elements.
Packing shallower_for(Packing packing, const Size& count, Index threads);

}  // namespace kiln::cuda
