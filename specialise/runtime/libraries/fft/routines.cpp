// Each Fourier routine as a library.
#include <functional>
#include <map>
#include <numeric>

#include "specialise/runtime/libraries/fft/transform.hpp"

namespace kiln::runtime::fft {
namespace {

Index product_of(std::span<const Index> extents) {
  return std::accumulate(extents.begin(), extents.end(), Index{1}, std::multiplies{});
}

void launch_routine(const ir::FourierRoutine& routine, Transformer& transformer, Queue& queue, const LibraryArray& from,
                    const LibraryArray& to) {
  if (std::ranges::count(to.shape, 0) > 0) return;
  const auto bytes_in_one = [&](const LibraryArray& array, bool is_real) {
    return product_of(array.shape.last(routine.axes)) * ir::size_of(routine.type) * (is_real ? 1 : 2);
  };
  const std::span<const Index> signal = routine.is_inverse ? to.shape : from.shape;
  transformer.run({.lengths = {routine.axes == 2 ? signal[signal.size() - 2] : 1, signal.back()},
                   .count = product_of(signal.first(signal.size() - routine.axes)),
                   .from = from.as<const std::byte>(),
                   .to = to.as<std::byte>(),
                   .from_bytes = bytes_in_one(from, routine.takes_real()),
                   .to_bytes = bytes_in_one(to, routine.gives_real())},
                  queue);
}

std::shared_ptr<Library> make_library(const ir::FourierRoutine& routine) {
  const auto init = [routine](Device& device) -> void* {
    return (device.is_host() ? cpu_transformer(routine) : gpu_transformer(routine, device)).release();
  };
  const auto launch = [routine](void* state, Queue& queue, Library::Arrays arguments, Library::Arrays results) {
    launch_routine(routine, *static_cast<Transformer*>(state), queue, arguments[0], results[0]);
  };
  // The arrays of a call bring their own shapes, so this signature's rank does not matter.
  return std::make_shared<Library>(routine.name(), routine.signature(1), Library::Hooks{init, {}, launch});
}

}  // namespace

std::shared_ptr<Library> library_for(const ir::FourierRoutine& routine) {
  static ForkSafeMutex mutex;
  static auto* const libraries = new std::map<std::string, std::shared_ptr<Library>>;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<Library>& library = (*libraries)[routine.name()];
  if (!library) library = make_library(routine);
  return library;
}

}  // namespace kiln::runtime::fft
