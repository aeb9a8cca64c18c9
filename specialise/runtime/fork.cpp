#include "specialise/runtime/fork.hpp"

#include <pthread.h>

namespace kiln::runtime {
namespace {

/// Threads that delay a fork are its readers, and the fork is its writer. The writer goes first, since a stream of
/// readers could otherwise hold it back for ever.
constexpr pthread_rwlock_t open_gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
constinit pthread_rwlock_t gate = open_gate;

/// How many delays this thread is in. Only the outermost takes the gate.
constinit thread_local int depth = 0;

// A user's library may fork while kiln initialises it under a lock. That fork must not wait for itself.
void before_fork() {
  if (depth == 0) pthread_rwlock_wrlock(&gate);
}

void in_parent() {
  if (depth == 0) pthread_rwlock_unlock(&gate);
}

/// The gate remembers threads that the child does not have, so the child gets a new one.
void in_child() {
  gate = open_gate;
  if (depth > 0) pthread_rwlock_rdlock(&gate);
}

[[gnu::constructor]] void watch_for_forks() { pthread_atfork(before_fork, in_parent, in_child); }

}  // namespace

void ForkDelay::lock() noexcept {
  if (depth++ == 0) pthread_rwlock_rdlock(&gate);
}

void ForkDelay::unlock() noexcept {
  if (--depth == 0) pthread_rwlock_unlock(&gate);
}

}  // namespace kiln::runtime
