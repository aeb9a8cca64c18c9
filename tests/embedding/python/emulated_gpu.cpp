// Two emulated GPUs and a few calls of their driver, for test_gpu.py to load with ctypes.

// The module's own source is generated, so clang-tidy sees these headers only from here.
#include <kiln/detail/python/module.hpp>

#include "specialise/runtime/cuda/device.hpp"
#include "specialise/runtime/devices.hpp"
#include "tests/simt/emulator.hpp"

namespace {

using kiln::runtime::CudaDevice;

template <class F>
void on_gpu(int ordinal, F f) {
  auto& gpu = static_cast<CudaDevice&>(kiln::runtime::gpu(ordinal));
  const CudaDevice::Scope scope(gpu);
  gpu.check(f(gpu.driver()), "serving a test");
}

}  // namespace

extern "C" {

void install() { kiln::simt::install_driver({.gpus = {{}, {}}}); }

kiln::cu::Stream new_stream(int gpu) {
  kiln::cu::Stream stream = nullptr;
  on_gpu(gpu, [&](auto& driver) { return driver.stream_create(&stream, kiln::cu::stream_non_blocking); });
  return stream;
}

kiln::cu::Address allocate(int gpu, std::size_t bytes) {
  kiln::cu::Address address = 0;
  on_gpu(gpu, [&](auto& driver) { return driver.mem_alloc(&address, bytes); });
  return address;
}

/// These two are only queued. The emulator runs them when something waits for their stream.
void upload(int gpu, kiln::cu::Address to, const void* from, std::size_t bytes, kiln::cu::Stream stream) {
  on_gpu(gpu, [&](auto& driver) { return driver.memcpy_htod_async(to, from, bytes, stream); });
}

void copy(int gpu, kiln::cu::Address to, kiln::cu::Address from, std::size_t bytes, kiln::cu::Stream stream) {
  on_gpu(gpu, [&](auto& driver) { return driver.memcpy_dtod_async(to, from, bytes, stream); });
}

void download(int gpu, void* to, kiln::cu::Address from, std::size_t bytes, kiln::cu::Stream stream) {
  on_gpu(gpu, [&](auto& driver) { return driver.memcpy_dtoh_async(to, from, bytes, stream); });
}

std::size_t call_count(const char* symbol) { return kiln::simt::call_count(symbol); }
}
