// A traced program as the scheduler takes it: with the compiler attached, which the scheduler does not link.
#include <xxhash.h>

#include <kiln/detail/submission.hpp>

#include "staging/ir/identity.hpp"

namespace kiln::detail {

Routine staged_routine(std::shared_ptr<const ir::Program> program) {
  auto [high, low] = ir::identity_of(*program);
  // A program's identity has only the names of its libraries, and two may share one.
  for (const auto& library : program->libraries) {
    const auto address = reinterpret_cast<std::uintptr_t>(library.get());
    low = XXH3_64bits_withSeed(&address, sizeof address, low);
  }
  return {.identity = {high, low}, .program = std::move(program), .compile = make_kernel};
}

}  // namespace kiln::detail
