#include <fmt/core.h>

#include <kiln/detail/lending.hpp>
#include <kiln/error.hpp>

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
