// What the generator's output calls.
#pragma once

#include <array>
#include <initializer_list>
#include <string_view>

#include <kiln/detail/vocabulary.hpp>

namespace kiln::detail {

struct ErasedKernel;

/// Changes whenever a generated file would no longer mean the same to the runtime.
inline constexpr int embedding_format = 6;

/// The kernel in a package that the generator wrote. The bytes have static storage, and so has the result.
/// Throws an `Error` if they are from an incompatible kiln.
const ErasedKernel& load_embedded(std::string_view package);

/// Loads one entry's package on first use.
using EmbeddedLoader = const ErasedKernel& (*)();

/// An argument or a result of a C function: one port of the signature.
struct CPort {
  const void* data = nullptr;
  std::array<Index, max_rank> extents = {};
};

/// The numbers are those of the generated C header.
enum class CStatus : int { ok, shape_error, evaluation_error, device_error, other_error };

/// Calls the kernel as `into` does, and gives a `CStatus`.
int call_from_c(EmbeddedLoader load, std::initializer_list<CPort> arguments,
                std::initializer_list<CPort> results) noexcept;

/// The message of this thread's last `call_from_c`, which is empty if it succeeded.
const char* last_c_error() noexcept;

}  // namespace kiln::detail
