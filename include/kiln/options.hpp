// What a kernel is compiled for: its sizes and its options.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kiln/detail/vocabulary.hpp>
#include <kiln/schedule.hpp>

namespace kiln {

enum class Target : std::uint8_t {
  automatic,  ///< What `KILN_TARGET` names, else a usable GPU, else the CPU.
  cuda,
  cpu,
  reference,  ///< The interpreter.
};

std::string_view name_of(Target target);
std::ostream& operator<<(std::ostream& out, Target target);

struct Options {
  Target target = Target::automatic;
  /// A GPU architecture such as "sm_90", for which a CUDA kernel compiles even where there is no GPU.
  std::string arch = {};
  /// Without checks, a program that would fault is undefined. Shapes are always checked.
  bool checks = true;
  /// Allows approximate math, any regrouping, flushed subnormals, and assuming that all values are finite.
  bool fast_math = false;
  Schedule schedule = {};
  /// The path of a file that `save_tuning` wrote, whose choices replace those of `schedule`. If this is empty, the
  /// file is the one that `KILN_TUNING` names, if any.
  std::string tuning = {};

  bool operator==(const Options&) const = default;
};

/// The extents of one array parameter, each a number of any integer type or `dynamic`.
class Extents {
 public:
  template <std::integral... Integers>
    requires(sizeof...(Integers) >= 1 && sizeof...(Integers) <= max_rank)
  constexpr Extents(Integers... extents) : values_{static_cast<Index>(extents)...}, rank_(sizeof...(Integers)) {}

  template <std::integral Integer, std::size_t N>
    requires(N >= 1 && N <= max_rank)
  constexpr Extents(const std::array<Integer, N>& shape) : rank_(N) {
    for (std::size_t axis = 0; axis < N; ++axis) values_[axis] = static_cast<Index>(shape[axis]);
  }

  [[nodiscard]] constexpr std::span<const Index> values() const { return {values_.data(), rank_}; }

 private:
  std::array<Index, max_rank> values_ = {};
  std::size_t rank_;
};

/// An entry for each array parameter, from left to right: `{n, n}`, `{{m, n}, n}`, `{{dynamic, 3}}`.
struct Sizes {
  Sizes() = default;
  Sizes(std::vector<std::vector<Index>> entries) : arrays(std::move(entries)) {}
  Sizes(std::initializer_list<Extents> entries) {
    for (const Extents& entry : entries) arrays.emplace_back(entry.values().begin(), entry.values().end());
  }

  bool operator==(const Sizes&) const = default;

  std::vector<std::vector<Index>> arrays;
  /// The entries that `sizes_of` made of `std::array`s. They are dropped if the function takes those as elements.
  std::vector<std::size_t> maybe_elements;
};

}  // namespace kiln
