// Writes a file so that it is replaced whole or not at all.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

namespace kiln::runtime::npy {

/// The bytes go to a new file in the same folder, which takes the old one's name and permissions only in `commit`. A
/// link is followed. A pipe or a device cannot be replaced, and is written directly. Failures are `std::system_error`s.
class Replacement {
 public:
  explicit Replacement(const std::filesystem::path& path);
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement();

  void write(std::span<const std::byte> bytes) const;
  void commit();

 private:
  std::filesystem::path target_;
  std::filesystem::path draft_;  ///< Empty unless there is one to rename or remove.
  std::filesystem::file_status before_;
  int descriptor_ = -1;
};

}  // namespace kiln::runtime::npy
