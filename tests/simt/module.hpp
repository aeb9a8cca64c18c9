// CUDA source, compiled unchanged for the host.
#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "tests/simt/prelude/interface.hpp"

namespace kiln::simt {

/// The shared object of a source, from the emulator's cache on disk if it is there. Throws a `Violation` with the
/// compiler's log.
std::filesystem::path compile_for_host(std::string_view source);

class Module {
 public:
  explicit Module(std::string_view source);

  /// Null if there is no such kernel.
  [[nodiscard]] const interface::Entry* find(std::string_view name) const;

  [[nodiscard]] const interface::Exports& exports() const { return *exports_; }

 private:
  std::unique_ptr<void, int (*)(void*)> library_;
  const interface::Exports* exports_ = nullptr;
};

}  // namespace kiln::simt
