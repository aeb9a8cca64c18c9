// The host's memory and disk, which a test can make fail, and what the process holds of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <iosfwd>

namespace kiln::cu {
struct Driver;
}

namespace kiln::nvrtc {
struct Library;
}

namespace kiln::test::host {

enum class Memory : std::uint8_t {
  arrays,   ///< `posix_memalign`. It goes on failing, since the pool asks a second time.
  objects,  ///< `operator new`.
};

/// Makes an allocation of this thread fail, after `skipped` others have passed.
void fail_allocation(Memory kind, std::size_t skipped);

/// Withdraws that failure. False if it has already happened.
bool cancel_failure();

/// This thread's calls of `operator new` so far.
std::size_t allocation_count();

/// The emulator's tables, within which no allocation fails or counts: the real libraries are C.
const cu::Driver& sheltered_driver();
const nvrtc::Library& sheltered_nvrtc();

/// While it exists, this process's writes to files in the folder stop half way.
class Interruption {
 public:
  enum Cause : std::uint8_t { full_disk, killed };

  Interruption(const std::filesystem::path& folder, Cause cause);
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption();
};

struct Holdings {
  std::ptrdiff_t object_bytes = 0;  ///< From `operator new`.
  std::ptrdiff_t files = 0;         ///< Open descriptors.
  std::ptrdiff_t libraries = 0;     ///< Loaded shared objects.

  bool operator==(const Holdings&) const = default;
};

Holdings holdings();
std::ostream& operator<<(std::ostream& out, const Holdings& held);

/// All that `malloc` has given out, arrays included.
std::ptrdiff_t heap_bytes();

}  // namespace kiln::test::host
