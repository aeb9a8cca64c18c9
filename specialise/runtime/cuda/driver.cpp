#include "specialise/runtime/cuda/driver.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include <kiln/error.hpp>

#include "specialise/runtime/devices.hpp"
#include "specialise/runtime/shared_object.hpp"

namespace kiln::cu {
namespace {

std::atomic<const Driver*> installed = nullptr;

Driver load_driver() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw DeviceError("NVIDIA's driver is not installed (" + runtime::loader_error() + ")");
  Driver table;
#define KILN_LOAD(member, symbol, ...) \
  runtime::find_symbol<DeviceError>(table.member, library, #symbol, "kiln needs a driver for CUDA 12.0 or later");
  KILN_CUDA_DRIVER_FUNCTIONS(KILN_LOAD)
#undef KILN_LOAD
  return table;
}

/// The errors of which cuda.h says that all further work in the process will fail too.
bool is_sticky(Result result) {
  constexpr std::array codes = {226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911};
  return std::ranges::find(codes, static_cast<int>(result)) != codes.end();
}

}  // namespace

const Driver& driver() {
  if (const Driver* table = installed) return *table;
  static const Driver real = load_driver();
  return real;
}

void install_driver(const Driver* table) {
  installed = table;
  runtime::forget_gpus();
}

void check(const Driver& table, Result result, std::string_view doing) {
  if (result == Result::success) return;
  const char* text = nullptr;
  if (table.get_error_string(result, &text) != Result::success || text == nullptr) text = "unknown error";
  throw DeviceError(fmt::format("CUDA failed while {}: {} (error {}){}", doing, text, static_cast<int>(result),
                                is_sticky(result) ? "; the driver allows this process no more work on that GPU" : ""));
}

}  // namespace kiln::cu
