// Results are those of IEEE 754's default mode, whatever mode the calling thread is in, and it keeps that mode.
#include <pmmintrin.h>

#include <cfenv>

#include "tests/runtime/fixtures.hpp"
#include "tests/runtime/programs.hpp"
#include "tests/runtime/teams.hpp"

namespace kiln::test {
namespace {

using Floats = Code<Vector<float>>;

/// The settings of the vector unit, without the flags that record what has happened.
unsigned control_bits() { return _mm_getcsr() & ~_MM_EXCEPT_MASK; }

struct Mode {
  const char* name;
  void (*enter)();
};

constexpr std::array modes = {
    Mode{"flush to zero", [] { _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON); }},
    Mode{"denormals are zero", [] { _MM_SET_DENORMALS_ZERO_MODE(_MM_DENORMALS_ZERO_ON); }},
    Mode{"rounding up", [] { std::fesetround(FE_UPWARD); }},
    Mode{"rounding towards zero", [] { std::fesetround(FE_TOWARDZERO); }},
    Mode{"traps", [] { feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW); }},
};

/// Calls `f` in a mode, and checks that the mode is still in force afterwards.
template <class F>
auto in_mode(const Mode& mode, F f) {
  struct Restore {
    ~Restore() { std::fesetenv(FE_DFL_ENV); }
  } const restore;
  std::feclearexcept(FE_ALL_EXCEPT);
  mode.enter();
  const auto state = [] { return std::tuple{control_bits(), std::fegetround(), fegetexcept()}; };
  const auto before = state();
  auto result = f();
  const bool kept = state() == before;
  std::fesetenv(FE_DFL_ENV);
  BOOST_TEST(kept);
  return result;
}

constexpr float tiny = 0x1p-140F;
constexpr float infinite = std::numeric_limits<float>::infinity();

/// Each mode would change one of these.
constexpr auto telltales = [](Code<float> small, Code<float> one) {
  return std::array{small + small, one + 0x1p-30F, one - 0x1p-30F, one / (one - one), one * 0.7};
};
constexpr std::array answers = {0x1p-139F, 1.0F, 1.0F, infinite, 0.7F};

BOOST_AUTO_TEST_SUITE(float_mode)

BOOST_AUTO_TEST_CASE(of_the_caller_changes_no_result) {
  for_each(all_targets, [](const Options& options) {
    for (const Mode& mode : modes) {
      BOOST_TEST_INFO_SCOPE(mode.name);
      BOOST_TEST(in_mode(mode, [&] { return compile(telltales, options)(tiny, 1.0F); }) == answers);
    }
  });
}

BOOST_AUTO_TEST_CASE(changes_no_constant_that_tracing_folds) {
  for (const Mode& mode : modes) {
    BOOST_TEST_INFO_SCOPE(mode.name);
    BOOST_TEST(evaluate(in_mode(mode, [] { return reify([] { return telltales(tiny, 1.0F); }); })) == answers);
    auto outside_a_trace = in_mode(mode, [] { return telltales(tiny, 1.0F); });
    BOOST_TEST(evaluate([&] { return outside_a_trace; }) == answers);
  }
}

// The size becomes a constant only in the passes. Each mode has its own size, so that no cache spares the planning.
BOOST_AUTO_TEST_CASE(changes_no_constant_that_planning_folds) {
  for (Index size = 1; const Mode& mode : modes) {
    BOOST_TEST_INFO_SCOPE(mode.name);
    const auto program = reify([&](Floats xs) {
      const auto one = cast<float>(xs.size() - size + 1);
      return telltales(select(one > 0, tiny, 0.0F), one);
    });
    const auto kernel = in_mode(mode, [&] { return specialise(program, {size}, {.target = Target::cpu}); });
    BOOST_TEST(kernel(Vector<float>({size++})) == answers);
  }
}

// Threads inherit the mode of the one that starts them, so this asks for more helpers than any other test.
BOOST_AUTO_TEST_CASE(is_not_handed_on_to_helpers) {
  const unsigned usual = control_bits();
  constexpr int count = 12;
  BOOST_TEST(in_mode(modes[0], [] { return all_meet(count); }));
  std::atomic<int> sound = 0;
  BOOST_TEST(all_meet(count, [&] { sound += control_bits() == usual ? 1 : 0; }));
  BOOST_TEST(sound == count);

  const Threads threads(count);
  const auto twice = compile([](Floats xs) { return xs + xs; }, {.target = Target::cpu});
  const std::vector xs(2'000'000, tiny);
  BOOST_TEST(std::ranges::count(in_mode(modes[0], [&] { return twice(xs); }), 0x1p-139F) == std::ssize(xs));
  BOOST_TEST(std::ranges::count(twice(xs), 0x1p-139F) == std::ssize(xs));
}

BOOST_AUTO_TEST_CASE(comes_back_after_an_error) {
  for_each(all_targets, [](const Options& options) {
    const auto kernel = compile(look_up, options);
    BOOST_TEST(in_mode(modes[2], [&] {
      try {
        kernel(std::vector{1}, std::vector{5});
      } catch (const EvaluationError&) {
        return true;
      }
      return false;
    }));
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
