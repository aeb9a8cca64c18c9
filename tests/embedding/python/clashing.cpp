// A manifest that is fine in C++, but whose entries would have the same name in Python.
#include <kiln/generator.hpp>

constexpr auto same = [](kiln::Code<int> x) { return x; };

constexpr auto kernels = kiln::manifest("clashing", kiln::entry("pass", same), kiln::entry("pass_", same));
KILN_GENERATOR(kernels)
