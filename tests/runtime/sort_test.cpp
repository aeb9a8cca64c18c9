// The runtime's sort of words, with each set of vector instructions that this CPU has.
#include <algorithm>
#include <cstdint>
#include <random>
#include <vector>

#include <boost/test/unit_test.hpp>

#include "specialise/runtime/host/sort.hpp"

namespace kiln::test {
namespace {

using runtime::Vectors;

BOOST_AUTO_TEST_SUITE(sorts_of_words)

template <class Word>
void check_sorts(const std::vector<Word>& words, Index length, Index threads) {
  std::vector<Word> expected = words;
  for (auto row = expected.begin(); row != expected.end(); row += length) std::sort(row, row + length);
  for (const Vectors vectors : {Vectors::sse2, Vectors::avx2, Vectors::avx512}) {
    if (vectors > runtime::matmul::widest_vectors()) continue;
    std::vector<Word> sorted = words;
    std::vector<Word> spare(words.size());
    runtime::sort_rows(sorted.data(), spare.data(), std::ssize(words) / length, length, threads, vectors);
    BOOST_TEST((sorted == expected), "rows of " << length << " with vectors of kind " << static_cast<int>(vectors));
  }
}

/// Words at random. Only the bits of `mask` vary, and the others are set.
template <class Word>
std::vector<Word> random_words(Index count, Word mask) {
  std::mt19937_64 random(count);
  std::vector<Word> words(count);
  for (Word& word : words) word = static_cast<Word>(random()) | ~mask;
  return words;
}

BOOST_AUTO_TEST_CASE(rows_of_any_length) {
  for (const Index length : {1, 2, 3, 5, 8, 15, 16, 17, 33, 100, 129, 255, 256, 257, 1001}) {
    for (const Index rows : {0, 1, 19}) {
      for (const std::uint64_t mask : {~0ULL, 0x8000000080000001ULL, 0ULL}) {
        check_sorts(random_words(rows * length, static_cast<std::uint32_t>(mask)), length, 1);
        check_sorts(random_words(rows * length, mask), length, 1);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(threads_share_a_long_row) {
  constexpr Index length = 70001;
  check_sorts(random_words(length, ~std::uint32_t{0}), length, 8);
  check_sorts(random_words(length, std::uint64_t{0xf00}), length, 3);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
