// Products of matrices on each path, and what the real compiler makes of the GPU's code.
#include <kiln/numpy/products.hpp>

#include "specialise/jit/planning.hpp"
#include "tests/cuda/costs.hpp"
#include "tests/half/reference.hpp"
#include "tests/runtime/posing.hpp"
#include "tests/support/companion.hpp"

namespace kiln::test {
namespace {

/// Whole numbers. Their products are exact in `float` but not in two bytes, and so are the sums.
template <class T>
Matrix<T> whole_numbers(Index rows, Index columns) {
  return tabulate(rows, columns,
                  [](Index i, Index j) { return half_of<T>(static_cast<double>((i * 31 + j * 17) % 141 - 70)); });
}

template <class T>
Matrix<T> rounded_product(const Matrix<T>& a, const Matrix<T>& b) {
  return tabulate(a.extent(0), b.extent(1), [&](Index i, Index j) {
    double total = 0;
    for (Index k = 0; k < a.extent(1); ++k) total += Format<T>::value(a(i, k)) * Format<T>::value(b(k, j));
    return half_of<T>(total);
  });
}

struct WithMockCublas {
  WithMockCublas() {
    if (gpu_is_emulated()) mock.emplace("KILN_CUBLAS", companion("libraries/libmock-cublas.so"));
  }

  std::optional<Setting> mock;
};

BOOST_FIXTURE_TEST_SUITE(half_products, WithMockCublas)

BOOST_AUTO_TEST_CASE_TEMPLATE(a_gpu_hands_them_to_cublas_as_they_are, T, Halves) {
  const Matrix<T> a = whole_numbers<T>(12, 40);
  const Matrix<T> b = whole_numbers<T>(40, 9);
  const Matrix<T> product = rounded_product(a, b);
  const auto kernel = compile(
      [](Code<Matrix<T>> x, Code<Matrix<T>> y, Code<Array<T, 3>> batch) {
        return std::tuple{matmul(x, y), matmul(transpose(y), transpose(x)), np::einsum<"bik,kj->bji">(batch, y)};
      },
      {.target = Target::cuda});
  BOOST_TEST(kernel.report().kernels == 3U);
  BOOST_TEST(kernel.report().shapes.empty());
  const auto batches = tabulate(2 * 9, 6, [&](Index row, Index i) { return product(row / 9 * 6 + i, row % 9); });
  const std::tuple expected = {product, tabulate(9, 12, [&](Index i, Index j) { return product(j, i); }),
                               Array<T, 3>({2, 9, 6}, batches)};
  BOOST_TEST(agrees(kernel(a, b, Array<T, 3>({2, 6, 40}, a)), expected));
}

BOOST_AUTO_TEST_CASE(every_other_path_sums_in_float_too) {
  using T = float16;
  const Matrix<T> a = whole_numbers<T>(33, 40);
  const Matrix<T> b = whole_numbers<T>(40, 35);
  const Matrix<T> product = rounded_product(a, b);
  const auto program = reify([](Code<Matrix<T>> x, Code<Matrix<T>> y) {
    const auto column = y(all, 3);
    return std::tuple{matmul(x, y), np::matmul(x, column), np::dot(x(2), column)};
  });
  const std::tuple expected = {product, tabulate(33, [&](Index i) { return product(i, 3); }), product(2, 3)};
  BOOST_TEST(agrees(evaluate(program, a, b), expected));
  BOOST_TEST(agrees(specialise(program, sizes_of(a, b), on_cpu)(a, b), expected));
  const auto through_blas = compile(program, {.target = Target::cpu, .schedule = {.cpu = {.small_product = 0}}});
  BOOST_TEST(through_blas.report().kernels == through_blas.report().shapes.size() + 1, through_blas.report());
  BOOST_TEST(agrees(through_blas(a, b), expected));

  const Posing another_machine;
  const Setting no_cublas("KILN_CUBLAS", "none");
  const auto in_tiles = specialise(program, sizes_of(a, b), {.target = Target::cuda});
  BOOST_TEST(in_tiles.report().kernels == in_tiles.report().shapes.size(), in_tiles.report());
  BOOST_TEST(agrees(in_tiles(a, b), expected));
}

BOOST_AUTO_TEST_CASE(a_gpu_moves_packs_of_sixteen_bytes, *needs_real_nvrtc()) {
  const auto program =
      reify([](Code<Vector<float16>> xs, Code<Vector<bfloat16>> ys) { return std::tuple{xs * xs + 1, ys * ys + 1}; });
  const std::string source = jit::plan_for(*program.ir(), {{1 << 20}, {1 << 21}}, {.target = Target::cuda}).source;
  BOOST_TEST(occurrences(source, "kiln::source<8, ") == 2U);
  for (const std::string arch : {"sm_75", "sm_90"}) {
    const Compiled compiled = compile_with_nvrtc(source, arch);
    BOOST_TEST(has_no_spills(source, compiled), compiled.log);
    BOOST_TEST(occurrences(compiled.ptx, "ld.global.nc.v4") >= 2U);
    BOOST_TEST(occurrences(compiled.ptx, "st.global.v4") >= 2U);
    BOOST_TEST(occurrences(compiled.ptx, "cvt.rn.f16.f32") > 0U);
    BOOST_TEST((occurrences(compiled.ptx, "cvt.rn.bf16.f32") > 0) == (arch == "sm_90"));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
