// One entry of a manifest, as the generator leaves it for the runtime: plans and machine code, and their bytes.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "specialise/runtime/plan.hpp"

namespace kiln::runtime {

/// What `-march` each CPU image is built for. Each level includes those before it.
#ifdef __x86_64__
inline constexpr std::array<std::string_view, 3> cpu_levels = {"x86-64", "x86-64-v3", "x86-64-v4"};
#else
inline constexpr std::array<std::string_view, 1> cpu_levels = {"armv8-a"};
#endif

struct PackedImage {
  int level = 0;  ///< A position in `cpu_levels`, or a GPU architecture such as 90.
  bool is_ptx = false;
  std::string bytes;
};

/// A function at one choice of sizes, on one target.
struct PackedBuild {
  std::size_t variant = 0;  ///< Which choice of sizes.
  Plan plan;
  std::string source;
  std::vector<PackedImage> images;  ///< By ascending level, and PTX last.
  std::string device = {};          ///< If it is tuned: the one model of device that is to run it.
};

struct Package {
  std::string name;
  /// By variant. Where a build is tuned, or calls a library that a machine may lack, one that serves all comes after
  /// it.
  std::vector<PackedBuild> cpu;
  std::vector<PackedBuild> cuda;  ///< The same, or none.
  int nvrtc_version = 0;          ///< Of the compiler that built them, as 12040 for 12.4.
};

/// The libraries that a plan calls.
std::vector<Library*> libraries_of(const Plan& plan);

/// Equal packages give equal bytes.
std::string pack(Package package);

/// Throws an `Error` if the bytes are from an incompatible kiln, or damaged.
Package unpack(std::string_view bytes);

}  // namespace kiln::runtime
