// Lets a stand-in for a GPU library do its work on the host, in the order of its stream.
#pragma once

#include <vector>

#include "specialise/runtime/cuda/device.hpp"

namespace kiln::test {

template <class T>
std::vector<T> download(const T* from, Index count, cu::Stream stream) {
  std::vector<T> values(count);
  if (count > 0)
    cu::driver().memcpy_dtoh_async(values.data(), runtime::device_address(from), count * sizeof(T), stream);
  cu::driver().stream_synchronize(stream);
  return values;
}

template <class T>
void upload(T* to, const std::vector<T>& values, cu::Stream stream) {
  if (values.empty()) return;
  cu::driver().memcpy_htod_async(runtime::device_address(to), values.data(), values.size() * sizeof(T), stream);
  cu::driver().stream_synchronize(stream);
}

}  // namespace kiln::test
