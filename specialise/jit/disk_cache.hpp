// Images that are kept between processes.
//
// An entry is one file: the image, and then a checksum of its key and its bytes, which loaders ignore. It is written
// under another name and renamed, so a reader sees all of it or none. No failure here is an error: it costs a compile.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "specialise/runtime/device.hpp"

namespace kiln::jit {

/// A digest of all that an image depends on. The source holds the prelude, the sizes and every captured value.
std::string cache_key(std::string_view source, std::span<const std::string> flags, std::string_view compiler,
                      std::string_view machine);

class DiskCache {
 public:
  /// The one that `KILN_CACHE_DIR` (else the XDG cache) and `KILN_CACHE_MIB` describe.
  DiskCache();
  /// An empty `folder` keeps nothing.
  DiskCache(std::filesystem::path folder, std::uintmax_t limit_bytes);

  /// An entry that is damaged, or that another user could have written, is not found.
  [[nodiscard]] std::optional<runtime::Image> find(const std::string& key) const;

  /// Evicts the least recently used entries if that is due.
  [[nodiscard]] runtime::Image store(const std::string& key, std::string bytes) const;

 private:
  [[nodiscard]] std::filesystem::path path_of(const std::string& key) const;
  [[nodiscard]] runtime::Image image_at(const std::string& key, std::string bytes) const;
  [[nodiscard]] bool write(const std::string& key, const std::string& bytes) const;
  void evict() const;

  std::filesystem::path folder_;
  std::uintmax_t limit_;
};

}  // namespace kiln::jit
