// What a compiled loop of the host works with: see cpu/host_loops.hpp.
#pragma once

#include "specialise/cpu/prelude/loops.hpp"
#include "specialise/runtime/prelude/ledger.hpp"

namespace kiln {

using Slot = runtime::Holding<u8>;

/// `runtime::LoopState`.
struct LoopState {
  u64* registers;
  Slot* slots;
  runtime::Ledger<u8> ledger;
  Faults* faults;
  u64 next;
};

/// A scalar as a register holds it.
template <class T>
KILN_FUNCTION u64 to_word(T value) {
  if constexpr (is_floating<T>) {
    return bit_cast<Unsigned<T>>(value);
  } else {
    return u64(value);
  }
}

/// Gives a slot an idle block, or says that there is none.
inline bool allocate(runtime::Ledger<u8> ledger, Slot& slot, u64 count, u64 element_bytes) {
  u64 bytes = 0;
  if (__builtin_mul_overflow(count, element_bytes, &bytes) || i64(count) < 0) return false;
  const Slot idle = ledger.find_idle(bytes, false);
  if (idle.address == nullptr) return false;
  ledger.assign(slot, idle);
  return true;
}

}  // namespace kiln
