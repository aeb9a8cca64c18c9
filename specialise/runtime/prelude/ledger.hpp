// Counts the slots that share each block of a call's memory, and finds blocks that are idle again. The executor uses
// this, and so do the CPU's compiled loops, which work on the executor's own slots. So it includes no header.
#pragma once

namespace kiln::runtime {

using Size = decltype(sizeof(0));

/// What a slot holds.
template <class Byte>
struct Holding {
  Byte* address = nullptr;
  Size lease = 0;  ///< A position in the ledger. The first stands for all memory whose slots are not counted.
};

/// One block. It is *idle* if it has an address and no slot.
template <class Byte>
struct Lease {
  Byte* address = nullptr;  ///< Null unless it is one of the call's temporaries.
  Size capacity = 0;
  Size slots = 0;
  bool apart = false;  ///< A block that is kept apart serves only requests that are.
};

template <class Byte>
struct Ledger {
  Lease<Byte>* leases;
  Size count;

  /// The smallest idle block that is large enough, or a null address.
  [[nodiscard]] Holding<Byte> find_idle(Size bytes, bool apart) const {
    Size best = 0;
    for (Size k = 1; k < count; ++k) {
      const Lease<Byte>& lease = leases[k];
      if (lease.slots == 0 && lease.address != nullptr && lease.capacity >= bytes && lease.apart == apart &&
          (best == 0 || lease.capacity < leases[best].capacity)) {
        best = k;
      }
    }
    return {leases[best].address, best};
  }

  [[nodiscard]] bool has_one_slot(Holding<Byte> memory) const {
    return memory.lease != 0 && leases[memory.lease].slots == 1;
  }

  void assign(Holding<Byte>& slot, Holding<Byte> memory) const {
    if (memory.lease != 0) ++leases[memory.lease].slots;
    replace(slot, memory);
  }

  /// Gives one slot's memory to another, and empties the first.
  void move(Holding<Byte>& to, Holding<Byte>& from) const {
    replace(to, from);
    from = {};
  }

 private:
  void replace(Holding<Byte>& slot, Holding<Byte> memory) const {
    if (slot.lease != 0) --leases[slot.lease].slots;
    slot = memory;
  }
};

}  // namespace kiln::runtime
