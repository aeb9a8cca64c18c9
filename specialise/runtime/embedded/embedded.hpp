// An entry of a manifest as an executable: it chooses a target, a variant and an image for each call.
#pragma once

#include <memory>
#include <vector>

#include "specialise/runtime/compiled.hpp"
#include "specialise/runtime/embedded/package.hpp"

namespace kiln::runtime {

/// The last position in `cpu_levels` that this machine can run.
int cpu_level();

/// The newest machine code that the GPU runs, else PTX that its driver can compile, else null.
const PackedImage* image_for_gpu(std::span<const PackedImage> images, int nvrtc_version, const Device::Properties& gpu);

class Embedded final : public Executable {
 public:
  explicit Embedded(Package package, int level = cpu_level());

  [[nodiscard]] const ir::Signature& signature() const { return cpu_.front().code->plan().signature; }

  /// Whether every variant gives scalars alone, and without a kernel: so that it reads no array's elements.
  [[nodiscard]] bool needs_only_extents() const;

  void call(const Invocation& invocation) const override;
  [[nodiscard]] std::string source() const override { return first_build().source(); }
  [[nodiscard]] Target target() const override;
  [[nodiscard]] bool runs_on(Target other) const override;
  [[nodiscard]] Report report() const override { return first_build().report(); }

 private:
  struct Build {
    std::unique_ptr<Compiled> code;
    std::vector<Library*> libraries;
    std::string model;  ///< Of the device that it was tuned for, if any.

    /// Whether the call's device is of that model, and has the libraries.
    [[nodiscard]] bool suits_device_of(const Invocation& invocation) const;
  };
  using Builds = std::vector<Build>;

  [[nodiscard]] bool has_code_for(const Device& device) const;
  [[nodiscard]] const Compiled& first_build() const;
  [[nodiscard]] Target target_for(const Invocation& invocation) const;
  [[nodiscard]] const Builds& builds(Target target) const;
  [[nodiscard]] Image gpu_image(std::size_t build, const Device::Properties& gpu) const;
  void check_layouts(std::span<const ir::Port> ports, std::span<const detail::Operand> operands) const;

  Package package_;  ///< Its plans and sources have moved to the builds.
  Builds cpu_;
  Builds cuda_;
};

}  // namespace kiln::runtime
