// Runs kiln's CUDA target without a GPU, by standing in for the driver and for NVRTC.
//
// The emitted source is compiled unchanged for the host, and its threads run as fibers. Work on a stream runs as late
// as it may. The emulator refuses what hardware refuses or leaves undefined: the next call that waits fails, with the
// reason as its error string. It cannot judge memory ordering or speed.
//
// With KILN_SIMT_NVRTC=1 the real NVRTC must accept each module too. Compiled modules are kept in KILN_SIMT_CACHE_DIR,
// else in the temporary folder.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tests/simt/traffic.hpp"

namespace kiln::cu {
struct Driver;
}

namespace kiln::nvrtc {
struct Library;
}

namespace kiln::simt {

struct Gpu {
  std::string name = "Emulated GPU";
  int arch = 90;
  int multiprocessors = 2;  ///< Few, so that small inputs already make blocks loop.
  int clock_khz = 1'000'000;
  std::size_t memory_bytes = std::size_t{8} << 30;
  bool is_reserved = false;  ///< For another process, so that this one can get no context on it.
};

/// Versions are 1000 * major + 10 * minor.
struct Machine {
  std::vector<Gpu> gpus = {Gpu{}};
  int driver_version = 13000;
  int nvrtc_version = 13000;
  std::vector<int> nvrtc_archs = {75, 80, 86, 89, 90, 100, 120};
};

/// Makes the emulator kiln's driver and NVRTC. Calling it again poses as another machine; what exists stays usable.
void install(const Machine& machine = {});

/// The driver alone, for a program that links only kiln's runtime.
void install_driver(const Machine& machine = {});

const cu::Driver& driver_table();
const nvrtc::Library& nvrtc_table();

/// Makes one call fail, after `skipped` others have passed. With a `symbol`, such as "cuMemAlloc_v2" or
/// "nvrtcCompileProgram", only its calls count. A call that releases something fails after it has done so.
void fail_call(std::size_t skipped, std::string_view symbol = {});

/// Withdraws that failure. False if it has already happened.
bool cancel_failure();

/// The calls so far of one symbol, or of all.
std::size_t call_count(std::string_view symbol = {});

/// What has been made and not released.
struct Resources {
  std::size_t allocations = 0;
  std::size_t device_bytes = 0;
  std::size_t handles = 0;  ///< Modules, streams, events and graphs.

  bool operator==(const Resources&) const = default;
};

Resources resources();

/// Runs all that is queued, and gives each kernel's traffic since the last call, by name.
std::map<std::string, Traffic> take_traffic();

/// Runs all that is queued, and gives what kernels have done wrong since the last call.
std::vector<std::string> take_violations();

}  // namespace kiln::simt
