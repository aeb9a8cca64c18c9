// The Fourier transforms that are built-in libraries. Tracing calls them by name, and the runtime supplies them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <kiln/detail/signature.hpp>

#include "staging/ir/operations.hpp"

namespace kiln::ir {

/// Transforms the last axis of one array, or the last two, and scales nothing. Any axes before those are a batch.
///
/// The spectrum of n real numbers is symmetric, so a real routine keeps only its first n / 2 + 1 numbers. Its inverse
/// takes that many, and needs those that the symmetry makes real to be so.
struct FourierRoutine {
  ScalarType type = ScalarType::f32;
  bool is_real = false;
  bool is_inverse = false;
  std::size_t axes = 1;  ///< 1 or 2, and 1 if it is real.

  [[nodiscard]] bool takes_real() const { return is_real && !is_inverse; }
  [[nodiscard]] bool gives_real() const { return is_real && is_inverse; }

  /// NumPy's name for it.
  [[nodiscard]] std::string function() const {
    return std::string(is_inverse ? "i" : "") + (is_real ? "rfft" : "fft") + (axes == 2 ? "2" : "");
  }

  /// Such as "irfft_f32".
  [[nodiscard]] std::string name() const { return function() + '_' + std::string(name_of(type)); }

  [[nodiscard]] Signature signature(int rank) const {
    const Port reals = {rank, size_of(type), {{type, 0}}};
    const Port complexes = {rank, 2 * size_of(type), {{type, 0}, {type, size_of(type)}}};
    return {{takes_real() ? reals : complexes}, {gives_real() ? reals : complexes}};
  }
};

inline std::optional<FourierRoutine> fourier_routine_called(std::string_view name) {
  const FourierRoutine routine = {.type = name.ends_with("64") ? ScalarType::f64 : ScalarType::f32,
                                  .is_real = name.find("rfft") != std::string_view::npos,
                                  .is_inverse = name.starts_with('i'),
                                  .axes = name.find("fft2") != std::string_view::npos ? 2U : 1U};
  return routine.name() == name ? std::optional(routine) : std::nullopt;
}

}  // namespace kiln::ir
