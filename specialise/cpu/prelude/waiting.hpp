// How threads wait for each other within a kernel. They wait only for a task that has begun, and so has a thread: for
// an earlier task of the same `deal`, or for the holder of a lock.
#pragma once

#include "specialise/cpu/prelude/loops.hpp"

extern "C" int sched_yield() noexcept;

namespace kiln {

/// Waits are short, unless the awaited thread has lost its core; it may then need this one.
template <class Condition>
KILN_FUNCTION void wait_until(const Condition& done) {
  for (int tries = 0; !done(); ++tries) {
    if (tries >= 512) {
      sched_yield();
      tries = 0;
    }
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
  }
}

/// A value that passes through the tasks of one `deal` in their order.
template <class Value>
struct alignas(64) Relay {
  Value value;
  i64 turn = 0;

  /// Calls `update(value)` after all earlier tasks have, and gives the value from before.
  template <class Update>
  KILN_FUNCTION Value pass(i64 task, const Update& update) {
    wait_until([&] { return __atomic_load_n(&turn, __ATOMIC_ACQUIRE) == task; });
    const Value before = value;
    update(value);
    __atomic_store_n(&turn, task + 1, __ATOMIC_RELEASE);
    return before;
  }
};

struct alignas(64) Lock {
  bool held = false;

  void acquire() {
    wait_until([&] {
      return !__atomic_load_n(&held, __ATOMIC_RELAXED) && !__atomic_exchange_n(&held, true, __ATOMIC_ACQUIRE);
    });
  }

  void release() { __atomic_store_n(&held, false, __ATOMIC_RELEASE); }
};

}  // namespace kiln
