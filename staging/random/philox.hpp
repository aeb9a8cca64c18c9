// Philox 4x32-10 as scalar operations of the IR, and the arithmetic on 32-bit *words* that draws share with it.
#pragma once

#include <kiln/detail/philox.hpp>

#include "staging/ir/builder.hpp"

namespace kiln::trace::random {

inline Value widened(const ir::Builder& b, Value x) { return b.cast(ScalarType::u64, x); }
inline Value shifted_right(const ir::Builder& b, Value x, Index count) {
  return b.apply(Op::shift_right, {x, b.index(count)});
}

/// The halves of a 64-bit integer, and the u64 with these halves.
inline Value low_word(const ir::Builder& b, Value x) { return b.cast(ScalarType::u32, x); }
inline Value high_word(const ir::Builder& b, Value x) { return low_word(b, shifted_right(b, x, 32)); }
inline Value from_words(const ir::Builder& b, Value low, Value high) {
  return b.apply(Op::bit_or, {widened(b, low), b.apply(Op::shift_left, {widened(b, high), b.index(32)})});
}

/// The four random words that a key gives for a purpose and a number. The number is an integer of any type.
Values random_block(const ir::Builder& b, const Values& key, detail::philox::Purpose purpose, Value number);

}  // namespace kiln::trace::random
