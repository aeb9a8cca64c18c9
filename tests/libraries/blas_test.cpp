// Which contractions reach BLAS, and that they do so without copies.
#include <numeric>
#include <random>

#include <kiln/kiln.hpp>
#include <kiln/numpy/products.hpp>
#include <kiln/slices.hpp>

#include "specialise/runtime/libraries/matmul/nest.hpp"
#include "staging/trace/builder.hpp"
#include "tests/libraries/numbered.hpp"
#include "tests/runtime/posing.hpp"
#include "tests/support/companion.hpp"

namespace kiln::test {
namespace {

using slices::end;
using slices::newaxis;
using slices::range;

using Flat = Code<Matrix<float>>;
using Stack = Code<Array<float, 3>>;
using Heads = Code<Array<float, 4>>;

struct WithCublas {
  WithCublas() {
    if (gpu_is_emulated()) mock.emplace("KILN_CUBLAS", companion("libraries/libmock-cublas.so"));
  }

  std::optional<Setting> mock;
};

/// The kernels that kiln writes itself, and the calls of BLAS.
struct Launches {
  std::size_t generated = 0;
  std::size_t calls = 0;
};

/// Holds `f` to the interpreter's result and to these counts on both targets, for these sizes and for all.
template <class F, class... Arguments>
void check_launches(Launches expected, F f, const Arguments&... arguments) {
  const auto program = reify(f);
  const auto result = evaluate(program, arguments...);
  for_each(compiled_targets, [&](Options options) {
    options.schedule.cpu.small_product = 0;
    for (const auto& kernel : {compile(program, options), specialise(program, sizes_of(arguments...), options)}) {
      const Report report = kernel.report();
      BOOST_TEST(report.shapes.size() == expected.generated, report);
      BOOST_TEST(report.kernels == expected.generated + expected.calls, report);
      BOOST_TEST(agrees(kernel(arguments...), result, 1e-9));
    }
  });
}

BOOST_FIXTURE_TEST_SUITE(blas, WithCublas)

BOOST_AUTO_TEST_CASE(transpositions_and_slices_need_no_copy) {
  const auto f = [](Flat a, Flat b, Code<Index> k) {
    return std::tuple{matmul(transpose(a), b),
                      matmul(a, transpose(b)),
                      matmul(transpose(b), transpose(transpose(a))),
                      np::matmul(a(range(1, end), all), transpose(b)),
                      np::matmul(a(range(0, end, 2), range(2, end)), transpose(b)(range(2, end), range(1, -1))),
                      np::matmul(transpose(a(range(k, end), range(0, k))), b(range(k, end), range(k, end)))};
  };
  check_launches({.calls = 6}, f, numbered<float>(7, 6), numbered<float>(7, 6), 2);
}

BOOST_AUTO_TEST_CASE(batches_are_one_call_each) {
  const auto f = [](Stack q, Stack k, Flat w) {
    return std::tuple{np::einsum<"bid,bjd->bij">(q, k),
                      np::einsum<"bid,bjd->jbi">(q, k),
                      np::einsum<"bid,bjd->bij">(reverse(q), k),
                      np::einsum<"bid,cjd->bcij">(q, k),
                      np::matmul(q, w),
                      np::matmul(k, w(newaxis)),
                      np::matmul(w, np::einsum<"bid->bdi">(q)),
                      np::einsum<"bid,cid->bc">(q, q),
                      np::dot(k, transpose(w))};
  };
  check_launches({.calls = 9}, f, numbered<float>(3, 5, 9), numbered<float>(3, 7, 9), numbered<float>(9, 9));
}

BOOST_AUTO_TEST_CASE(attention_splits_its_heads_without_a_copy) {
  const auto f = [](Stack x) {
    const Heads split = reshape(x, shape(x.extent(0), x.extent(1), 3, x.extent(2) / 3));
    const Heads scores = np::einsum<"bihd,bjhd->bhij">(split, split);
    return np::einsum<"bhij,bjhd->bihd">(scores, split);
  };
  check_launches({.calls = 2}, f, numbered<float>(2, 5, 27));
}

BOOST_AUTO_TEST_CASE(complex_products_chain_without_a_copy) {
  using Complex = std::complex<double>;
  const auto f = [](Code<Array<Complex, 3>> a, Code<Matrix<Complex>> b) {
    return np::einsum<"bki,kj,lj->bil">(a, b(all, range(1, end)), b(range(1, end), range(0, -1)));
  };
  check_launches({.calls = 2}, f, numbered<Complex>(2, 9, 5), numbered<Complex>(9, 10));
}

BOOST_AUTO_TEST_CASE(a_loop_passes_parts_of_its_state) {
  const auto f = [](Flat a) {
    return for_loop(3, a, [&](Code<Index> i, Flat x) {
      return np::matmul(transpose(x(range(i, end), all)), a(range(i, end), all));
    });
  };
  const Matrix<float> a = numbered<float>(5, 5);
  for_each(compiled_targets, [&](Options options) {
    options.schedule.cpu.small_product = 0;
    const auto kernel = compile(f, options);
    BOOST_TEST(agrees(kernel(a), evaluate(f, a), 1e-9));
    BOOST_TEST(kernel.report().stored.empty(), kernel.report());
  });
}

BOOST_AUTO_TEST_CASE(only_what_blas_cannot_read_is_stored) {
  const Matrix<float> a = numbered<float>(6, 6);
  // Both uses of `h` share one array.
  const auto computed = [](Flat x) {
    const Flat h = x + 1;
    return matmul(transpose(h), h);
  };
  check_launches({.generated = 1, .calls = 1}, computed, a);
  // The rows of these windows overlap.
  const auto windows = [](Flat x) {
    const auto cells = flatten(x);
    return matmul(backpermute(cells, x.shape(), [](auto i, auto k) { return i + k; }), x);
  };
  check_launches({.generated = 1, .calls = 1}, windows, a);
}

BOOST_AUTO_TEST_CASE(a_part_of_a_computed_array_is_computed_alone) {
  const auto f = [](Flat a) {
    const auto beyond = generate(a.shape(), [&](auto i, auto j) { return a(i + 2, j); });
    return np::matmul(beyond(range(0, -2), all), a);
  };
  const Matrix<float> a = numbered<float>(64, 64);
  const auto kernel = specialise(f, sizes_of(a), {.target = Target::cpu});
  BOOST_TEST(kernel(a) == evaluate([](Flat x) { return matmul(drop(x, 2), x); }, a));
  BOOST_TEST(kernel.report().scratch_bytes < a.size() * sizeof(float));
}

BOOST_AUTO_TEST_CASE(products_with_vectors_fuse) {
  const auto f = [](Flat a, Code<Vector<float>> x) { return np::matmul(a + np::outer(x, x), x * 2) + 1; };
  check_launches({.generated = 1}, f, numbered<float>(6, 6), numbered<float>(6));
}

BOOST_AUTO_TEST_CASE(a_batch_of_matrices_that_are_known_to_be_tiny_fuses) {
  const auto f = [](Stack a) { return np::matmul(a * 2, a) + 1; };
  const Array<float, 3> a = numbered<float>(50, 3, 3);
  const auto kernel = specialise(f, {{dynamic, 3, 3}}, {.target = Target::cpu});
  BOOST_TEST(kernel.report().kernels == 1U);
  BOOST_TEST(kernel(a) == evaluate(f, a));
}

BOOST_AUTO_TEST_CASE(any_extent_may_turn_out_to_be_one_or_none) {
  const auto f = [](Stack a, Stack b) {
    return std::tuple{np::einsum<"bki,bjk->bij">(a, b), np::einsum<"bki,cjk->ibcj">(a(all, all, range(1, end)), b)};
  };
  for_each(compiled_targets, [&](const Options& options) {
    const auto kernel = compile(f, options);
    for (Index digits = 0; digits < 81; ++digits) {
      const auto extent = [&](Index place) { return std::array<Index, 3>{0, 1, 3}[digits / place % 3]; };
      const auto a = numbered<float>(extent(1), extent(3), extent(9));
      const auto b = numbered<float>(extent(1), extent(27), extent(3));
      BOOST_TEST(agrees(kernel(a, b), evaluate(f, a, b), 1e-9));
    }
  });
}

BOOST_AUTO_TEST_CASE(shapes_that_do_not_fit_are_an_error_only_in_a_branch_that_is_taken) {
  const auto f = [](Stack a, Stack b, Code<bool> wanted) {
    return cond(wanted, [&] { return np::einsum<"bki,bkj->bij">(a, b); }, [&] { return b; });
  };
  const Array<float, 3> a = numbered<float>(3, 4, 5);
  for_each(compiled_targets, [&](const Options& options) {
    const auto kernel = compile(f, options);
    BOOST_TEST(kernel(a, a, true) == evaluate(f, a, a, true));
    for (const Array<float, 3>& b : {numbered<float>(2, 4, 5), numbered<float>(3, 2, 5)}) {
      BOOST_TEST(kernel(a, b, false) == b);
      BOOST_CHECK_EXCEPTION(kernel(a, b, true), ShapeError, says({"np::einsum: shapes [3, 4, 5] and"}));
    }
  });
}

BOOST_AUTO_TEST_CASE(loops_that_follow_on_make_one_product) {
  // Counts the calls for 7 by 3 products of 4 by 5 by 6, and gives the last one's rows and batch too.
  const auto calls_for = [](ir::GemmLoop<Index> inner, ir::GemmLoop<Index> outer) {
    ir::Gemm<Index> nest = {0, 0, {4, 5, 0, 6}, {6, 0, 1, 1}, {5, 1, 6, 0}, {}};
    nest.batches.fill({1, 0, 0, 0});
    nest.batches[0] = inner;
    nest.batches[1] = outer;
    std::vector<Index> found = {0, 0, 0};
    runtime::matmul::for_each_product(nest, [&](const runtime::matmul::Layout& layout, Index, Index, Index) {
      found = {found[0] + 1, layout.m, layout.count};
    });
    return found;
  };
  BOOST_TEST(calls_for({3, 20, 0, 24}, {7, 60, 0, 72}) == (std::vector<Index>{1, 84, 1}));
  BOOST_TEST(calls_for({3, 20, 30, 24}, {7, 60, 90, 72}) == (std::vector<Index>{1, 4, 21}));
  BOOST_TEST(calls_for({3, 20, 30, 24}, {7, 60, 0, 72}) == (std::vector<Index>{3, 4, 7}));
  BOOST_TEST(calls_for({3, 20, 30, 24}, {7, -60, 0, 72}) == (std::vector<Index>{7, 4, 3}));
}

/// Makes contractions with random axes, of random views of an array whose four extents are equal.
class RandomContractions {
 public:
  RandomContractions(const Heads& source, unsigned seed) : source_(b_.open(source.staged())), random_(seed) {}

  Code<Vector<float>> next() {
    ir::Contraction kind = {.rank = 2 + below(3), .summed = 1 + below(2), .left = {}, .right = {}};
    std::vector<std::size_t> kept(kind.rank);
    std::iota(kept.begin(), kept.end(), 0);
    std::ranges::shuffle(kept, random_);
    for (std::size_t k = 0; k < kind.summed; ++k) kind.left.push_back(kind.right.emplace_back(kind.rank + k));
    for (std::size_t k = 0; k < kind.rank; ++k) {
      const std::size_t owner = k < 2 ? k : below(3);
      if (owner != 1 && kind.left.size() < 4) kind.left.push_back(kept[k]);
      if (owner != 0 && kind.right.size() < 4) kind.right.push_back(kept[k]);
    }
    const Value side = source_.extents[0];
    extents_.clear();
    while (extents_.size() < kind.rank + kind.summed)
      extents_.push_back(std::array{side, side, b_.minus(side, b_.index(1)), half_}[below(4)]);
    const Values left = view(kind.left);
    const Values right = view(kind.right);
    const ir::PortValues product = b_.contract(ir::Builder::contraction(kind, extents_, left, right));
    return Code<Vector<float>>(trace::flatten(b_.wrap(product), {}));
  }

 private:
  std::size_t below(std::size_t bound) { return random_() % bound; }

  /// Shuffles the axes, perhaps adds a diagonal, and gives a view that has them.
  Values view(std::vector<std::size_t>& axes) {
    if (axes.size() < 4 && below(6) == 0) axes.push_back(axes[below(axes.size())]);
    std::ranges::shuffle(axes, random_);
    const Values shape = each(axes, [&](std::size_t index) { return extents_[index]; });
    const auto element = [&](Values at) {
      for (Value& index : at) index = moved(index);
      if (below(2) == 0) std::ranges::shuffle(at, random_);
      while (at.size() < 4) at.insert(at.begin() + (below(4) == 0 ? std::ssize(at) : 0), b_.index(1));
      return b_.read(source_, at);
    };
    return b_.generate(shape, element).fields;
  }

  Value moved(Value counter) {
    const Value extent = b_.graph().extent_of(counter);
    const Value side = source_.extents[0];
    const std::size_t way = below(12);
    if (way == 0) return b_.minus(b_.minus(side, b_.index(1)), counter);
    if (way == 1) return b_.index(0);
    if (way < 4 && extent == half_) return b_.times(counter, b_.index(2));
    return way < 8 ? b_.plus(counter, b_.minus(side, extent)) : counter;
  }

  trace::Builder b_ = {"contraction", {}};
  ir::PortValues source_;
  Value half_ = b_.apply(Op::divide, {source_.extents[0], b_.index(2)});
  std::mt19937 random_;
  Values extents_;
};

BOOST_AUTO_TEST_CASE(random_contractions_of_random_views_agree_with_the_interpreter) {
  const Array<float, 4> source = numbered<float>(5, 5, 5, 5);
  for (unsigned seed = 0; seed < 4; ++seed) {
    const auto program = reify([&](Heads xs) {
      RandomContractions random(xs, seed);
      const auto four = [&] { return std::tuple{random.next(), random.next(), random.next(), random.next()}; };
      return std::tuple{four(), four(), four()};
    });
    const Options options = {.target = compiled_targets[seed % 2],
                             .schedule = {.cpu = {.small_product = 0}, .unrolled_steps = 2}};
    const auto kernel = seed % 4 < 2 ? compile(program, options) : specialise(program, sizes_of(source), options);
    BOOST_TEST_INFO("seed " << seed);
    BOOST_TEST(agrees(kernel(source), evaluate(program, source), 1e-9));
    BOOST_TEST(kernel.report().kernels > kernel.report().shapes.size(), "some go to BLAS");
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
