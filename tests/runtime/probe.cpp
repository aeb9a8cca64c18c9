// A program for the tests that need a process of their own. Its kernel and its array outlive `main`, and a call is
// still under way then. The status is 0 if the kernel was compiled, 10 if it was found, and 1 if it was wrong.
#include "tests/runtime/programs.hpp"
#include "tests/simt/emulator.hpp"

namespace {

kiln::Kernel<kiln::Vector<int>(kiln::Vector<int>, kiln::Vector<int>)> kernel;
kiln::DeviceArray<int, 1> pending;

}  // namespace

int main() {
  kiln::simt::install();
  kernel = kiln::compile(kiln::test::look_up);
  const auto xs = kiln::to_device(std::vector{1, 0});
  if (kiln::to_host(kernel(xs, xs)) != kiln::Vector<int>({2}, {0, 1})) return 1;
  pending = kernel(xs, xs);
  return kernel.report().from_cache ? 10 : 0;
}
