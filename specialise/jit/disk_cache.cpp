#include "specialise/jit/disk_cache.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <chrono>
#include <vector>

#include <kiln/error.hpp>

#include "specialise/jit/files.hpp"

namespace kiln::jit {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t digest_length = 32;
constexpr std::string_view extension = ".kiln";

bool is_private(const struct stat& status) {
  return status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

/// Hexadecimal digits that depend on each part, and on where each ends.
std::string digest(std::span<const std::string_view> parts) {
  std::vector<XXH128_hash_t> hashes;
  for (const std::string_view part : parts) hashes.push_back(XXH3_128bits(part.data(), part.size()));
  const XXH128_hash_t all = XXH3_128bits(hashes.data(), std::span(hashes).size_bytes());
  return fmt::format("{:016x}{:016x}", all.high64, all.low64);
}

std::string checksum(std::string_view key, std::string_view bytes) { return digest(std::array{key, bytes}); }

fs::path configured_folder() {
  if (std::string named = environment("KILN_CACHE_DIR"); !named.empty()) return named;
  if (const fs::path xdg = environment("XDG_CACHE_HOME"); xdg.is_absolute()) return xdg / "kiln";
  const fs::path home = environment("HOME");
  return home.empty() ? home : home / ".cache" / "kiln";
}

std::uintmax_t configured_limit() {
  const std::string text = environment("KILN_CACHE_MIB");
  std::uint32_t mebibytes = 256;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), mebibytes);
  if (!text.empty() && (failure != std::errc{} || end != text.data() + text.size())) {
    throw Error(fmt::format("KILN_CACHE_MIB is \"{}\", but it must be a whole number of mebibytes", text));
  }
  return std::uintmax_t{mebibytes} << 20;
}

void make_private_folders(const fs::path& folder) {
  fs::path partial;
  for (const fs::path& part : folder) mkdir((partial /= part).c_str(), 0700);
}

/// An entry, or the start of one. The folder may be the user's, with other files in it.
bool is_ours(const std::string& name) {
  return name.find_first_not_of("0123456789abcdef") == digest_length && name.find(extension) == digest_length;
}

}  // namespace

std::string cache_key(std::string_view source, std::span<const std::string> flags, std::string_view compiler,
                      std::string_view machine) {
  std::vector<std::string_view> parts = {source, compiler, machine};
  parts.insert(parts.end(), flags.begin(), flags.end());
  return digest(parts);
}

DiskCache::DiskCache() : DiskCache(configured_folder(), configured_limit()) {}

DiskCache::DiskCache(fs::path folder, std::uintmax_t limit_bytes) : folder_(std::move(folder)), limit_(limit_bytes) {}

fs::path DiskCache::path_of(const std::string& key) const { return folder_ / (key + std::string(extension)); }

// Where others can write, the file could be swapped between checking and loading, so the checked bytes are loaded.
runtime::Image DiskCache::image_at(const std::string& key, std::string bytes) const {
  struct stat status = {};
  const bool safe = stat(folder_.c_str(), &status) == 0 && is_private(status);
  return {std::move(bytes), safe ? path_of(key).string() : ""};
}

std::optional<runtime::Image> DiskCache::find(const std::string& key) const {
  if (folder_.empty()) return std::nullopt;
  const File file(open(path_of(key).c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  struct stat status = {};
  if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) || !is_private(status)) return std::nullopt;
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size <= digest_length || size > limit_) return std::nullopt;

  std::string bytes(size, '\0');
  if (read(file.get(), bytes.data(), size) != status.st_size) return std::nullopt;
  const std::string stored = bytes.substr(size - digest_length);
  bytes.resize(size - digest_length);
  if (stored != checksum(key, bytes)) return std::nullopt;
  futimens(file.get(), nullptr);
  return image_at(key, std::move(bytes));
}

bool DiskCache::write(const std::string& key, const std::string& bytes) const {
  make_private_folders(folder_);
  std::string draft = path_of(key).string() + ".XXXXXX";
  const File file(mkostemp(draft.data(), O_CLOEXEC));
  if (file.get() < 0) return false;
  const std::string contents = bytes + checksum(key, bytes);
  const bool done = ::write(file.get(), contents.data(), contents.size()) == std::ssize(contents) &&
                    rename(draft.c_str(), path_of(key).c_str()) == 0;
  if (!done) unlink(draft.c_str());
  return done;
}

runtime::Image DiskCache::store(const std::string& key, std::string bytes) const {
  if (folder_.empty() || bytes.size() + digest_length > limit_ || !write(key, bytes)) return {std::move(bytes)};
  // Listing the folder takes time, so a process does it at first and then once for each sixteenth of the limit.
  static std::atomic<std::uintmax_t> written = 0;
  const std::uintmax_t before = written.fetch_add(bytes.size());
  const std::uintmax_t step = limit_ / 16 + 1;
  if (before == 0 || before / step != (before + bytes.size()) / step) evict();
  return image_at(key, std::move(bytes));
}

void DiskCache::evict() const {
  struct Entry {
    fs::file_time_type used;
    std::uintmax_t bytes;
    fs::path path;
  };
  std::vector<Entry> entries;
  std::error_code listing;
  const auto long_ago = fs::file_time_type::clock::now() - std::chrono::hours(1);
  for (fs::directory_iterator at(folder_, listing); !listing && at != fs::directory_iterator(); at.increment(listing)) {
    if (!is_ours(at->path().filename().string())) continue;
    std::error_code gone;
    const Entry entry = {at->last_write_time(gone), at->file_size(gone), at->path()};
    if (gone) continue;
    if (entry.path.extension() == extension) {
      entries.push_back(entry);
    } else if (entry.used < long_ago) {
      fs::remove(entry.path, gone);  // Its writer was killed.
    }
  }
  std::ranges::sort(entries, std::greater{}, &Entry::used);
  std::uintmax_t kept = 0;
  for (const Entry& entry : entries) {
    kept += entry.bytes;
    if (std::error_code gone; kept > limit_ - limit_ / 16) fs::remove(entry.path, gone);
  }
}

}  // namespace kiln::jit
