#include <fmt/format.h>

#include <kiln/detail/lending.hpp>
#include <kiln/error.hpp>

#include "specialise/runtime/devices.hpp"
#include "specialise/runtime/shapes.hpp"
#include "specialise/runtime/storage.hpp"

namespace kiln::detail {
namespace {

struct Loan {
  Loan(SharedStorage lent, void (*give_back)(void*), void* lender)
      : storage(std::move(lent)), release(give_back), owner(lender) {}
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;

  ~Loan() {
    try {
      settle(*storage);
    } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): a device that has failed has no work left.
    }
    release(owner);
  }

  SharedStorage storage;
  void (*release)(void*);
  void* owner;
};

}  // namespace

SharedStorage borrow_lent(const Lent& memory) try {
  auto* const address = static_cast<std::byte*>(const_cast<void*>(memory.data));
  if (!memory.is_on_host && !memory.is_read_only) return runtime::Storage::holding(address, memory.bytes);
  // This is a storage of its own even if the memory is kiln's, since the array that it came from stays writable.
  runtime::Device& device = memory.is_on_host ? runtime::host() : runtime::owner_of(address);
  auto storage = std::make_shared<runtime::Storage>(device, address, memory.bytes);
  storage->expose();
  if (memory.is_read_only) storage->forbid_writes();
  return storage;
} catch (const std::bad_alloc&) {
  runtime::throw_out_of_memory();
}

bool is_read_only(const runtime::Storage& storage) { return storage.is_read_only(); }

std::optional<int> gpu_of(const runtime::Storage& storage) {
  if (storage.device().is_host()) return std::nullopt;
  return storage.device().properties().ordinal;
}

void settle(runtime::Storage& storage) {
  // A writer comes after every earlier user, on whatever stream.
  runtime::Queue& queue = storage.device().default_queue();
  {
    const runtime::Issuing issuing(queue);
    storage.write_on(queue);
  }
  queue.wait();
}

SharedStorage with_release(SharedStorage storage, void (*release)(void*), void* owner) {
  runtime::Storage* const lent = storage.get();
  return {std::make_shared<Loan>(std::move(storage), release, owner), lent};
}

std::shared_ptr<runtime::Queue> queue_on(std::optional<int> gpu, CUstream_st* stream) {
  runtime::Device& device = gpu ? runtime::gpu(*gpu) : runtime::host();
  if (stream == nullptr) return device.default_queue().shared_from_this();
  std::shared_ptr<runtime::Queue> queue = runtime::borrow_stream(stream);
  if (&queue->device() != &device) {
    throw DeviceError(fmt::format("the stream belongs to {}, but the arrays are on {}",
                                  queue->device().properties().name, device.properties().name));
  }
  return queue;
}

void note_outside_work(runtime::Queue& queue) noexcept { queue.seal(); }

void require_row_major(const char* operation, std::span<const Index> shape, std::span<const Index> strides) {
  if (count_elements(operation, shape) == 0) return;
  Index expected = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; expected *= shape[axis]) {
    // No step is ever taken along an extent of 1, and libraries put anything there.
    if (shape[axis] == 1 || strides[axis] == expected) continue;
    throw ShapeError(fmt::format("{}: the strides {} of the shape {} are not row-major; pass a contiguous copy",
                                 operation, runtime::shape_text(strides), runtime::shape_text(shape)));
  }
}

}  // namespace kiln::detail
