// The bytes of an entry, the choice among its images, and the C functions over it.
#include <array>

#include <kiln/kiln.hpp>

#include "covered.kiln.h"
#include "specialise/generator/compile.hpp"
#include "specialise/runtime/embedded/embedded.hpp"
#include "tests/embedding/fixture.hpp"

namespace kiln::test {
namespace {

BOOST_FIXTURE_TEST_SUITE(packages, Emulated)

BOOST_AUTO_TEST_CASE(every_cpu_level_that_this_machine_has_gives_the_result) {
  const auto squares = reify([](Code<Vector<float>> xs) { return sum(xs * xs); });
  const std::string bytes = runtime::pack(generator::build_package(*squares.ir(), {"squares", {{{dynamic}}}, {}, {}}));
  BOOST_TEST(runtime::unpack(bytes).cpu.at(0).images.size() == runtime::cpu_levels.size());
  for (int level = 0; level <= runtime::cpu_level(); ++level) {
    const Kernel<float(Vector<float>)> kernel({std::make_shared<runtime::Embedded>(runtime::unpack(bytes), level)});
    BOOST_TEST(kernel(std::vector<float>(1000, 3)) == 9000);
  }
}

BOOST_AUTO_TEST_CASE(foreign_or_damaged_bytes_are_refused) {
  const std::string bytes = runtime::pack({.name = "name", .cpu = {}, .cuda = {}});
  BOOST_TEST(runtime::unpack(bytes).name == "name");
  BOOST_CHECK_EXCEPTION(runtime::unpack("kiln's format 0" + bytes.substr(bytes.find('\n'))), Error,
                        says("generated in kiln's format 0, but the runtime reads"));
  BOOST_CHECK_EXCEPTION(runtime::unpack(bytes.substr(0, bytes.size() - 1)), Error, says("changed or damaged"));
}

BOOST_AUTO_TEST_CASE(a_gpu_gets_machine_code_of_its_generation_or_else_ptx) {
  const std::vector<runtime::PackedImage> images = {
      {80, false, "sm_80"}, {86, false, "sm_86"}, {87, false, "sm_87"}, {120, false, "sm_120"}, {80, true, "ptx"}};
  const auto choice = [&](int capability, int driver) {
    const auto* image =
        runtime::image_for_gpu(images, 12080, {.name = {}, .capability = capability, .driver_version = driver});
    return image == nullptr ? "none" : image->bytes;
  };
  BOOST_TEST(choice(75, 12080) == "none");
  BOOST_TEST(choice(80, 12080) == "sm_80");
  BOOST_TEST(choice(87, 12000) == "sm_87");
  BOOST_TEST(choice(89, 12000) == "sm_86");
  BOOST_TEST(choice(89, 11080) == "none");
  BOOST_TEST(choice(90, 12080) == "ptx");
  BOOST_TEST(choice(90, 12040) == "none");
  BOOST_TEST(choice(130, 14000) == "ptx");
}

BOOST_AUTO_TEST_CASE(c_asks_for_sizes_that_shapes_or_data_decide) {
  std::int64_t rows = 0;
  BOOST_TEST(covered_row_sums_sizes(nullptr, 1'000'000, 4, &rows) == KILN_OK);
  BOOST_TEST(rows == 1'000'000);

  const std::array xs = {5, 3, -1, 2};
  std::int64_t kept = 0;
  std::int64_t bins = 0;
  BOOST_TEST(covered_reorderings_sizes(xs.data(), 4, &kept, &bins) == KILN_OK);
  std::vector<int> sorted(kept);
  std::vector<int> sums(bins);
  BOOST_TEST(covered_reorderings(xs.data(), 4, sorted.data(), kept, sums.data(), bins) == KILN_OK);
  BOOST_TEST(sorted == (std::vector{-1, 2, 5}));
  BOOST_TEST(sums == (std::vector{0, 0, 2, 3, 0, 5, 0, 0}));
}

BOOST_AUTO_TEST_CASE(c_structs_have_the_layout_of_the_elements) {
  const covered_physics_Particle_t particle = {.kind = 'p', .position = {{1, 0}}, .mass = 3};
  const covered_pair_short_double_t push = {.first = 7, .second = 0.5};
  covered_physics_Particle_t moved = {};
  covered_complex_float_t total = {};
  BOOST_TEST(covered_drift(&particle, 1, &push, &moved, 1, &total) == KILN_OK);
  BOOST_TEST((moved.kind == 'p' && moved.position.items[0] == 1.5 && moved.position.items[1] == 1 && moved.mass == 3));
  BOOST_TEST((total.real == 3 && total.imag == 7));
}

BOOST_AUTO_TEST_CASE(c_gets_a_status_and_a_message) {
  const auto message_has = [](std::string_view words) {
    return std::string_view(covered_last_error()).find(words) != std::string_view::npos;
  };
  const std::array xs = {1, 2, 3, 4};
  int result = 0;
  BOOST_TEST(covered_pick(xs.data(), 4, 17, &result) == KILN_EVALUATION_ERROR);
  BOOST_TEST(message_has("17"));
  BOOST_TEST(covered_pick(xs.data(), -4, 0, &result) == KILN_SHAPE_ERROR);
  BOOST_TEST(covered_row_sums(xs.data(), 1, 4, &result, 0) == KILN_SHAPE_ERROR);
  BOOST_TEST(covered_pick(nullptr, 4, 0, &result) == KILN_OTHER_ERROR);
  BOOST_TEST(message_has("in0 is a null pointer"));
  BOOST_TEST(covered_row_sums(nullptr, 0, 4, nullptr, 0) == KILN_OK);
  BOOST_TEST(covered_pick(xs.data(), 4, 2, &result) == KILN_OK);
  BOOST_TEST(result == 3);
  BOOST_TEST(covered_last_error() == std::string());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
