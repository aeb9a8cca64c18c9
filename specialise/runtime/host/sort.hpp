// Sorts of unsigned words, for the kernels of the CPU target. sort.cpp explains how they work.
//
// A kernel turns its elements into words, and calls this through `CpuHost`. So the algorithm is compiled once, with
// kiln, and not again for each of the user's sorts.
#pragma once

#include <cstddef>

#include "specialise/runtime/libraries/matmul/tiled.hpp"

namespace kiln::runtime {

using matmul::Vectors;

/// Puts each row of `words` in ascending order. `spare` is as large, and is overwritten. Threads share each row.
template <class Word>
void sort_rows(Word* words, Word* spare, Index rows, Index length, Index threads, Vectors vectors);

/// The same for words of 4 or 8 bytes, with the widest vectors that this CPU has.
void sort_words(void* words, void* spare, Index word_bytes, Index rows, Index length, Index threads) noexcept;

}  // namespace kiln::runtime
