// Linked into a program that knows nothing of the tests, this makes CUDA its automatic target.
#include <cstdlib>

#include "tests/support/gpu.hpp"

namespace {

[[gnu::constructor]] void choose_cuda() {
  kiln::test::provide_gpu();
  setenv("KILN_TARGET", "cuda", 1);
}

}  // namespace
