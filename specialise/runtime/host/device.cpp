// The host as a device: memory from the C library, and code from shared objects.
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <system_error>

#include <kiln/error.hpp>

#include "specialise/runtime/devices.hpp"
#include "specialise/runtime/fork.hpp"
#include "specialise/runtime/host/sort.hpp"
#include "specialise/runtime/host/threads.hpp"
#include "specialise/runtime/profile.hpp"
#include "specialise/runtime/shared_object.hpp"

namespace kiln::runtime {
namespace {

constexpr std::size_t huge_page = std::size_t{1} << 21;

constexpr CpuHost cpu_host = {.deal = deal, .sort = sort_words};

/// Calls `f(offset, length)` for parts that cover some bytes, on several threads if that is worth it. Each thread has
/// one long part, since `memcpy` takes its fastest path only for those.
template <class F>
void share_bytes(std::size_t bytes, F f) {
  constexpr std::size_t least = std::size_t{1} << 19;
  if (bytes < 2 * least) {
    if (bytes > 0) f(0, bytes);
    return;
  }
  const Index parts = std::min(static_cast<Index>(bytes / least), available_threads());
  const std::size_t length = (bytes / parts + 64) / 64 * 64;
  const auto work = [&](Index part) { f(part * length, std::min(length, bytes - part * length)); };
  const auto run = [](const void* closure, Index part) { (*static_cast<decltype(&work)>(closure))(part); };
  deal(parts, static_cast<Index>((bytes + length - 1) / length), run, &work);
}

void zero_on_host(std::byte* address, std::size_t bytes) {
  share_bytes(bytes, [&](std::size_t offset, std::size_t length) { std::memset(address + offset, 0, length); });
}

class HostQueue final : public Queue {
 public:
  using Queue::Queue;

  void upload(const Transfer& transfer) override { copy(transfer); }
  void download(std::span<const Transfer> transfers) override {
    for (const Transfer& transfer : transfers) copy_on_host(transfer);
  }
  void copy(const Transfer& transfer) override {
    const profile::Span span({.category = "copy", .name = "copy", .bytes = transfer.bytes});
    copy_on_host(transfer);
  }
  void zero(std::byte* address, std::size_t bytes) override { zero_on_host(address, bytes); }
  void follow(Queue& earlier) override { earlier.wait(); }
};

/// The loader takes a name that it knows for the library that had it before, and descriptors are reused. So each
/// load spells the path differently, with the bits of a serial number as harmless components.
std::string unique_path(int descriptor) {
  static std::atomic<std::uint64_t> serial = 0;
  std::string path = "/proc/self/fd/";
  for (std::uint64_t bits = ++serial; bits != 0; bits /= 2) path += bits % 2 == 1 ? "./" : ".//";
  return path + std::to_string(descriptor);
}

void* open_from_memory(std::string_view bytes) {
  const int descriptor = memfd_create("kiln", MFD_CLOEXEC);
  ssize_t written = descriptor;
  while (written >= 0 && !bytes.empty()) {
    written = write(descriptor, bytes.data(), bytes.size());
    if (written > 0) bytes.remove_prefix(written);
  }
  const int cause = errno;
  void* library = written < 0 ? nullptr : dlopen(unique_path(descriptor).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (descriptor >= 0) close(descriptor);
  if (library != nullptr) return library;
  throw DeviceError("cannot load a CPU kernel: " +
                    (written < 0 ? std::generic_category().message(cause) : loader_error()));
}

/// The file may have been evicted by now, or lie where nothing may be executed.
void* open_image(const Image& image) {
  void* library = image.path.empty() ? nullptr : dlopen(image.path.c_str(), RTLD_NOW | RTLD_LOCAL);
  return library != nullptr ? library : open_from_memory(image.bytes);
}

class HostModule final : public Module {
 public:
  HostModule(const Image& image, std::span<const Entry> entries) : library_(open_image(image)), entries_(entries) {
    for (const Entry& entry : entries) {
      find_symbol<DeviceError>(functions_.emplace_back(), library_.get(), entry.symbol.c_str(),
                               "cannot load a CPU kernel");
    }
  }

  void run(const Batch& batch, Queue& queue) override {
    batch.for_each([&](const Batch::Command& command) { run_one(command, queue); });
  }

  void run_one(const Batch::Command& command, Queue& /*queue*/) override {
    if (command.entry == Batch::clear) {
      zero_on_host(reinterpret_cast<std::byte*>(command.arguments[0]), command.arguments[1]);
      return;
    }
    const Entry& entry = entries_[command.entry];
    const profile::Span span({.category = "kernel", .name = entry.symbol, .origin = entry.origin});
    functions_[command.entry](&cpu_host, command.arguments.data());
  }

 private:
  struct Close {
    void operator()(void* library) const {
      ForkDelay delay;  // A child must not inherit the loader's lists in the middle of a change.
      const std::scoped_lock lock(delay);
      dlclose(library);
    }
  };

  std::unique_ptr<void, Close> library_;
  std::span<const Entry> entries_;
  std::vector<void (*)(const CpuHost*, const std::uint64_t*)> functions_;
};

std::size_t host_memory_bytes() {
  struct sysinfo system = {};
  sysinfo(&system);
  return (std::size_t{system.totalram} + system.totalswap) * system.mem_unit;
}

class HostDevice final : public Device {
 public:
  // Small blocks are `malloc`'s business. Large ones it would unmap, and the system would zero them again.
  explicit HostDevice(std::size_t memory)
      : Device({.name = "the host", .memory_bytes = memory}, std::size_t{1} << 17,
               std::min(memory / 8, std::size_t{1} << 32)) {}

  [[nodiscard]] Index workers() const override { return available_threads(); }
  Queue& default_queue() override { return *queue_; }
  std::shared_ptr<Queue> make_queue() override { return queue_; }

  std::unique_ptr<Module> load(const Image& image, std::span<const Entry> entries) override {
    return std::make_unique<HostModule>(image, entries);
  }

  std::byte* allocate(std::size_t bytes) override {
    void* start = nullptr;
    if (bytes < large) return posix_memalign(&start, 64, bytes) == 0 ? static_cast<std::byte*>(start) : nullptr;
    // A system that promises any amount of memory would end the process once that was used.
    if (bytes > properties().memory_bytes) return nullptr;
    // Arrays that all began on a huge page would compete for the same sets of the caches.
    const std::size_t stagger = serial_++ % 16 * (4096 + 256);
    if (posix_memalign(&start, huge_page, bytes + stagger) != 0) return nullptr;
    madvise(start, bytes + stagger, MADV_HUGEPAGE);
    return static_cast<std::byte*>(start) + stagger;
  }

  void free(std::byte* address, std::size_t bytes) noexcept override {
    std::free(bytes < large ? address : address - reinterpret_cast<std::uintptr_t>(address) % huge_page);
  }

 private:
  static constexpr std::size_t large = 2 * huge_page;

  std::shared_ptr<Queue> queue_ = std::make_shared<HostQueue>(*this);
  std::atomic<std::size_t> serial_ = 0;
};

}  // namespace

Device& host() {
  static auto* const instance = new HostDevice(host_memory_bytes());
  return *instance;
}

void copy_on_host(const Transfer& transfer) {
  share_bytes(transfer.bytes, [&](std::size_t offset, std::size_t length) {
    std::memcpy(static_cast<std::byte*>(transfer.to) + offset, static_cast<const std::byte*>(transfer.from) + offset,
                length);
  });
}

}  // namespace kiln::runtime
