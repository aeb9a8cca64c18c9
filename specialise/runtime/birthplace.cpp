#include "specialise/runtime/birthplace.hpp"

#include <pthread.h>

namespace kiln::runtime {
namespace {

/// One more in a child than in its parent. It changes only while the child still has a single thread.
constinit std::uint64_t generation = 0;

}  // namespace

Birthplace::Birthplace() : generation_(generation) {
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++generation; });
}

bool Birthplace::is_here() const noexcept { return generation_ == generation; }

}  // namespace kiln::runtime
