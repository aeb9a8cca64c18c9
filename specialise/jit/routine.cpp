// A traced program as the scheduler takes it: with the compiler attached, which the scheduler does not link.
#include <xxhash.h>

#include <kiln/detail/submission.hpp>

#include "staging/ir/identity.hpp"

namespace kiln::detail {

Routine staged_routine(std::shared_ptr<const ir::Program> program) {
  auto [high, low] = ir::identity_of(*program);
  // A program's identity has only the names of its libraries, and two may share one.
  const ir::Graph& graph = program->graph;
  for (std::size_t k = 0; k < graph.size(); ++k) {
    if (const auto* call = std::get_if<ir::LibraryCall>(&graph[static_cast<ir::Value>(k)].kind)) {
      const auto address = reinterpret_cast<std::uintptr_t>(call->library.handle.get());
      low = XXH3_64bits_withSeed(&address, sizeof address, low);
    }
  }
  return {.identity = {high, low}, .program = std::move(program), .compile = make_kernel};
}

}  // namespace kiln::detail
