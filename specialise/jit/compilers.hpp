// From a module's source to its image. These always compile: the caches are their callers' business. All throw a
// `CompileError` if the compiler is missing or fails.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "specialise/runtime/device.hpp"

namespace kiln::jit {

/// What `KILN_CXX` or else `CXX` names, else the first of c++, g++ and clang++ on the `PATH`.
class HostCompiler {
 public:
  HostCompiler();

  /// What tells its images from another compiler's. It starts no process.
  [[nodiscard]] std::string identity() const;

  /// A shared object. The same source and flags give the same bytes in any folder.
  [[nodiscard]] std::string compile(std::string_view source, std::span<const std::string> flags) const;

  /// One shared object of several sources, which are compiled at the same time.
  [[nodiscard]] std::string compile_parts(std::span<const std::string> sources,
                                          std::span<const std::string> flags) const;

 private:
  std::vector<std::string> command_;
};

/// What `-march=native` depends on.
const std::string& cpu_model();

/// A cubin for an `arch` such as "sm_90", or PTX for one such as "compute_90".
std::string compile_for_gpu(const std::string& source, std::span<const std::string> flags, std::string_view arch);

/// In the driver's form: 12040 for 12.4.
int nvrtc_version();

/// The compute capabilities that NVRTC knows, ascending, as 90 for sm_90.
std::vector<int> supported_capabilities();

/// The arch of the newest machine code that the GPU runs, else that of the newest PTX. Throws an error with both
/// versions if the GPU is too old for kiln or for NVRTC, or its driver too old for NVRTC.
std::string arch_for(const runtime::Device::Properties& gpu);

}  // namespace kiln::jit
