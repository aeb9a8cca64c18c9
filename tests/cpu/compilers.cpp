#include <cstdlib>
#include <filesystem>
#include <functional>
#include <optional>

#include "specialise/cpu/parts.hpp"
#include "tests/cpu/shapes.hpp"

namespace kiln::cpu_tests {
namespace {

constexpr std::string_view clang = KILN_TEST_CLANG;

/// Makes kiln use clang while it lives.
class WithClang {
 public:
  WithClang() {
    if (const char* const before = std::getenv("KILN_CXX")) before_ = before;
    setenv("KILN_CXX", clang.data(), 1);  // NOLINT(bugprone-suspicious-stringview-data-usage): it is a literal
  }
  WithClang(const WithClang&) = delete;
  WithClang& operator=(const WithClang&) = delete;
  ~WithClang() { before_ ? setenv("KILN_CXX", before_->c_str(), 1) : unsetenv("KILN_CXX"); }

 private:
  std::optional<std::string> before_;
};

boost::test_tools::assertion_result has_clang(boost::unit_test::test_unit_id /*test*/) {
  boost::test_tools::assertion_result found(std::filesystem::exists(clang));
  found.message() << "clang++ is not installed";
  return found;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(compilers)

BOOST_AUTO_TEST_CASE(clang_compiles_the_whole_prelude, *boost::unit_test::precondition(has_clang)) {
  const WithClang compiler;
  const auto everything = [](Grid xs) {
    const Ints flat = flatten(xs);
    return std::tuple{transpose(xs),
                      sum(xs, 0),
                      fold(map(flat, as_affine), Affine{1, 0}, compose),
                      inclusive_scan(flat, std::plus{}),
                      inclusive_scan(xs, 0, std::plus{}),
                      filter(flat, [](Code<int> x) { return x > 4; }),
                      sort(flat),
                      fold_segments(flat, fill(xs.extent(0), xs.extent(1)), 0, std::plus{}),
                      permute(fill(10, 0), flat, [&](Code<Index> i) { return flat[i]; }, std::plus{})};
  };
  const auto f = for_sizes(everything, {{65, 63}});
  f.check(random_array(0, 9, 65, 63));
}

// With AVX-512, g++ 12 crashes on these unless the prelude prevents it.
BOOST_AUTO_TEST_CASE(extremes_of_short_integers_down_few_columns) {
  const auto largest = []<class T>(const Code<Matrix<T>>& m) {
    return fold(m, 0, T{0}, [](Code<T> a, Code<T> b) { return max(a, b); });
  };
  const Options narrow = {.target = Target::cpu, .schedule = {.cpu = {.tile = 1, .chain = 8}}};
  const auto bytes = for_all_sizes([&](Code<Matrix<double>> m) { return largest(cast<std::uint8_t>(m)); }, narrow);
  const auto words = for_all_sizes([&](Code<Matrix<double>> m) { return largest(cast<std::int16_t>(m)); }, narrow);
  bytes.check(random_array<double>(0, 255, 30, 19));
  words.check(random_array<double>(-999, 999, 30, 19));
}

BOOST_AUTO_TEST_CASE(a_long_module_is_cut_into_parts_that_each_have_some_of_its_kernels) {
  const auto f = for_all_sizes([](Grid start) {
    return for_loop(2, start, [](Code<Index>, Grid xs) {
      return inclusive_scan(inclusive_scan(xs, 0, std::plus{}), 1, ops::max) - sum(xs, 0) + sum(sort(flatten(xs)));
    });
  });
  f.check(random_array(0, 9, 7, 9));
  const std::string source = f.kernel.source();
  const auto kernels_in = [](std::string_view text) {
    std::size_t count = 0;
    for (std::size_t at = 0; (at = text.find("const Team team{", at)) != std::string_view::npos; ++at) ++count;
    return count;
  };
  BOOST_TEST(cpu::parts_of_module(source, 1) == std::vector{source});
  const std::vector<std::string> parts = cpu::parts_of_module(source, 2);
  BOOST_REQUIRE(parts.size() == 2U);
  BOOST_TEST(std::min(kernels_in(parts[0]), kernels_in(parts[1])) > 0U);
  BOOST_TEST(kernels_in(parts[0]) + kernels_in(parts[1]) == kernels_in(source));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace kiln::cpu_tests
