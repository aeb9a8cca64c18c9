// A plain sort spends its time on branches that the processor cannot predict. This one has two parts, and neither
// branches on a comparison of words:
//
// - Short *pieces* are sorted side by side, one in each lane of a vector. They go through a sorting network: a fixed
//   list of pairs of places, each of which is put in order by a minimum and a maximum.
// - A long row is cut into such pieces by quicksort. A *partition* moves it to a second array, a vector at a time: the
//   words below a pivot to the front, and the others to the back.
#include "specialise/runtime/host/sort.hpp"

#include <immintrin.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <utility>

#include "specialise/runtime/host/threads.hpp"

namespace kiln::runtime {
namespace sorting {
namespace {

/// For each choice among 8 lanes, a byte for each lane's number: first the chosen ones, and then the others.
constexpr std::array<std::uint64_t, 256> chosen_first = [] {
  std::array<std::uint64_t, 256> orders = {};
  for (unsigned choice = 0; choice < 256; ++choice) {
    for (const unsigned chosen : {0U, 1U}) {
      for (unsigned lane = 8; lane-- > 0;) {
        if ((choice >> lane) % 2 == chosen) orders[choice] = orders[choice] << 8U | lane;
      }
    }
  }
  return orders;
}();

// Each set of instructions has three operations:
//
// - `load` reads the first `count` lanes of a vector, and sets all bits of the others.
// - `store` writes the first `count` lanes.
// - `divide` reads a vector. It writes the words below the pivot from `front` on, and the others just before `back`,
//   and gives the count of the first. It may overwrite up to a vector after `front` and before `back`.

struct WithSse2 {
  static constexpr int bytes = 16;

  template <class V, class Word>
  static void load(V& vector, const Word* from, int count) {
    vector = ~V{};
    for (int lane = 0; lane < count; ++lane) vector[lane] = from[lane];
  }

  template <class V, class Word>
  static void store(const V& vector, Word* to, int count) {
    for (int lane = 0; lane < count; ++lane) to[lane] = vector[lane];
  }

  template <class Word>
  static int divide(const Word* from, Word pivot, Word* front, Word* back) {
    int below = 0;
    for (int lane = 0; lane < static_cast<int>(bytes / sizeof(Word)); ++lane) {
      front[below] = back[below - lane - 1] = from[lane];
      below += from[lane] < pivot ? 1 : 0;
    }
    return below;
  }
};

struct WithAvx2 {
  static constexpr int bytes = 32;

  template <class V, class Word>
  [[gnu::target("avx2")]] static void load(V& vector, const Word* from, int count) {
    const __m256i mask = first_halves(count * static_cast<int>(sizeof(Word) / 4));
    vector = reinterpret_cast<V>(_mm256_maskload_epi32(reinterpret_cast<const int*>(from), mask) | ~mask);
  }

  template <class V, class Word>
  [[gnu::target("avx2")]] static void store(const V& vector, Word* to, int count) {
    const __m256i mask = first_halves(count * static_cast<int>(sizeof(Word) / 4));
    _mm256_maskstore_epi32(reinterpret_cast<int*>(to), mask, reinterpret_cast<__m256i>(vector));
  }

  /// A word of 8 bytes counts as two neighbouring lanes of 4, which stay together.
  template <class Word>
  [[gnu::target("avx2,popcnt")]] static int divide(const Word* from, Word pivot, Word* front, Word* back) {
    // NOLINTNEXTLINE(modernize-use-using): g++ ignores the attribute on a dependent alias
    typedef Word V __attribute__((vector_size(bytes)));
    V words;
    std::memcpy(&words, from, bytes);
    const auto below = static_cast<unsigned>(_mm256_movemask_ps(reinterpret_cast<__m256>(words < pivot)));
    const __m256i order = _mm256_cvtepu8_epi32(_mm_loadu_si64(&chosen_first[below]));
    const __m256i divided = _mm256_permutevar8x32_epi32(reinterpret_cast<__m256i>(words), order);
    std::memcpy(front, &divided, bytes);
    std::memcpy(back - bytes / sizeof(Word), &divided, bytes);
    return __builtin_popcount(below) / static_cast<int>(sizeof(Word) / 4);
  }

 private:
  [[gnu::target("avx2")]] static __m256i first_halves(int count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
  }
};

struct WithAvx512 {
  static constexpr int bytes = 64;

  template <class V, class Word>
  [[gnu::target("avx512f")]] static void load(V& vector, const Word* from, int count) {
    vector = reinterpret_cast<V>(_mm512_mask_loadu_epi32(_mm512_set1_epi32(-1), first<Word>(count), from));
  }

  template <class V, class Word>
  [[gnu::target("avx512f")]] static void store(const V& vector, Word* to, int count) {
    _mm512_mask_storeu_epi32(to, first<Word>(count), reinterpret_cast<__m512i>(vector));
  }

  [[gnu::target("avx512f,popcnt")]] static int divide(const std::uint32_t* from, std::uint32_t pivot,
                                                      std::uint32_t* front, std::uint32_t* back) {
    const __m512i words = _mm512_loadu_si512(from);
    const __mmask16 below = _mm512_cmplt_epu32_mask(words, _mm512_set1_epi32(static_cast<int>(pivot)));
    const int count = __builtin_popcount(below);
    _mm512_storeu_si512(front, _mm512_mask_compress_epi32(words, below, words));
    _mm512_mask_storeu_epi32(back - 16 + count, first<std::uint32_t>(16 - count),
                             _mm512_mask_compress_epi32(words, _mm512_knot(below), words));
    return count;
  }

  [[gnu::target("avx512f,popcnt")]] static int divide(const std::uint64_t* from, std::uint64_t pivot,
                                                      std::uint64_t* front, std::uint64_t* back) {
    const __m512i words = _mm512_loadu_si512(from);
    const __mmask8 below = _mm512_cmplt_epu64_mask(words, _mm512_set1_epi64(static_cast<long long>(pivot)));
    const __m512i order = _mm512_maskz_cvtepu8_epi64(0xff, _mm_loadu_si64(&chosen_first[below]));
    const __m512i divided = _mm512_maskz_permutexvar_epi64(0xff, order, words);
    _mm512_storeu_si512(front, divided);
    _mm512_storeu_si512(back - 8, divided);
    return __builtin_popcount(below);
  }

 private:
  template <class Word>
  static __mmask16 first(int count) {
    return static_cast<__mmask16>((1U << (count * sizeof(Word) / 4)) - 1);
  }
};

/// A row up to this long is one piece. Quicksort stops at half of it, where one more partition would gain nothing.
constexpr Index longest_piece = 256;

/// Collects pieces, and sorts them when it has one for each lane.
template <class Instructions, class Word>
class Network {
 public:
  /// The words at `from` will be at `to` in ascending order, at the latest after `flush`.
  void add(const Word* from, Word* to, Index count) {
    pieces_[held_++] = {from, to, static_cast<int>(count)};
    longest_ = std::max(longest_, static_cast<int>(count));
  }

  [[nodiscard]] bool is_full() const { return held_ == lanes; }

  void flush() {
    std::fill(pieces_.begin() + held_, pieces_.end(), Piece{pieces_[0].from, pieces_[0].to, 0});
    // Vector `i` has word `i` of each piece. The shorter pieces are filled up with the greatest word.
    V columns[longest_piece];
    for (int first = 0; first < longest_; first += lanes) {
      for (int lane = 0; lane < lanes; ++lane) {
        const auto& [from, to, count] = pieces_[lane];
        Instructions::load(columns[first + lane], from + std::min(first, count), std::clamp(count - first, 0, lanes));
      }
      turn(columns + first, std::make_integer_sequence<int, lanes>{});
    }
    sort_columns(columns, longest_);
    for (int first = 0; first < longest_; first += lanes) {
      turn(columns + first, std::make_integer_sequence<int, lanes>{});
      for (int lane = 0; lane < lanes; ++lane) {
        const auto& [from, to, count] = pieces_[lane];
        Instructions::store(columns[first + lane], to + std::min(first, count), std::clamp(count - first, 0, lanes));
      }
    }
    held_ = longest_ = 0;
  }

 private:
  static constexpr int lanes = Instructions::bytes / sizeof(Word);
  // NOLINTNEXTLINE(modernize-use-using): g++ ignores the attribute on a dependent alias
  typedef Word V __attribute__((vector_size(Instructions::bytes)));

  struct Piece {
    const Word* from;
    Word* to;
    int count;
  };

  /// Transposes a square. Each round interleaves the first half of the rows with the second.
  template <int... K>
  static void turn(V* square, std::integer_sequence<int, K...> /*lanes*/) {
    V rows[lanes] = {square[K]...};
#pragma GCC unroll 4
    for (int round = 1; round < lanes; round *= 2) {
      const V old[lanes] = {rows[K]...};
#pragma GCC unroll 8
      for (int k = 0; k < lanes / 2; ++k) {
        rows[2 * k] = __builtin_shufflevector(old[k], old[k + lanes / 2], (K / 2 + K % 2 * lanes)...);
        rows[2 * k + 1] = __builtin_shufflevector(old[k], old[k + lanes / 2], (K / 2 + K % 2 * lanes + lanes / 2)...);
      }
    }
    ((square[K] = rows[K]), ...);
  }

  /// Batcher's merge exchange, a network for any count. Each round leaves the places that lie `bit` apart in order.
  static void sort_columns(V* columns, std::size_t count) {
    const std::size_t top = std::bit_ceil(count) / 2;
    for (std::size_t bit = top; bit > 0; bit /= 2) {
      exchange(columns, count, bit, bit);
      for (std::size_t reach = top; reach > bit; reach /= 2) exchange(columns + bit, count - bit, bit, reach - bit);
    }
  }

  /// Orders each place in which `bit` is clear with the one that lies `distance` after it.
  static void exchange(V* columns, std::size_t count, std::size_t bit, std::size_t distance) {
    for (std::size_t i = 0; i + distance < count; i = (i + bit + 1) & ~bit) {
      const V a = columns[i];
      const V b = columns[i + distance];
      const V low = a < b ? a : b;
      columns[i] = low;
      columns[i + distance] = a ^ b ^ low;
    }
  }

  std::array<Piece, lanes> pieces_ = {};
  int held_ = 0;
  int longest_ = 0;
};

/// Words that belong at `home` once they are sorted. They lie either there or at `spare`.
template <class Word>
struct Range {
  Word* home = nullptr;
  Word* spare = nullptr;
  Index count = 0;
  bool at_home = true;

  [[nodiscard]] Word* here() const { return at_home ? home : spare; }
  [[nodiscard]] Word* there() const { return at_home ? spare : home; }
  [[nodiscard]] Range part(Index begin, Index end) const { return {home + begin, spare + begin, end - begin, at_home}; }
  [[nodiscard]] Range moved() const { return {home, spare, count, !at_home}; }

  /// A guess at the median: that of the medians of three times three words.
  [[nodiscard]] Word pivot() const {
    const auto median = [](Word a, Word b, Word c) { return std::max(std::min(a, b), std::min(std::max(a, b), c)); };
    const Index step = count / 9;
    const auto of_third = [&](const Word* at) { return median(at[0], at[3 * step], at[6 * step]); };
    const Word* const first = here() + step / 2;
    return median(of_third(first), of_third(first + step), of_third(first + 2 * step));
  }
};

/// Moves a range to its other array, and gives the count of the words below the pivot, which come first.
template <class Instructions, class Word>
Index partition(const Range<Word>& range, Word pivot) {
  constexpr Index lanes = Instructions::bytes / sizeof(Word);
  const Word* from = range.here();
  Word* front = range.there();
  Word* back = front + range.count;
  // With the odd words first, the gap is always whole vectors, so what `divide` overwrites lies within it.
  for (const Word* const end = from + range.count % lanes; from != end; ++from) {
    const Word word = *front = back[-1] = *from;
    const Index below = word < pivot ? 1 : 0;
    front += below;
    back += below - 1;
  }
  for (const Word* const end = range.here() + range.count; from != end; from += lanes) {
    const Index below = Instructions::divide(from, pivot, front, back);
    front += below;
    back += below - lanes;
  }
  return front - range.there();
}

/// For a range on which quicksort makes too little progress.
template <class Word>
[[gnu::noinline]] void sort_by_heap(const Range<Word>& range) {
  if (!range.at_home) std::copy_n(range.spare, range.count, range.home);
  std::make_heap(range.home, range.home + range.count);
  std::sort_heap(range.home, range.home + range.count);
}

/// Sorts each row of `length` words in a range, on one thread.
template <class Instructions, class Word>
void sort_alone(const Range<Word>& all, Index length) {
  struct Waiting {
    Range<Word> range;
    int partitions_left = 0;
  };
  Network<Instructions, Word> network;
  std::array<Waiting, 64> stack;  // The smaller part is always on top, so each entry is at most half of the last.
  std::size_t depth = 0;
  const Index longest = length <= longest_piece ? length : longest_piece / 2;
  const int patience = 2 * static_cast<int>(std::bit_width(static_cast<std::uint64_t>(length)));
  for (Index first = 0; first < all.count || depth > 0;) {
    const auto [range, left] = depth > 0 ? stack[--depth] : Waiting{all.part(first, first + length), patience};
    if (left == patience) first += length;
    if (range.count <= longest) {
      network.add(range.here(), range.home, range.count);
    } else if (left == 0) {
      sort_by_heap(range);
    } else {
      const Word pivot = range.pivot();
      Range<Word> moved = range.moved();
      Index below = partition<Instructions>(range, pivot);
      if (below == 0) {
        // The pivot is the least word. Its copies are split off instead, and need no more work.
        below = pivot == Word(-1) ? range.count : partition<Instructions>(range, Word(pivot + 1));
        std::fill_n(range.home, below, pivot);
        stack[depth++] = {moved.part(below, range.count), left - 1};
      } else {
        stack[depth++] = {moved.part(0, below), left - 1};
        stack[depth++] = {moved.part(below, range.count), left - 1};
        if (2 * below < range.count) std::swap(stack[depth - 1], stack[depth - 2]);
      }
    }
    if (network.is_full() || (first == all.count && depth == 0)) network.flush();
  }
}

// `flatten` inlines all that these call, and so compiles it for their instructions.
// clang-format off
template <class Word> [[gnu::target("avx2,popcnt"), gnu::flatten]]
void sort_with_avx2(const Range<Word>& all, Index length) { sort_alone<WithAvx2>(all, length); }
template <class Word> [[gnu::target("avx512f,popcnt"), gnu::flatten]]
void sort_with_avx512(const Range<Word>& all, Index length) { sort_alone<WithAvx512>(all, length); }
template <class Word> [[gnu::target("avx2,popcnt"), gnu::flatten]]
Index partition_with_avx2(const Range<Word>& range, Word pivot) { return partition<WithAvx2>(range, pivot); }
template <class Word> [[gnu::target("avx512f,popcnt"), gnu::flatten]]
Index partition_with_avx512(const Range<Word>& range, Word pivot) { return partition<WithAvx512>(range, pivot); }
// clang-format on

template <class Word>
struct Functions {
  void (*sort)(const Range<Word>& all, Index length);
  Index (*partition)(const Range<Word>& range, Word pivot);
};

template <class Word>
Functions<Word> functions_for(Vectors vectors) {
  if (vectors == Vectors::avx512) return {sort_with_avx512<Word>, partition_with_avx512<Word>};
  if (vectors == Vectors::avx2) return {sort_with_avx2<Word>, partition_with_avx2<Word>};
  return {sort_alone<WithSse2, Word>, partition<WithSse2, Word>};
}

// ---- Threads ----

/// Fewer words than this are not worth another thread.
constexpr Index least_shared = Index{1} << 14;
constexpr Index most_parts = 256;

template <class F>
void for_each_task(Index threads, Index count, const F& f) {
  deal(threads, count, [](const void* closure, Index task) { (*static_cast<const F*>(closure))(task); }, &f);
}

/// Each thread partitions one block, and then copies its two parts back to their places in the whole range.
template <class Word>
Index partition_together(const Functions<Word>& functions, const Range<Word>& range, Word pivot, Index threads) {
  const Index blocks = std::min({threads, most_parts, 1 + range.count / least_shared});
  const auto start = [&](Index block) { return range.count / blocks * block + std::min(block, range.count % blocks); };
  std::array<Index, most_parts + 1> before = {};  // The words below the pivot in earlier blocks.
  for_each_task(threads, blocks, [&](Index block) {
    before[block + 1] = functions.partition(range.part(start(block), start(block + 1)), pivot);
  });
  for (Index block = 0; block < blocks; ++block) before[block + 1] += before[block];
  for_each_task(threads, blocks, [&](Index block) {
    const Word* const from = range.there() + start(block);
    const Word* const middle = from + before[block + 1] - before[block];
    std::copy(from, middle, range.here() + before[block]);
    std::copy<const Word*>(middle, range.there() + start(block + 1),
                           range.here() + before[blocks] + start(block) - before[block]);
  });
  return before[blocks];
}

/// Halves the parts of a row until each thread can have several, and then sorts each on one thread.
template <class Word>
void sort_together(const Functions<Word>& functions, const Range<Word>& row, Index threads) {
  std::array<Range<Word>, most_parts> parts = {row};
  Index count = 1;
  for (; count < std::min({8 * threads, most_parts, row.count / least_shared}); count *= 2) {
    // Sharing a partition takes a second pass, and so pays only while most threads would have no part.
    const bool shares = 4 * count <= threads;
    for_each_task(shares ? 1 : threads, count, [&](Index k) {
      Range<Word> range = parts[k];
      if (range.count < least_shared) return;
      const Word pivot = range.pivot();
      const Index below =
          shares ? partition_together(functions, range, pivot, threads) : functions.partition(range, pivot);
      if (!shares) range = range.moved();
      parts[k] = range.part(0, below);
      parts[count + k] = range.part(below, range.count);
    });
  }
  std::sort(parts.begin(), parts.begin() + count, [](const auto& a, const auto& b) { return a.count > b.count; });
  for_each_task(threads, count, [&](Index k) { functions.sort(parts[k], parts[k].count); });
}

}  // namespace
}  // namespace sorting

template <class Word>
void sort_rows(Word* words, Word* spare, Index rows, Index length, Index threads, Vectors vectors) {
  if (length <= 1) return;
  const sorting::Functions<Word> functions = sorting::functions_for<Word>(vectors);
  const sorting::Range<Word> all = {words, spare, rows * length};
  if (threads == 1 || length < 2 * sorting::least_shared) return functions.sort(all, length);
  for (Index row = 0; row < rows; ++row)
    sorting::sort_together(functions, all.part(row * length, (row + 1) * length), threads);
}

template void sort_rows(std::uint32_t*, std::uint32_t*, Index, Index, Index, Vectors);
template void sort_rows(std::uint64_t*, std::uint64_t*, Index, Index, Index, Vectors);

void sort_words(void* words, void* spare, Index word_bytes, Index rows, Index length, Index threads) noexcept {
  static const Vectors vectors = matmul::widest_vectors();
  if (word_bytes == 4) {
    sort_rows(static_cast<std::uint32_t*>(words), static_cast<std::uint32_t*>(spare), rows, length, threads, vectors);
  } else {
    sort_rows(static_cast<std::uint64_t*>(words), static_cast<std::uint64_t*>(spare), rows, length, threads, vectors);
  }
}

}  // namespace kiln::runtime
