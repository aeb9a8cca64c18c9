// Thrust and kiln take turns on one device_vector, on the caller's stream. kiln's part is in normalise.cpp, since
// staged code is for the host compiler and not for nvcc.
#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
#include <thrust/sequence.h>

#include <cmath>
#include <iostream>

#include "normalise.hpp"

int main() {
  cudaStream_t stream = nullptr;
  if (const cudaError_t status = cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking); status != cudaSuccess) {
    std::cerr << "This example needs a GPU: " << cudaGetErrorString(status) << '\n';
    return 77;  // A test's status for "skipped".
  }
  thrust::device_vector<float> values(1'000'000);
  cudaDeviceSynchronize();  // The vector is zeroed on the default stream, which this one does not wait for.

  // The stream alone puts these three in order.
  const auto on_stream = thrust::cuda::par_nosync.on(stream);
  thrust::sequence(on_stream, values.begin(), values.end());
  normalise(thrust::raw_pointer_cast(values.data()), values.size(), stream);
  const double total = thrust::reduce(on_stream, values.begin(), values.end(), 0.0);

  cudaStreamDestroy(stream);
  std::cout << "The shares add up to " << total << '\n';
  return std::abs(total - 1) < 1e-4 ? 0 : 1;
}
