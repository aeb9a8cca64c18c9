// One test body on every target, and the conditions under which a test is skipped.
#pragma once

#include <array>
#include <boost/test/unit_test.hpp>

#include <kiln/testing.hpp>

#include "tests/support/gpu.hpp"

namespace kiln::test {

inline constexpr std::array compiled_targets = {Target::cpu, Target::cuda};
inline constexpr std::array all_targets = {Target::reference, Target::cpu, Target::cuda};

/// Calls `body(options)` for each target. A failure names the target.
template <std::size_t N, class Body>
void for_each(const std::array<Target, N>& targets, Body body) {
  for (const Target target : targets) {
    BOOST_TEST_CONTEXT("target " << target) { body(Options{.target = target}); }
  }
}

using detail::difference;
using testing::agrees;

// For `BOOST_AUTO_TEST_CASE(name, *kiln::test::needs_real_gpu())`.
boost::unit_test::precondition needs_real_gpu();
boost::unit_test::precondition needs_real_nvrtc();
boost::unit_test::precondition needs_large_run();  ///< `./dev test --large`

}  // namespace kiln::test
