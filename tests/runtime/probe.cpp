// A program for the tests that need a process of their own. Its kernel and its array outlive `main` and the driver,
// and a call is still under way then. The status is 0 if the kernel was compiled, 10 if it was found, and 1 if it was
// wrong.
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "specialise/jit/memory_cache.hpp"
#include "specialise/runtime/cuda/driver.hpp"
#include "tests/runtime/programs.hpp"
#include "tests/simt/emulator.hpp"

namespace {

namespace cu = kiln::cu;

kiln::Kernel<kiln::Vector<int>(kiln::Vector<int>, kiln::Vector<int>)> kernel;
kiln::DeviceArray<int, 1> pending;

cu::Driver driver;

/// The real driver shuts down before globals that were made before it was loaded.
void shut_down() {
#define KILN_REFUSE(member, symbol, ...)                                                        \
  driver.member = [](auto...) {                                                                 \
    if (std::string_view(#symbol) != "cuCtxGetCurrent") std::puts(#symbol " after the driver"); \
    return cu::Result::deinitialised;                                                           \
  };
  KILN_CUDA_DRIVER_FUNCTIONS(KILN_REFUSE)
#undef KILN_REFUSE
}

}  // namespace

int main() {
  kiln::simt::install();
  driver = kiln::simt::driver_table();
  cu::install_driver(&driver);
  std::atexit(shut_down);

  kernel = kiln::compile(kiln::test::look_up);
  const auto xs = kiln::to_device(std::vector{1, 0});
  if (kiln::to_host(kernel(xs, xs)) != kiln::Vector<int>({2}, {0, 1})) return 1;
  pending = kernel(xs, xs);
  kiln::jit::memory_cache().clear();  // So that the global is the module's last owner.
  return kernel.report().from_cache ? 10 : 0;
}
