#include "specialise/doctor/machine.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string_view>
#include <vector>

#include "specialise/doctor/shape.hpp"
#include "specialise/jit/compilers.hpp"
#include "specialise/runtime/devices.hpp"

namespace kiln::doctor {
namespace {

/// The value on the first line of a file such as /proc/cpuinfo that starts with `key`, without quotation marks.
std::string value_in(const char* path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(key)) continue;
    std::erase(line, '"');
    return line.substr(std::min(line.find_first_not_of(" \t:=", key.size()), line.size()));
  }
  return "unknown";
}

/// The path of a library in this process whose file name starts like this, or else nothing.
std::string loaded_library(std::string_view start) {
  std::vector<std::filesystem::path> paths;
  const auto note = [](dl_phdr_info* library, std::size_t /*size*/, void* all) {
    static_cast<decltype(paths)*>(all)->emplace_back(library->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(note, &paths);
  const auto found =
      std::ranges::find_if(paths, [&](const auto& path) { return path.filename().string().starts_with(start); });
  return found == paths.end() ? "" : found->string();
}

/// The file behind the links tells a library's exact version. OpenBLAS also tells which CPU it has tuned itself for.
std::string describe_library(const std::string& path) {
  std::string text = std::filesystem::canonical(path).string();
  if (void* const config = dlsym(dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD), "openblas_get_config")) {
    text += fmt::format("\n{}", reinterpret_cast<const char* (*)()>(config)());
  }
  return text;
}

double gibibytes(double bytes) { return bytes / (1 << 30); }

}  // namespace

std::string describe_kiln() {
  return fmt::format("{}, built by compiler version {}\n{}", KILN_VERSION_TEXT, __VERSION__,
                     describe_library(loaded_library("libkiln.")));
}

std::string describe_system() {
  utsname system = {};
  uname(&system);
  return fmt::format("{}; Linux {} on {}; glibc {}", value_in("/etc/os-release", "PRETTY_NAME"), system.release,
                     system.machine, gnu_get_libc_version());
}

std::string describe_processor() {
  const std::string flags = value_in("/proc/cpuinfo", "flags");
  const auto has = [&](std::string_view flag) { return flags.find(flag) != std::string::npos; };
  const char* const vectors = has("avx512f") ? "AVX-512" : has("avx2") ? "AVX2" : "no AVX2";
  return fmt::format("{}; {}; {} threads; {:.0f} GiB", value_in("/proc/cpuinfo", "model name"), vectors,
                     runtime::host().workers(), gibibytes(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)));
}

std::string describe_settings() {
  // These are named one by one, since a report is meant to be shared and other variables may hold secrets.
  std::vector<std::string> settings;
  for (const char* name :
       {"KILN_TARGET", "KILN_CXX", "CXX", "KILN_NVRTC", "KILN_OPENBLAS", "KILN_CUBLAS", "KILN_FFTW", "KILN_FFTWF",
        "KILN_CUFFT", "KILN_CACHE_DIR", "KILN_CACHE_MIB", "KILN_PROFILE", "CUDA_HOME", "CUDA_VISIBLE_DEVICES",
        "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENBLAS_CORETYPE", "LD_LIBRARY_PATH", "TMPDIR"}) {
    if (const char* value = std::getenv(name)) settings.push_back(fmt::format("{}={}", name, value));
  }
  return settings.empty() ? "none" : fmt::to_string(fmt::join(settings, "\n"));
}

std::string describe_compiler() {
  // The compiler is asked through a tiny program, which also shows that it works.
  constexpr std::string_view mark = "version of the compiler: ";
  const jit::HostCompiler compiler;
  const std::string source = fmt::format("extern const char version[] = \"{}\" __VERSION__;", mark);
  const std::string image = compiler.compile(source, std::vector<std::string>{"-shared", "-fPIC"});
  const std::size_t found = image.find(mark);
  const std::string identity = compiler.identity();
  return fmt::format("{}, version {}", std::filesystem::canonical(identity.substr(0, identity.find('\n'))).string(),
                     found == std::string::npos ? "unknown" : image.c_str() + found + mark.size());
}

std::string describe_gpus() {
  runtime::default_gpu();
  std::vector<std::string> lines;
  for (const runtime::Device* gpu : runtime::gpus()) {
    const runtime::Device::Properties& is = gpu->properties();
    lines.push_back(fmt::format("{}: {}; sm_{}; {} multiprocessors; {:.0f} GiB; a driver for CUDA {}{}", is.ordinal,
                                is.name, is.capability, gpu->workers(), gibibytes(is.memory_bytes),
                                runtime::cuda_version_text(is.driver_version),
                                gpus_are_emulated() ? " (EMULATED, not a real GPU)" : ""));
  }
  return fmt::to_string(fmt::join(lines, "\n"));
}

std::string describe_nvrtc() {
  std::string text = runtime::cuda_version_text(jit::nvrtc_version());
  if (!runtime::gpus().empty()) text += ", compiling for " + jit::arch_for(runtime::default_gpu().properties());
  const std::string path = loaded_library("libnvrtc.");
  return path.empty() ? text : text + "\n" + describe_library(path);
}

bool gpus_are_emulated() { return !runtime::gpus().empty() && loaded_library("libcuda.").empty(); }

std::string check_blas(Target target) {
  const auto product = reify([](Grid a, Grid b) { return matmul(a, b); });
  const Matrix<float> a = evaluate(small_numbers, 33, 47);
  const Matrix<float> b = evaluate(small_numbers, 47, 29);
  const std::string wrong = detail::difference(compile(product, {.target = target})(a, b), evaluate(product, a, b));
  if (!wrong.empty()) throw Error("matmul differs from the interpreter: " + wrong);
  const std::string path = loaded_library(target == Target::cuda ? "libcublas." : "libopenblas");
  if (!path.empty()) return "matmul is right\n" + describe_library(path);
  return fmt::format("matmul is right, without {}", target == Target::cuda ? "cuBLAS" : "OpenBLAS");
}

}  // namespace kiln::doctor
