#include "specialise/runtime/npy/replacement.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <system_error>
#include <utility>

namespace kiln::runtime::npy {
namespace {

void require_success(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
}

}  // namespace

Replacement::Replacement(const std::filesystem::path& path) : target_(path), before_(std::filesystem::status(path)) {
  if (exists(before_) && !is_regular_file(before_)) {
    descriptor_ = open(path.c_str(), O_WRONLY | O_CLOEXEC);
    require_success(descriptor_ >= 0);
    return;
  }
  // Renaming would replace even a file that its owner has made read-only.
  require_success(!exists(before_) || access(path.c_str(), W_OK) == 0);
  while (is_symlink(target_)) target_ = target_.parent_path() / read_symlink(target_);

  static std::atomic<unsigned> serial = 0;
  const mode_t mode = exists(before_) ? 0600 : 0666;
  std::filesystem::path draft;
  do {
    draft = target_.parent_path() / fmt::format(".kiln-{}-{}.tmp", getpid(), serial++);
    descriptor_ = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  } while (descriptor_ < 0 && errno == EEXIST);
  require_success(descriptor_ >= 0);
  draft_ = std::move(draft);
}

Replacement::~Replacement() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!draft_.empty()) unlink(draft_.c_str());
}

void Replacement::write(std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    require_success(count >= 0 || errno == EINTR);
    if (count > 0) bytes = bytes.subspan(count);
  }
}

void Replacement::commit() {
  if (!draft_.empty() && exists(before_)) {
    fchmod(descriptor_, static_cast<mode_t>(before_.permissions()));  // Not every file system has permissions.
    // Without this, a crash could leave the name on bytes that never reached the disk.
    require_success(fsync(descriptor_) == 0);
  }
  require_success(close(std::exchange(descriptor_, -1)) == 0);
  if (!draft_.empty()) std::filesystem::rename(draft_, target_);
  draft_.clear();
}

}  // namespace kiln::runtime::npy
