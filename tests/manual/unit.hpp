// The program that docs/architecture.md follows through the compiler.
#pragma once

#include <kiln/kiln.hpp>

constexpr auto unit = [](kiln::Code<kiln::Vector<float>> xs) { return xs / sqrt(sum(xs * xs)); };
