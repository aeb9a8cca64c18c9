// Compiles the Greeks during the build, so that the program `greeks` needs no compiler.
#include <kiln/generator.hpp>

#include "applications/greeks.hpp"

KILN_GENERATOR(kiln::manifest("shipped", kiln::entry("all_greeks", examples::greeks::all_greeks)))
