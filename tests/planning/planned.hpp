// Plans a function for both compiled targets, without compiling anything.
#pragma once

#include <vector>

#include <kiln/kiln.hpp>

#include "specialise/jit/planning.hpp"

namespace kiln::test {

using Floats = Code<Vector<float>>;
using Integers = Code<Vector<int>>;
using Table = Code<Matrix<float>>;

inline runtime::Plan plan_for(Target target, const ir::Program& program, const passes::Sizes& sizes) {
  return jit::plan_for(program, sizes, {.target = target}).plan;
}

/// For the CPU and for CUDA, each at these sizes and at all sizes.
inline std::vector<runtime::Plan> plans_for(const ir::Program& program, const passes::Sizes& sizes) {
  const passes::Sizes any = jit::all_sizes(program.signature);
  return {plan_for(Target::cpu, program, sizes), plan_for(Target::cuda, program, sizes),
          plan_for(Target::cpu, program, any), plan_for(Target::cuda, program, any)};
}

}  // namespace kiln::test
