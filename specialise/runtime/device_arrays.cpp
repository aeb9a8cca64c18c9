// Making device arrays, and bringing them back.
#include <kiln/device.hpp>

#include "specialise/runtime/call.hpp"
#include "specialise/runtime/devices.hpp"
#include "specialise/runtime/shapes.hpp"

namespace kiln::detail {

runtime::Queue& default_queue(Target target) try {
  return runtime::device_of(target).default_queue();
} catch (const std::bad_alloc&) {
  runtime::throw_out_of_memory();
}

SharedStorage device_zeros(runtime::Queue& queue, std::span<const Index> shape, std::size_t stride) try {
  const std::size_t bytes = count_bytes("DeviceArray", shape, stride);
  auto storage = std::make_shared<runtime::Storage>(queue, queue.device().pool().allocate(bytes, queue), bytes);
  const runtime::Issuing issuing(queue);
  queue.zero(storage->address(), bytes);
  return storage;
} catch (const std::bad_alloc&) {
  runtime::throw_out_of_memory();
}

SharedStorage copy_to_device(runtime::Queue& queue, const Operand& from) try {
  const std::size_t bytes = runtime::bytes_of(from);
  auto storage = std::make_shared<runtime::Storage>(queue, queue.device().pool().allocate(bytes, queue), bytes);
  const runtime::Issuing issuing(queue);
  storage->judge(runtime::bring(from, queue, storage->address()), bytes);
  return storage;
} catch (const std::bad_alloc&) {
  runtime::throw_out_of_memory();
}

void copy_to_host(const Operand& from, void* to) try {
  if (from.storage == nullptr) return;  // An empty array.
  from.storage->download(std::array{runtime::Transfer{to, from.data, runtime::bytes_of(from)}});
} catch (const std::bad_alloc&) {
  runtime::throw_out_of_memory();
}

SharedStorage borrow(const void* data, std::span<const Index> shape, std::size_t stride) try {
  return runtime::Storage::holding(static_cast<const std::byte*>(data), count_bytes("device_view", shape, stride));
} catch (const std::bad_alloc&) {
  runtime::throw_out_of_memory();
}

void expose(runtime::Storage& storage) try { storage.expose(); } catch (const std::bad_alloc&) {
  runtime::throw_out_of_memory();
}

std::byte* address_of(const runtime::Storage& storage) { return storage.address(); }

void wait_for(runtime::Storage& storage) try { storage.download({}); } catch (const std::bad_alloc&) {
  runtime::throw_out_of_memory();
}

}  // namespace kiln::detail
