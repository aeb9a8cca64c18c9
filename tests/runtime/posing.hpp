// The emulator as a machine of a test's choosing, also where there is a real GPU.
#pragma once

#include "specialise/jit/nvrtc.hpp"
#include "specialise/runtime/cuda/driver.hpp"
#include "tests/runtime/fixtures.hpp"
#include "tests/simt/emulator.hpp"

namespace kiln::test {

class Posing {
 public:
  explicit Posing(const simt::Machine& machine = {}) {
    simt::install(machine);
    cu::driver().ctx_set_current(nullptr);  // It was another machine's.
  }
  Posing(const Posing&) = delete;
  Posing& operator=(const Posing&) = delete;
  ~Posing() {
    simt::cancel_failure();
    BOOST_TEST(simt::take_violations() == std::vector<std::string>());
    if (gpu_is_emulated()) {
      simt::install();
    } else {
      cu::install_driver(nullptr);
      nvrtc::install_library(nullptr);
    }
  }

 private:
  Setting target_{"KILN_TARGET", std::nullopt};
};

}  // namespace kiln::test
