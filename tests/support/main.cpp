// The entry point of every Boost.Test program.
#define BOOST_TEST_MODULE kiln
#include <cstdlib>

#include <kiln/error.hpp>

#include "specialise/jit/nvrtc.hpp"
#include "specialise/jit/planning.hpp"
#include "tests/support/targets.hpp"

namespace kiln::test {
namespace {

struct Setup {
  Setup() {
    provide_gpu();
    jit::verify_passes(true);
  }
};

boost::unit_test::precondition needs(bool (*is_there)(), const char* what) {
  return boost::unit_test::precondition([=](boost::unit_test::test_unit_id /*test*/) {
    boost::test_tools::assertion_result result(is_there());
    result.message() << "it needs " << what;
    return result;
  });
}

bool has_real_nvrtc() {
  try {
    nvrtc::real_library();
    return true;
  } catch (const CompileError&) {
    return false;
  }
}

}  // namespace

BOOST_TEST_GLOBAL_FIXTURE(Setup);

boost::unit_test::precondition needs_real_gpu() {
  return needs([] { return !gpu_is_emulated(); }, "a real GPU");
}

boost::unit_test::precondition needs_real_nvrtc() { return needs(has_real_nvrtc, "NVRTC"); }

boost::unit_test::precondition needs_large_run() {
  return needs([] { return std::getenv("KILN_TEST_LARGE") != nullptr; }, "./dev test --large");
}

}  // namespace kiln::test
