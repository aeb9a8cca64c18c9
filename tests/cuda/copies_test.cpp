// Updates move only their parts. The emulator counts the bytes, and the plan is the same on the CPU.
#include <kiln/slices.hpp>

#include "tests/cuda/support.hpp"
#include "tests/simt/emulator.hpp"

namespace kiln::test {
namespace {

BOOST_AUTO_TEST_SUITE(copies, *boost::unit_test::precondition([](auto /*test*/) { return gpu_is_emulated(); }))

using slices::end, slices::range;

std::size_t bytes_written_since() {
  std::size_t bytes = 0;
  for (const auto& [name, traffic] : simt::take_traffic()) bytes += traffic.bytes_written;
  return bytes;
}

/// The whole copies of its argument that a function writes: in a plain call, and into that argument.
template <class F, class Argument>
void expect_copies(std::size_t plain, std::size_t in_place, F f, const Argument& argument) {
  const Options options = {.target = Target::cuda};
  const auto expected = evaluate(f, argument);
  const std::size_t whole = argument.size() * sizeof(argument[0]);
  for (const auto& kernel : {specialise(f, sizes_of(argument), options), compile(f, options)}) {
    const auto xs = to_device(argument, Target::cuda);
    bytes_written_since();
    BOOST_TEST(agrees(to_host(kernel(xs)), expected));
    BOOST_TEST(bytes_written_since() / whole == plain);
    kernel.into(xs, xs);
    BOOST_TEST(agrees(to_host(xs), expected));
    BOOST_TEST(bytes_written_since() / whole == in_place);
  }
}

BOOST_AUTO_TEST_CASE(single_elements_in_loops_and_branches) {
  const auto step = [](auto i, auto x) {
    const auto swapped = [&] {
      auto y = x;
      y.at(i) = x[x[i] % 64];
      y.at(x[i] % 64) = x[i];
      return y;
    };
    auto next = cond(x[i] % 3 == 0, swapped, [&] { return x; });
    next.at(i + 1) += next[i];
    return next;
  };
  const auto nested = [&](Numbers xs) { return for_loop(3, xs, [&](auto, auto x) { return for_loop(8, x, step); }); };
  expect_copies(1, 0, nested, numbers(20000));
}

BOOST_AUTO_TEST_CASE(rows_ranges_and_arrays_of_positions) {
  const auto straight = [](Table m) {
    const auto row = m[0];
    m.at(0) = m[end - 1];
    m.at(end - 1) = row;
    m.at(1, range(1, end)) += m(1, range(0, -1));
    m.at(2, row % 7) *= 3;
    return m;
  };
  expect_copies(1, 0, straight, numbers(300, 70));
}

BOOST_AUTO_TEST_CASE(each_row_of_a_vmap) {
  const auto first_sums = [](Table m) {
    return vmap(m, [](auto row) {
      return for_loop(5, row, [](auto i, auto x) {
        x.at(i + 1) += x[i];
        return x;
      });
    });
  };
  const auto m = numbers(8, 2000);
  const auto kernel = specialise(first_sums, sizes_of(m), {.target = Target::cuda});
  bytes_written_since();
  BOOST_TEST(agrees(kernel(m), evaluate(first_sums, m)));
  BOOST_TEST(bytes_written_since() / (m.size() * sizeof(m[0])) == 1U);
}

BOOST_AUTO_TEST_CASE(an_old_array_that_is_needed_is_copied) {
  const auto with_old = [](Numbers xs) {
    const auto start = xs * 2;
    const auto last = for_loop(4, start, [](auto i, auto x) {
      x.at(i) = 0;
      return x;
    });
    return last + reverse(start);
  };
  expect_copies(3, 3, with_old, numbers(20000));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
