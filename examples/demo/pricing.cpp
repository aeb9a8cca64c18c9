// The generator that compiles the demo's kernel during the build.
#include <kiln/generator.hpp>

#include "black_scholes.hpp"

constexpr auto kernels = kiln::manifest("pricing", kiln::entry("black_scholes", demo::black_scholes));
KILN_GENERATOR(kernels)
