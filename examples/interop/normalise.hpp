// What a CUDA program needs to know of a kernel.
#pragma once

#include <cstddef>

struct CUstream_st;  // NOLINT(readability-identifier-naming): what `cudaStream_t` points to.

/// Scales values in a GPU's memory so that they add up to 1. The work goes on the stream, and this does not wait.
void normalise(float* values, std::size_t count, CUstream_st* stream);
