#include <kiln/generator.hpp>

#include "pick.hpp"

constexpr auto kernels = kiln::manifest("consumer", kiln::entry("pick", pick));
KILN_GENERATOR(kernels)
