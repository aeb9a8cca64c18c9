// kiln's own matrix product for the CPU, and the choice between it and OpenBLAS.
#include <boost/mpl/list.hpp>
#include <boost/test/unit_test.hpp>
#include <random>
#include <vector>

#include "specialise/runtime/libraries/matmul/cpu.hpp"

namespace kiln::test {
namespace {

using runtime::matmul::Layout;
using runtime::matmul::Spacing;
using runtime::matmul::Threads;
using runtime::matmul::Vectors;

/// Poses as so many threads, but runs every task itself, and the last one first.
Threads backwards(Index count) {
  return {count, [](Index /*threads*/, Index tasks, Threads::Task run, const void* closure) {
            while (tasks-- > 0) run(closure, tasks);
          }};
}

/// A matrix whose numbers are small multiples of `unit`.
template <class T>
std::vector<T> random_matrix(Index count, double unit, std::mt19937& random) {
  std::vector<T> matrix(count);
  const auto number = [&] {
    return static_cast<decltype(std::real(T{}))>(unit * (static_cast<int>(random() % 9) - 4));
  };
  for (T& x : matrix) {
    x = number();
    if constexpr (!std::is_floating_point_v<T>) x.imag(number());
  }
  return matrix;
}

/// `count` products of m by k by n. The lowest two bits of `form` transpose A and B, and the next leaves gaps.
Layout layout_of(std::array<Index, 3> extents, Index count = 1, Index form = 0) {
  const auto [m, k, n] = extents;
  const Index gap = (form & 4) != 0 ? 3 : 0;
  const auto spacing = [&](Index rows, Index columns, bool is_transposed) {
    const Index pitch = std::max<Index>(is_transposed ? rows : columns, 1) + gap;
    return Spacing{pitch, is_transposed, pitch * (is_transposed ? columns : rows) + gap};
  };
  return {m, n, k, count, spacing(m, k, (form & 1) != 0), spacing(k, n, (form & 2) != 0), spacing(m, n, false)};
}

Index position_in(const Spacing& x, Index item, Index row, Index column) {
  return item * x.step + (x.is_transposed ? column * x.pitch + row : row * x.pitch + column);
}

template <class T>
struct Factors {
  Factors(const Layout& given, double unit, std::mt19937& random)
      : layout(given),
        a(random_matrix<T>(layout.count * layout.a.step, unit, random)),
        b(random_matrix<T>(layout.count * layout.b.step, unit, random)) {}

  /// It starts as rubbish, which must stay in its gaps and after its end.
  [[nodiscard]] std::vector<T> empty_result() const { return std::vector<T>(layout.count * layout.c.step + 64, T{99}); }

  [[nodiscard]] std::vector<T> in_tiles(Vectors vectors, Index threads) const {
    std::vector<T> c = empty_result();
    runtime::matmul::multiply_in_tiles<T>({layout, a.data(), b.data(), c.data()}, vectors, backwards(threads));
    return c;
  }

  [[nodiscard]] std::vector<T> in_plain_loops() const {
    std::vector<T> c = empty_result();
    for (Index at = 0; at < layout.count * layout.m * layout.n; ++at) {
      const auto [item, row, column] = std::array{at / layout.n / layout.m, at / layout.n % layout.m, at % layout.n};
      T& sum = c[position_in(layout.c, item, row, column)] = 0;
      for (Index i = 0; i < layout.k; ++i)
        sum += a[position_in(layout.a, item, row, i)] * b[position_in(layout.b, item, i, column)];
    }
    return c;
  }

  Layout layout;
  std::vector<T> a, b;
};

std::vector<Vectors> available_vectors() {
  std::vector all = {Vectors::sse2, Vectors::avx2, Vectors::avx512};
  std::erase_if(all, [](Vectors vectors) { return vectors > runtime::matmul::widest_vectors(); });
  return all;
}

using Types = boost::mpl::list<float, double, std::complex<float>, std::complex<double>>;

BOOST_AUTO_TEST_SUITE(tiled_product)

// Sums of small integers are exact in any order. The extents fall on both sides of each tile, block and task.
BOOST_AUTO_TEST_CASE_TEMPLATE(every_shape_gives_the_plain_loops_result, T, Types) {
  std::mt19937 random(1);
  std::vector<Layout> layouts = {layout_of({151, 40, 270}), layout_of({3, 0, 5}, 2, 4), layout_of({9, 30, 9}, 400, 6)};
  for (const Index form : {0, 7}) {
    for (const auto extents : {std::array<Index, 3>{7, 256, 16}, {6, 513, 3}, {2, 3, 515}, {101, 9, 5}, {75, 260, 70}})
      layouts.push_back(layout_of(extents, 1, form));
  }
  for (Index n = 1; n <= 70; ++n) {
    for (const Index form : {Index{0}, n % 7 + 1})
      layouts.push_back(layout_of({n % 14 + 1, n % 5 + 1, n}, n % 3 + 1, form));
  }
  for (const Layout& layout : layouts) {
    const Factors<T> factors(layout, 1, random);
    const std::vector<T> expected = factors.in_plain_loops();
    for (const Vectors vectors : available_vectors()) {
      BOOST_TEST_INFO(layout.m << " by " << layout.k << " by " << layout.n << ", vectors "
                               << static_cast<int>(vectors));
      BOOST_TEST((factors.in_tiles(vectors, 3) == expected));
    }
  }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(rounding_does_not_depend_on_the_threads_or_the_width_of_an_fma, T, Types) {
  std::mt19937 random(2);
  const Factors<T> factors(layout_of({203, 600, 141}), 0.1, random);
  const std::vector<T> alone = factors.in_tiles(runtime::matmul::widest_vectors(), 1);
  for (const Vectors vectors : available_vectors()) {
    if (vectors == Vectors::sse2 && available_vectors().size() > 1) continue;  // It has no FMA.
    for (const Index threads : {2, 7}) BOOST_TEST((factors.in_tiles(vectors, threads) == alone));
  }
}

BOOST_AUTO_TEST_CASE(an_infinity_reaches_only_its_own_row_and_column) {
  std::mt19937 random(3);
  Factors<float> factors(layout_of({7, 3, 19}), 1, random);
  std::ranges::fill(factors.a, 1.0F);
  std::ranges::fill(factors.b, 2.0F);
  factors.a[4] = factors.b[18] = HUGE_VALF;
  for (const Vectors vectors : available_vectors())
    BOOST_TEST(factors.in_tiles(vectors, 1) == factors.in_plain_loops());
}

BOOST_AUTO_TEST_CASE(openblas_is_passed_over_only_where_its_kernels_are_too_old_for_the_cpu) {
  using runtime::matmul::wastes_the_cpu;
  BOOST_TEST(wastes_the_cpu("Prescott", Vectors::avx512));
  BOOST_TEST(wastes_the_cpu("SANDYBRIDGE", Vectors::avx2));
  BOOST_TEST(wastes_the_cpu("Haswell", Vectors::avx512));
  BOOST_TEST(!wastes_the_cpu("Prescott", Vectors::sse2));
  BOOST_TEST(!wastes_the_cpu("Zen", Vectors::avx2));
  BOOST_TEST(!wastes_the_cpu("SkylakeX", Vectors::avx512));
  BOOST_TEST(!wastes_the_cpu("NotYetInvented", Vectors::avx512));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
