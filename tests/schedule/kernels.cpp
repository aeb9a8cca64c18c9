// The kernels of shipped.cpp. Their GPU code is the emulator's.
#include <kiln/generator.hpp>

#include "tests/simt/emulator.hpp"

namespace {

using kiln::Code;
using Ints = Code<kiln::Vector<int>>;

constexpr auto scale = [](Ints xs, Code<int> factor) { return std::pair(xs * factor, kiln::sum(xs)); };
constexpr auto kernels = kiln::manifest("scheduled", kiln::entry("scale", scale));

}  // namespace

int main(int argc, char** argv) {
  kiln::simt::install();
  return kernels.generate(argc, argv);
}
