// The workloads that embedded.cpp times in both modes.
#include <kiln/generator.hpp>

#include "tests/benchmarks/embedded.hpp"

namespace {

using namespace kiln::bench;

constexpr auto kernels =
    kiln::manifest("shipped", kiln::entry("dot", dot, {embedded_length, embedded_length}),
                   kiln::entry("black_scholes", black_scholes, {embedded_length, embedded_length, embedded_length}),
                   kiln::entry("blur", blur, {{embedded_side, embedded_side}}));

}  // namespace

KILN_GENERATOR(kernels)
