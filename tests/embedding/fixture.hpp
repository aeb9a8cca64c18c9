#pragma once

#include <cstdlib>
#include <string_view>

#include <kiln/error.hpp>

#include "tests/simt/emulator.hpp"
#include "tests/support/targets.hpp"

namespace kiln::test {

/// The emulator even beside a real GPU, since the embedded code is the emulator's.
struct Emulated {
  Emulated() {
    unsetenv("KILN_TARGET");
    simt::install();
  }
};

inline auto says(std::string_view words) {
  return [words](const Error& error) {
    BOOST_TEST_INFO(error.what());
    return std::string_view(error.what()).find(words) != std::string_view::npos;
  };
}

}  // namespace kiln::test
