// The part of NVRTC that kiln uses, declared here so that kiln builds and starts without CUDA.
// A test holds these declarations against nvrtc.h.
#pragma once

#include <cstddef>
#include <string>

// NOLINTNEXTLINE(readability-identifier-naming): NVRTC's own name.
struct _nvrtcProgram;

namespace kiln::nvrtc {

using Program = _nvrtcProgram*;

enum class Result : int { success = 0, out_of_memory = 1, invalid_option = 5, compilation = 6, internal_error = 11 };

/// X(member, symbol, parameters...). Each returns a `Result`. The sizes of PTX and of the log count a final zero.
// clang-format off
#define KILN_NVRTC_FUNCTIONS(X)                                                                                       \
  X(version, nvrtcVersion, int* major, int* minor)                                                                    \
  X(get_num_supported_archs, nvrtcGetNumSupportedArchs, int* count)                                                   \
  X(get_supported_archs, nvrtcGetSupportedArchs, int* archs)                                                          \
  X(create_program, nvrtcCreateProgram, Program* program, const char* source, const char* name, int header_count,     \
    const char* const* headers, const char* const* header_names)                                                      \
  X(destroy_program, nvrtcDestroyProgram, Program* program)                                                           \
  X(compile_program, nvrtcCompileProgram, Program program, int option_count, const char* const* options)              \
  X(get_program_log_size, nvrtcGetProgramLogSize, Program program, std::size_t* size)                                 \
  X(get_program_log, nvrtcGetProgramLog, Program program, char* log)                                                  \
  X(get_cubin_size, nvrtcGetCUBINSize, Program program, std::size_t* size)                                            \
  X(get_cubin, nvrtcGetCUBIN, Program program, char* cubin)                                                           \
  X(get_ptx_size, nvrtcGetPTXSize, Program program, std::size_t* size)                                                \
  X(get_ptx, nvrtcGetPTX, Program program, char* ptx)
// clang-format on

/// kiln passes `--gpu-architecture=sm_NN` and takes the cubin, or `--gpu-architecture=compute_NN` and takes the PTX.
/// The image that it gives the driver is followed by a zero byte.
struct Library {
  /// With the version, what tells this compiler's images from another's in the caches.
  std::string identity;
#define KILN_DECLARE(member, symbol, ...) Result (*member)(__VA_ARGS__) = nullptr;
  KILN_NVRTC_FUNCTIONS(KILN_DECLARE)
#undef KILN_DECLARE
};

/// The installed table, else that of libnvrtc, which is loaded on first use. Throws a `CompileError` if there is none,
/// or if the process is ending and libnvrtc has destroyed its globals.
const Library& library();

/// Lets `library` know when that has happened. libnvrtc makes globals as it goes, so call this after each compilation.
void watch_for_exit(const Library& used) noexcept;

/// libnvrtc's own table, whatever is installed. Throws like `library`.
const Library& real_library();

/// What tells the images of `library()` from another compiler's. It seldom has to load libnvrtc, which is slow. Throws
/// like `library`.
std::string identity();

/// For tests: makes `table` the compiler (null restores libnvrtc). It must stay usable until the process ends.
void install_library(const Library* table);

}  // namespace kiln::nvrtc
