// The two types on their way in and out: files, tensors, jobs, and kernels that were compiled during the build.
#include <kiln/dlpack.hpp>
#include <kiln/npy.hpp>
#include <kiln/scheduler.hpp>

#include "halves.kiln.h"
#include "halves.kiln.hpp"
#include "tests/half/reference.hpp"
#include "tests/runtime/fixtures.hpp"

namespace kiln::test {
namespace {

BOOST_AUTO_TEST_SUITE(exchange)

BOOST_AUTO_TEST_CASE(npy_files_have_no_bfloat16) {
  const Folder folder;
  const std::filesystem::path path = folder.path() / "xs.npy";
  save_npy(path, vec({float16(1), float16(-2)}));
  BOOST_TEST(mentions(message_of<Error>([&] { load_npy<float, 1>(path); }), "use load_npy<kiln::float16, 1>"));
  BOOST_TEST(mentions(message_of<Error>([&] { load_npy<bfloat16, 1>(path); }), "no type for bfloat16"));
  BOOST_TEST(mentions(message_of<Error>([&] { save_npy(path, vec({bfloat16(1)})); }), "no type for bfloat16"));
  BOOST_TEST(agrees(load_npy<float16, 1>(path), vec({float16(1), float16(-2)})));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(dlpack_tells_the_two_apart, T, Halves) {
  constexpr bool is_brain = std::is_same_v<T, bfloat16>;
  using Other = std::conditional_t<is_brain, float16, bfloat16>;
  DLManagedTensor* const tensor = to_dlpack(vec({T(1), T(-2)}));
  BOOST_TEST(tensor->dl_tensor.dtype.code == (is_brain ? kDLBfloat : kDLFloat));
  BOOST_TEST(tensor->dl_tensor.dtype.bits == 16);
  BOOST_TEST(agrees(to_host(from_dlpack<T, 1>(tensor)), vec({T(1), T(-2)})));
  BOOST_TEST(mentions(message_of<Error>([] { from_dlpack<Other, 1>(to_dlpack(vec({T(1)}))); }),
                      is_brain ? "holds bfloat16, not float16" : "holds float16, not bfloat16"));
}

BOOST_AUTO_TEST_CASE(jobs_take_them_as_arrays_and_as_numbers) {
  const auto add = [](Code<float16> a, Code<Vector<float16>> xs) { return a + xs; };
  std::vector<float16> xs = {float16(1), float16(2048)};
  Scheduler scheduler;
  scheduler.on(Target::cpu, 0).submit(add, 0.5, inout(xs));
  scheduler.on(Target::cuda, 0).submit(add, float16(3), inout(xs));
  scheduler.wait();
  BOOST_TEST((xs == std::vector{float16(4.5), float16(2052)}));
}

BOOST_AUTO_TEST_CASE(build_time_kernels_take_them_from_cpp_and_as_bits_from_c) {
  const Setting target("KILN_TARGET", "cpu");
  BOOST_TEST(agrees(halves::scale(3, vec({float16(1), float16(0.5)})), vec({float16(3), float16(1.5)})));
  const Matrix<bfloat16> ones = tabulate(300, 300, [](Index, Index) { return bfloat16(1); });
  BOOST_TEST(agrees(halves::square(ones), tabulate(300, 300, [](Index, Index) { return bfloat16(300); })));

  const std::array<std::uint16_t, 2> one_and_a_half = {0x3c00, 0x3800};
  std::array<std::uint16_t, 2> tripled = {};
  BOOST_TEST(halves_scale(0x4200, one_and_a_half.data(), 2, tripled.data(), 2) == KILN_OK);
  BOOST_TEST((tripled == std::array<std::uint16_t, 2>{0x4200, 0x3e00}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
