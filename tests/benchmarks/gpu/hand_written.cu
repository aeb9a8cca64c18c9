// The workloads in plain CUDA, and the platform. They may assume what holds of the benchmarks: aligned arrays, and
// sizes that are powers of two.
#include <cuda.h>

#include <algorithm>
#include <cmath>

#include "tests/benchmarks/gpu/peers.cuh"

namespace kiln::bench {
namespace {

constexpr int block = 256;
constexpr unsigned all_lanes = 0xffffffffU;

int blocks_for(int threads, int each = block) { return (threads + each - 1) / each; }

struct alignas(16) Four {
  float at[4];
};

__device__ int global_thread() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ int clamped(int i, int extent) { return min(max(i, 0), extent - 1); }

/// Every thread gets the result.
template <class Op>
__device__ float across_block(float x, Op op) {
  __shared__ float warps[block / 32];
  for (int bit = 16; bit > 0; bit /= 2) x = op(x, __shfl_xor_sync(all_lanes, x, bit));
  __syncthreads();
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = x;
  __syncthreads();
  x = warps[0];
  for (int warp = 1; warp < block / 32; ++warp) x = op(x, warps[warp]);
  return x;
}

// clang-format off
struct Sum { __device__ float operator()(float a, float b) const { return a + b; } };
struct Least { __device__ float operator()(float a, float b) const { return fminf(a, b); } };
struct Greatest { __device__ float operator()(float a, float b) const { return fmaxf(a, b); } };
// clang-format on

// ---- Maps ----

__global__ void copy(Four* __restrict__ to, const Four* __restrict__ from, int packs) {
  if (global_thread() < packs) to[global_thread()] = from[global_thread()];
}

__global__ void saxpy(float a, const Four* __restrict__ xs, const Four* __restrict__ ys, Four* __restrict__ out,
                      int packs) {
  const int i = global_thread();
  if (i >= packs) return;
  const Four x = xs[i];
  Four y = ys[i];
  for (int k = 0; k < 4; ++k) y.at[k] += a * x.at[k];
  out[i] = y;
}

Run saxpy_by_bare_launch(const Problem& problem) {
  CUfunction function = nullptr;
  check(cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(saxpy)));
  void* entry = nullptr;
  check(cudaGetDriverEntryPointByVersion("cuLaunchKernel", &entry, 12000, cudaEnableLegacyStream));
  return [=, a = *problem.inputs[0].as<float>(), xs = problem.inputs[1].data, ys = problem.inputs[2].data,
          out = problem.outputs[0].data, packs = count_of(problem.outputs[0]) / 4]() mutable {
    void* arguments[] = {&a, &xs, &ys, &out, &packs};
    const auto launch = reinterpret_cast<decltype(&cuLaunchKernel)>(entry);
    check(launch(function, blocks_for(packs), 1, 1, block, 1, 1, 0, nullptr, arguments, nullptr));
  };
}

Run saxpy_with_copies(const Problem& problem) {
  const int packs = count_of(problem.outputs[0]) / 4;
  return [=, memory = device_zeros<Four>(3 * static_cast<std::size_t>(packs))] {
    Four* const xs = memory.get();
    const std::size_t bytes = packs * sizeof(Four);
    check(cudaMemcpy(xs, problem.inputs[1].data, bytes, cudaMemcpyHostToDevice));
    check(cudaMemcpy(xs + packs, problem.inputs[2].data, bytes, cudaMemcpyHostToDevice));
    saxpy<<<blocks_for(packs), block>>>(*problem.inputs[0].as<float>(), xs, xs + packs, xs + 2 * packs, packs);
    check(cudaMemcpy(problem.outputs[0].data, xs + 2 * packs, bytes, cudaMemcpyDeviceToHost));
  };
}

__device__ float normal_distribution(float d) {
  const float q = 1.0F / (1.0F + 0.2316419F * fabsf(d));
  const float series =
      q * (0.31938153F + q * (-0.356563782F + q * (1.781477937F + q * (-1.821255978F + q * 1.330274429F))));
  const float tail = 0.3989422804F * expf(-0.5F * d * d) * series;
  return d > 0.0F ? 1.0F - tail : tail;
}

__global__ void black_scholes(const Four* __restrict__ spots, const Four* __restrict__ strikes,
                              const Four* __restrict__ years, Four* __restrict__ calls, Four* __restrict__ puts,
                              int packs) {
  constexpr float rate = 0.02F;
  constexpr float volatility = 0.3F;
  const int i = global_thread();
  if (i >= packs) return;
  const Four spot = spots[i], strike = strikes[i], time = years[i];
  Four call, put;
  for (int k = 0; k < 4; ++k) {
    const float spread = volatility * sqrtf(time.at[k]);
    const float d = (logf(spot.at[k] / strike.at[k]) + (rate + 0.5F * volatility * volatility) * time.at[k]) / spread;
    const float a = normal_distribution(d);
    const float b = normal_distribution(d - spread);
    const float discounted = strike.at[k] * expf(-rate * time.at[k]);
    call.at[k] = spot.at[k] * a - discounted * b;
    put.at[k] = discounted * (1.0F - b) - spot.at[k] * (1.0F - a);
  }
  calls[i] = call;
  puts[i] = put;
}

Run price_options(const Problem& p) {
  return [=, packs = count_of(p.outputs[0]) / 4] {
    black_scholes<<<blocks_for(packs), block>>>(p.inputs[0].as<Four>(), p.inputs[1].as<Four>(), p.inputs[2].as<Four>(),
                                                p.outputs[0].as<Four>(), p.outputs[1].as<Four>(), packs);
  };
}

__global__ void mandelbrot(int* out, int side) {
  const int column = global_thread();
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const float pitch = 3.0F / side;
  const float a = column * pitch - 2.0F;
  const float b = row * pitch - 1.5F;
  float x = 0, y = 0;
  int steps = 0;
  for (; steps < 256 && x * x + y * y <= 4.0F; ++steps) {
    const float next = x * x - y * y + a;
    y = 2.0F * x * y + b;
    x = next;
  }
  out[row * side + column] = steps;
}

Run draw(const Problem& p) {
  return [=, side = extent_of(p.outputs[0], 0)] {
    mandelbrot<<<dim3(side / 8, side / 16), dim3(8, 16)>>>(p.outputs[0].as<int>(), side);
  };
}

// ---- Stencils: four columns and several rows or planes for each thread, in registers ----

constexpr int cell_rows = 4;

__global__ void blur(const float* __restrict__ in, float* __restrict__ out, int side) {
  const int x = global_thread() * 4;
  const int y = (blockIdx.y * blockDim.y + threadIdx.y) * cell_rows;
  if (x >= side) return;
  Four totals[cell_rows] = {};
#pragma unroll
  for (int r = -2; r < cell_rows + 2; ++r) {
    const float* at = in + clamped(y + r, side) * side + x;
    const Four middle = *reinterpret_cast<const Four*>(at);
    const float2 left = x > 0 ? *reinterpret_cast<const float2*>(at - 2) : float2{middle.at[0], middle.at[0]};
    const float2 right = x + 4 < side ? *reinterpret_cast<const float2*>(at + 4) : float2{middle.at[3], middle.at[3]};
    const float row[] = {left.x, left.y, middle.at[0], middle.at[1], middle.at[2], middle.at[3], right.x, right.y};
#pragma unroll
    for (int own = 0; own < cell_rows; ++own) {
      if (r - own < -2 || r - own > 2) continue;
#pragma unroll
      for (int k = 0; k < 20; ++k)
        totals[own].at[k % 4] += (1 + (r - own + 2) * 5 + k / 4) / 325.0F * row[k % 4 + k / 4];
    }
  }
  for (int own = 0; own < cell_rows; ++own) *reinterpret_cast<Four*>(out + (y + own) * side + x) = totals[own];
}

Run blur_image(const Problem& p) {
  return [=, side = extent_of(p.inputs[0], 0)] {
    blur<<<dim3(blocks_for(side / 4, 32), side / cell_rows / 8), dim3(32, 8)>>>(p.inputs[0].as<float>(),
                                                                                p.outputs[0].as<float>(), side);
  };
}

__global__ void heat(const float* __restrict__ in, float* __restrict__ out, int depth, int side) {
  const int x = global_thread() * 4;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  const int first = blockIdx.z * cell_rows;
  if (x >= side) return;
  const auto row = [&](int z, int line) { return in + (clamped(z, depth) * side + clamped(line, side)) * side; };
  const auto pack = [&](int z, int line) { return *reinterpret_cast<const Four*>(row(z, line) + x); };
  Four below = pack(first - 1, y), centre = pack(first, y);
#pragma unroll
  for (int z = first; z < first + cell_rows; ++z) {
    const Four above = pack(z + 1, y), north = pack(z, y - 1), south = pack(z, y + 1);
    const float west = row(z, y)[max(x - 1, 0)], east = row(z, y)[min(x + 4, side - 1)];
    Four next;
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      const float beside = (k == 0 ? west : centre.at[(k + 3) % 4]) + (k == 3 ? east : centre.at[(k + 1) % 4]);
      next.at[k] = 0.4F * centre.at[k] + 0.1F * (below.at[k] + above.at[k] + north.at[k] + south.at[k] + beside);
    }
    if (z < depth) *reinterpret_cast<Four*>(out + (z * side + y) * side + x) = next;
    below = centre;
    centre = above;
  }
}

Run spread_heat(const Problem& p) {
  return [=, depth = extent_of(p.inputs[0], 0), side = extent_of(p.inputs[0], 1)] {
    heat<<<dim3(blocks_for(side / 4, 32), side / 8, blocks_for(depth, cell_rows)), dim3(32, 8)>>>(
        p.inputs[0].as<float>(), p.outputs[0].as<float>(), depth, side);
  };
}

// ---- Folds ----

/// A block holds a row of 4096 in registers.
__global__ void __launch_bounds__(block) softmax(const Four* __restrict__ in, Four* __restrict__ out) {
  constexpr int packs = 4096 / 4 / block;
  const int first = blockIdx.x * packs * block + threadIdx.x;
  Four xs[packs];
  for (int p = 0; p < packs; ++p) xs[p] = in[first + p * block];
  float top = -INFINITY, total = 0;
  for (const Four& x : xs) top = fmaxf(fmaxf(top, x.at[0]), fmaxf(fmaxf(x.at[1], x.at[2]), x.at[3]));
  top = across_block(top, Greatest{});
  for (Four& x : xs) {
    for (float& each : x.at) total += each = expf(each - top);
  }
  const float scale = 1.0F / across_block(total, Sum{});
  for (int p = 0; p < packs; ++p) {
    for (float& each : xs[p].at) each *= scale;
    out[first + p * block] = xs[p];
  }
}

Run normalise_rows(const Problem& p) {
  return [=] { softmax<<<extent_of(p.inputs[0], 0), block>>>(p.inputs[0].as<Four>(), p.outputs[0].as<Four>()); };
}

__global__ void __launch_bounds__(block, 2)
    nbody(const float4* __restrict__ bodies, float3* __restrict__ out, int count) {
  __shared__ float4 tile[block];
  const float4 self = bodies[global_thread()];
  float3 pull = {0, 0, 0};
  for (int first = 0; first < count; first += block) {
    tile[threadIdx.x] = bodies[first + threadIdx.x];
    __syncthreads();
#pragma unroll 16
    for (int k = 0; k < block; ++k) {
      const float4 other = tile[k];
      const float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
      const float inverse = rsqrtf(0.01F + dx * dx + dy * dy + dz * dz);
      const float strength = other.w * inverse * inverse * inverse;
      pull = {pull.x + strength * dx, pull.y + strength * dy, pull.z + strength * dz};
    }
    __syncthreads();
  }
  out[global_thread()] = pull;
}

Run attract(const Problem& p) {
  return [=, count = count_of(p.inputs[0])] {
    nbody<<<count / block, block>>>(p.inputs[0].as<float4>(), p.outputs[0].as<float3>(), count);
  };
}

/// The sum, the sum of squares, the least and the greatest.
struct Moments {
  float4 of = {0, 0, INFINITY, -INFINITY};

  __device__ void add(float4 x) { of = {of.x + x.x, of.y + x.y, fminf(of.z, x.z), fmaxf(of.w, x.w)}; }

  __device__ float4 of_block() const {
    return {across_block(of.x, Sum{}), across_block(of.y, Sum{}), across_block(of.z, Least{}),
            across_block(of.w, Greatest{})};
  }
};

/// The last block to finish folds the partial results, and leaves the count at zero for the next launch.
__global__ void __launch_bounds__(block)
    moments(const Four* __restrict__ in, int packs, float4* partials, unsigned* finished, float* sum, float* squares,
            float* least, float* greatest) {
  Moments own;
#pragma unroll 4
  for (int i = global_thread(); i < packs; i += gridDim.x * block) {
    const Four pack = in[i];
    for (const float x : pack.at) own.add({x, x * x, x, x});
  }
  const float4 partial = own.of_block();
  bool is_last = false;
  if (threadIdx.x == 0) {
    partials[blockIdx.x] = partial;
    __threadfence();
    is_last = atomicInc(finished, gridDim.x - 1) == gridDim.x - 1;
    __threadfence();
  }
  if (!__syncthreads_or(is_last)) return;
  own = {};
  for (int i = threadIdx.x; i < gridDim.x; i += block) own.add(__ldcg(partials + i));
  const float4 whole = own.of_block();
  if (threadIdx.x == 0) *sum = whole.x, *squares = whole.y, *least = whole.z, *greatest = whole.w;
}

Run fused_moments(const Problem& p) {
  int multiprocessors = 0, resident = 0;
  check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, moments, block, 0));
  const int packs = count_of(p.inputs[0]) / 4;
  const int blocks = std::min(multiprocessors * resident, blocks_for(packs));
  return [=, partials = device_zeros<float4>(blocks), finished = device_zeros<unsigned>(1)] {
    moments<<<blocks, block>>>(p.inputs[0].as<Four>(), packs, partials.get(), finished.get(), p.outputs[0].as<float>(),
                               p.outputs[1].as<float>(), p.outputs[2].as<float>(), p.outputs[3].as<float>());
  };
}

void copy_bytes(void* to, const void* from, std::size_t bytes) {
  const int packs = static_cast<int>(bytes / sizeof(Four));
  if (packs > 0) copy<<<blocks_for(packs), block>>>(static_cast<Four*>(to), static_cast<const Four*>(from), packs);
  if (bytes % sizeof(Four) == 0) return;
  check(cudaMemcpyAsync(static_cast<Four*>(to) + packs, static_cast<const Four*>(from) + packs, bytes % sizeof(Four),
                        cudaMemcpyDeviceToDevice));
}

std::vector<Peer> peers(const Problem& problem) {
  // These two have their own questions, which the peers of `saxpy` do not answer.
  const bool exact = problem.name.starts_with("saxpy_");
  std::vector<Peer> found;
  for (const bool library : {false, true}) {
    for (const Maker& maker : library ? with_libraries() : hand_written()) {
      if (exact ? problem.name == maker.workload : problem.name.starts_with(maker.workload)) {
        found.push_back({maker.peer, library, maker.make(problem)});
      }
    }
  }
  return found;
}

}  // namespace

std::vector<Maker> hand_written() {
  return {{"saxpy_4096", "cuLaunchKernel", saxpy_by_bare_launch},
          {"saxpy_host", "cudaMemcpy", saxpy_with_copies},
          {"black_scholes", "CUDA", price_options},
          {"mandelbrot", "CUDA", draw},
          {"blur", "CUDA", blur_image},
          {"heat", "CUDA", spread_heat},
          {"softmax", "CUDA", normalise_rows},
          {"nbody", "CUDA", attract},
          {"moments", "CUDA", fused_moments}};
}

Platform platform() {
  cudaDeviceProp device;
  check(cudaGetDeviceProperties(&device, 0));
  check(cudaSetDevice(0));
  const auto wait = [] {
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
  };
  return {.target = "cuda", .device = device.name, .wait = wait, .copy = copy_bytes, .peers = peers};
}

}  // namespace kiln::bench
