// Chooses the scalars that are computed once and then kept.
//
// A kernel normally repeats the little arithmetic that leads to the scalars it uses, which is cheaper than passing them
// on. But take `t = t * 0.5f + sum(v); v = v * t` written out a thousand times: each kernel would repeat all the steps
// before it, and the code would grow with the square of the program. So such chains are cut. A kept scalar lies in a
// register of the host or in a cell on the device, and kernels take it as an input.
//
// An element of an array that is about to be updated is kept too. Later kernels could not read it again.
#pragma once

#include <unordered_set>

#include "staging/analysis/host_split.hpp"
#include "staging/analysis/lineage.hpp"

namespace kiln::plan {

/// The ends of long chains that several kernels share. Also the results of the math functions that the host computes,
/// since a kernel would round them differently.
std::unordered_set<Value> choose_kept(const ir::Program& program, const analysis::HostSplit& split,
                                      const analysis::Lineage& lineage);

}  // namespace kiln::plan
