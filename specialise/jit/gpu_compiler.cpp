#include <fmt/format.h>

#include <kiln/error.hpp>

#include "specialise/jit/compilers.hpp"
#include "specialise/jit/nvrtc.hpp"
#include "specialise/runtime/cuda/compatibility.hpp"
#include "specialise/runtime/devices.hpp"

namespace kiln::jit {
namespace {

void check(nvrtc::Result result, std::string_view doing) {
  if (result == nvrtc::Result::success) return;
  throw CompileError(fmt::format("NVRTC failed while {} (error {})", doing, static_cast<int>(result)));
}

/// In the driver's form: 12040 for 12.4.
int version_of(const nvrtc::Library& library) {
  int major = 0;
  int minor = 0;
  check(library.version(&major, &minor), "giving its version");
  return major * 1000 + minor * 10;
}

class Compilation {
 public:
  Compilation(const nvrtc::Library& library, const std::string& source) : library_(library) {
    check(library.create_program(&program_, source.c_str(), "kernel.cu", 0, nullptr, nullptr), "reading a kernel");
  }
  Compilation(const Compilation&) = delete;
  Compilation& operator=(const Compilation&) = delete;
  ~Compilation() {
    library_.destroy_program(&program_);
    nvrtc::watch_for_exit(library_);
  }

  [[nodiscard]] nvrtc::Result run(std::span<const char* const> options) const {
    return library_.compile_program(program_, static_cast<int>(options.size()), options.data());
  }

  [[nodiscard]] std::string cubin() const { return take(library_.get_cubin_size, library_.get_cubin); }
  [[nodiscard]] std::string ptx() const { return as_text(take(library_.get_ptx_size, library_.get_ptx)); }
  [[nodiscard]] std::string log() const {
    return as_text(take(library_.get_program_log_size, library_.get_program_log));
  }

 private:
  std::string take(auto get_size, auto get) const {
    std::size_t size = 0;
    check(get_size(program_, &size), "giving its output");
    std::string bytes(size, '\0');
    check(get(program_, bytes.data()), "giving its output");
    return bytes;
  }

  static std::string as_text(std::string bytes) {
    if (bytes.ends_with('\0')) bytes.pop_back();
    return bytes;
  }

  const nvrtc::Library& library_;
  nvrtc::Program program_ = nullptr;
};

}  // namespace

std::string compile_for_gpu(const std::string& source, std::span<const std::string> flags, std::string_view arch) {
  const nvrtc::Library& library = nvrtc::library();
  const std::string target = fmt::format("--gpu-architecture={}", arch);
  std::vector<const char*> options = {target.c_str()};
  for (const std::string& flag : flags) options.push_back(flag.c_str());

  const Compilation compilation(library, source);
  if (const nvrtc::Result result = compilation.run(options); result != nvrtc::Result::success) {
    throw CompileError(fmt::format("NVRTC {} failed to compile for {} (error {}):\n{}",
                                   runtime::cuda_version_text(version_of(library)), arch, static_cast<int>(result),
                                   compilation.log()));
  }
  return arch.starts_with("compute_") ? compilation.ptx() : compilation.cubin();
}

int nvrtc_version() { return version_of(nvrtc::library()); }

std::vector<int> supported_capabilities() {
  const nvrtc::Library& library = nvrtc::library();
  int count = 0;
  check(library.get_num_supported_archs(&count), "listing its architectures");
  std::vector<int> capabilities(count);
  check(library.get_supported_archs(capabilities.data()), "listing its architectures");
  return capabilities;
}

std::string arch_for(const runtime::Device::Properties& gpu) {
  if (gpu.capability < runtime::oldest_capability) {
    throw CompileError(fmt::format("{} is an sm_{}, but kiln needs sm_{} or later: use the cpu target", gpu.name,
                                   gpu.capability, runtime::oldest_capability));
  }
  const int version = nvrtc_version();
  const std::string compiler = runtime::cuda_version_text(version);
  const std::vector<int> known = supported_capabilities();
  for (const bool is_ptx : {false, true}) {
    for (auto capability = known.rbegin(); capability != known.rend(); ++capability) {
      const runtime::GpuCode code = {.capability = *capability, .is_ptx = is_ptx, .nvrtc_version = version};
      if (!code.suits_gpu(gpu.capability)) continue;
      if (code.suits_driver(gpu.driver_version)) return fmt::format("{}_{}", is_ptx ? "compute" : "sm", *capability);
      throw DeviceError(
          fmt::format("NVRTC {} is too new for the driver, which supports CUDA {}: update the driver, or "
                      "set KILN_NVRTC to an older libnvrtc.so",
                      compiler, runtime::cuda_version_text(gpu.driver_version)));
    }
  }
  throw CompileError(fmt::format("{} is an sm_{}, but NVRTC {} starts at sm_{}: install an older CUDA toolkit",
                                 gpu.name, gpu.capability, compiler, known.at(0)));
}

}  // namespace kiln::jit
