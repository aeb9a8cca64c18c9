#include "tests/trust/host.hpp"

#include <dlfcn.h>
#include <link.h>
#include <malloc.h>
#include <sys/uio.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <new>
#include <optional>
#include <ostream>
#include <utility>

#include "specialise/jit/nvrtc.hpp"
#include "specialise/runtime/cuda/driver.hpp"
#include "tests/simt/emulator.hpp"

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define KILN_SANITIZER_HEAP
extern "C" std::size_t __sanitizer_get_current_allocated_bytes();
#endif

namespace kiln::test::host {
namespace {

namespace fs = std::filesystem;

struct Failure {
  Memory kind = Memory::objects;
  std::size_t skipped = 0;
  bool happened = false;
};

thread_local std::optional<Failure> failure;
thread_local bool is_sheltered = false;
thread_local std::size_t allocations = 0;
std::atomic<std::ptrdiff_t> object_bytes = 0;

bool must_fail(Memory kind) {
  if (is_sheltered || !failure || failure->kind != kind) return false;
  if (failure->happened) return kind == Memory::arrays;
  failure->happened = failure->skipped-- == 0;
  return failure->happened;
}

template <class F>
auto sheltered(F f) {
  is_sheltered = true;
  const auto result = f();
  is_sheltered = false;
  return result;
}

struct Interrupted {
  fs::path folder;
  Interruption::Cause cause;
};

std::atomic<const Interrupted*> interrupted = nullptr;

/// The definition that this program's own hides.
template <class F>
F* hidden(F* /*own*/, const char* name) {
  return reinterpret_cast<F*>(dlsym(RTLD_NEXT, name));
}

bool is_interrupted(int descriptor) {
  const Interrupted* plan = interrupted;
  if (plan == nullptr) return false;
  std::error_code ignored;
  return fs::read_symlink("/proc/self/fd/" + std::to_string(descriptor), ignored)
      .native()
      .starts_with(plan->folder.native());
}

/// An empty file takes half of the bytes, and then there is no more room, or no more process.
ssize_t write_half(int descriptor, const void* bytes, std::size_t count) {
  const ssize_t written =
      lseek(descriptor, 0, SEEK_CUR) == 0 ? hidden(write, "write")(descriptor, bytes, count / 2) : 0;
  if (interrupted.load()->cause == Interruption::killed) std::raise(SIGKILL);
  if (written > 0) return written;
  errno = ENOSPC;
  return -1;
}

}  // namespace

void fail_allocation(Memory kind, std::size_t skipped) { failure = {kind, skipped}; }

bool cancel_failure() { return !std::exchange(failure, std::nullopt).value_or(Failure{.happened = true}).happened; }

std::size_t allocation_count() { return allocations; }

#define KILN_SHELTER(member, symbol, ...) \
  .member = [](auto... arguments) { return sheltered([&] { return inner.member(arguments...); }); },

const cu::Driver& sheltered_driver() {
  static const cu::Driver& inner = simt::driver_table();
  static const cu::Driver table = {KILN_CUDA_DRIVER_FUNCTIONS(KILN_SHELTER)};
  return table;
}

const nvrtc::Library& sheltered_nvrtc() {
  static const nvrtc::Library& inner = simt::nvrtc_table();
  static const auto& table = *new nvrtc::Library{.identity = inner.identity, KILN_NVRTC_FUNCTIONS(KILN_SHELTER)};
  return table;
}

#undef KILN_SHELTER

Interruption::Interruption(const fs::path& folder, Cause cause) {
  interrupted = new Interrupted{fs::canonical(folder), cause};
}

Interruption::~Interruption() { delete interrupted.exchange(nullptr); }

Holdings holdings() {
  Holdings held = {.object_bytes = object_bytes};
  held.files = std::distance(fs::directory_iterator("/proc/self/fd"), {});
  const auto count = [](dl_phdr_info* /*library*/, std::size_t /*size*/, void* total) {
    ++*static_cast<std::ptrdiff_t*>(total);
    return 0;
  };
  dl_iterate_phdr(count, &held.libraries);
  return held;
}

std::ostream& operator<<(std::ostream& out, const Holdings& held) {
  return out << held.object_bytes << " bytes, " << held.files << " files, " << held.libraries << " libraries";
}

std::ptrdiff_t heap_bytes() {
#ifdef KILN_SANITIZER_HEAP
  return static_cast<std::ptrdiff_t>(__sanitizer_get_current_allocated_bytes());
#else
  const auto heap = mallinfo2();
  return static_cast<std::ptrdiff_t>(heap.uordblks + heap.hblkhd);
#endif
}

}  // namespace kiln::test::host

namespace host = kiln::test::host;

// Each block starts with the size that it counts for, since the size that `malloc` gives varies.
constexpr std::size_t header_bytes = alignof(std::max_align_t);

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++host::allocations;
  if (bytes > PTRDIFF_MAX || host::must_fail(host::Memory::objects)) return nullptr;
  void* block = std::malloc(header_bytes + bytes);
  if (block == nullptr) return nullptr;
  const std::ptrdiff_t counted = host::is_sheltered ? 0 : static_cast<std::ptrdiff_t>(bytes);
  *static_cast<std::ptrdiff_t*>(block) = counted;
  host::object_bytes.fetch_add(counted, std::memory_order_relaxed);
  return static_cast<std::byte*>(block) + header_bytes;
}

void* operator new(std::size_t bytes) {
  if (void* object = operator new(bytes, std::nothrow)) return object;
  throw std::bad_alloc();
}

void operator delete(void* object) noexcept {
  if (object == nullptr) return;
  void* block = static_cast<std::byte*>(object) - header_bytes;
  host::object_bytes.fetch_sub(*static_cast<std::ptrdiff_t*>(block), std::memory_order_relaxed);
  std::free(block);
}

void operator delete(void* object, std::size_t /*bytes*/) noexcept { operator delete(object); }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved ones.
extern "C" int posix_memalign(void** block, std::size_t alignment, std::size_t bytes) noexcept {
  static auto* const real = host::hidden(posix_memalign, "posix_memalign");
  return host::must_fail(host::Memory::arrays) ? ENOMEM : real(block, alignment, bytes);
}

extern "C" ssize_t write(int descriptor, const void* bytes, std::size_t count) {
  static auto* const real = host::hidden(write, "write");
  return host::is_interrupted(descriptor) ? host::write_half(descriptor, bytes, count) : real(descriptor, bytes, count);
}

extern "C" ssize_t writev(int descriptor, const iovec* pieces, int count) {
  static auto* const real = host::hidden(writev, "writev");
  if (!host::is_interrupted(descriptor)) return real(descriptor, pieces, count);
  return host::write_half(descriptor, pieces->iov_base, pieces->iov_len);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
