// What the scalar prelude and the kernels' lambdas need from the target.
#pragma once

#define KILN_FUNCTION __device__ __forceinline__
#ifdef __CUDACC__
#define KILN_LAMBDA __attribute__((always_inline))
#else
#define KILN_LAMBDA
#endif
