// The workloads through CUB, Thrust, cuBLAS and cuSPARSE. Handles, temporary memory and row offsets are made once.
#include <cublas_v2.h>
#include <cusparse.h>
#include <thrust/execution_policy.h>
#include <thrust/fill.h>
#include <thrust/iterator/tabulate_output_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/transform.h>

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include "tests/benchmarks/gpu/peers.cuh"

namespace kiln::bench {
namespace {

// ---- Thrust and CUB ----

/// `call(memory, bytes)` is a CUB call, which without memory only says how much it needs.
template <class Call>
Run with_temporary(Call call) {
  std::size_t bytes = 0;
  check(call(nullptr, bytes));
  return [=, memory = device_zeros<char>(bytes)]() mutable { check(call(memory.get(), bytes)); };
}

// clang-format off
struct Saxpy { float a; __device__ float operator()(float x, float y) const { return a * x + y; } };
struct Product { __host__ __device__ float operator()(thrust::tuple<float, float> x) const { return get<0>(x) * get<1>(x); } };
struct Square { __host__ __device__ float operator()(float x) const { return x * x; } };
struct IsEven { __device__ bool operator()(int x) const { return (x & 1) == 0; } };
// clang-format on

Run thrust_saxpy(const Problem& p) {
  return [=, xs = p.inputs[1].as<const float>()] {
    thrust::transform(thrust::cuda::par_nosync, xs, xs + count_of(p.inputs[1]), p.inputs[2].as<const float>(),
                      p.outputs[0].as<float>(), Saxpy{*p.inputs[0].as<float>()});
  };
}

Run cub_dot(const Problem& p) {
  return with_temporary([=](void* memory, std::size_t& bytes) {
    const auto pairs = thrust::make_zip_iterator(p.inputs[0].as<const float>(), p.inputs[1].as<const float>());
    return cub::DeviceReduce::TransformReduce(memory, bytes, pairs, p.outputs[0].as<float>(), count_of(p.inputs[0]),
                                              ::cuda::std::plus<>{}, Product{}, 0.0F);
  });
}

Run cub_scan(const Problem& p) {
  return with_temporary([=](void* memory, std::size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(memory, bytes, p.inputs[0].as<const int>(), p.outputs[0].as<int>(),
                                         count_of(p.inputs[0]));
  });
}

Run cub_filter(const Problem& p) {
  return with_temporary([=, kept = device_zeros<int>(1)](void* memory, std::size_t& bytes) {
    return cub::DeviceSelect::If(memory, bytes, p.inputs[0].as<const int>(), p.outputs[0].as<int>(), kept.get(),
                                 count_of(p.inputs[0]), IsEven{});
  });
}

Run cub_histogram(const Problem& p) {
  return with_temporary([=, bins = count_of(p.outputs[0])](void* memory, std::size_t& bytes) {
    return cub::DeviceHistogram::HistogramEven(memory, bytes, p.inputs[0].as<const int>(), p.outputs[0].as<int>(),
                                               bins + 1, 0, bins, count_of(p.inputs[0]));
  });
}

Run cub_sort(const Problem& p) {
  return with_temporary([=](void* memory, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(memory, bytes, p.inputs[0].as<const unsigned>(), p.outputs[0].as<unsigned>(),
                                          count_of(p.inputs[0]));
  });
}

Run cub_moments(const Problem& p) {
  const auto* xs = p.inputs[0].as<const float>();
  const int count = count_of(p.inputs[0]);
  const auto out = [&](int k) { return p.outputs[k].as<float>(); };
  const std::vector<Run> calls = {
      with_temporary(
          [=, to = out(0)](void* at, std::size_t& bytes) { return cub::DeviceReduce::Sum(at, bytes, xs, to, count); }),
      with_temporary([=, to = out(1)](void* at, std::size_t& bytes) {
        return cub::DeviceReduce::TransformReduce(at, bytes, xs, to, count, ::cuda::std::plus<>{}, Square{}, 0.0F);
      }),
      with_temporary(
          [=, to = out(2)](void* at, std::size_t& bytes) { return cub::DeviceReduce::Min(at, bytes, xs, to, count); }),
      with_temporary(
          [=, to = out(3)](void* at, std::size_t& bytes) { return cub::DeviceReduce::Max(at, bytes, xs, to, count); })};
  return [=] {
    for (const Run& call : calls) call();
  };
}

/// The best segment, prefix and suffix, and the whole.
struct SingleSums {
  __host__ __device__ float4 operator()(float x) const { return {fmaxf(x, 0), fmaxf(x, 0), fmaxf(x, 0), x}; }
};

struct JoinSums {
  __device__ float4 operator()(float4 a, float4 b) const {
    return {fmaxf(fmaxf(a.x, b.x), a.z + b.y), fmaxf(a.y, a.w + b.y), fmaxf(b.z, a.z + b.w), a.w + b.w};
  }
};

struct KeepLast {
  float* out;
  std::ptrdiff_t last;

  __host__ __device__ void operator()(std::ptrdiff_t position, float4 sums) const {
    if (position == last) *out = sums.x;
  }
};

/// CUB's reduction needs an operator that commutes, so this scans, and stores only the last prefix.
Run cub_max_segment_sum(const Problem& p) {
  return with_temporary([=, count = count_of(p.inputs[0])](void* memory, std::size_t& bytes) {
    const auto singles = thrust::make_transform_iterator(p.inputs[0].as<const float>(), SingleSums{});
    const auto out = thrust::make_tabulate_output_iterator(KeepLast{p.outputs[0].as<float>(), count - 1});
    return cub::DeviceScan::InclusiveScan(memory, bytes, singles, out, JoinSums{}, count);
  });
}

// ---- cuBLAS, to which a row-major matrix is its transpose ----

constexpr float one = 1;
constexpr float zero = 0;

std::shared_ptr<cublasContext> blas(cublasPointerMode_t scalars = CUBLAS_POINTER_MODE_HOST) {
  cublasHandle_t handle = nullptr;
  check(cublasCreate(&handle));
  check(cublasSetPointerMode(handle, scalars));
  return {handle, cublasDestroy};
}

Run blas_dot(const Problem& p) {
  return [=, handle = blas(CUBLAS_POINTER_MODE_DEVICE)] {
    check(cublasSdot(handle.get(), count_of(p.inputs[0]), p.inputs[0].as<float>(), 1, p.inputs[1].as<float>(), 1,
                     p.outputs[0].as<float>()));
  };
}

Run blas_transpose(const Problem& p) {
  return [=, handle = blas(), rows = extent_of(p.inputs[0], 0), columns = extent_of(p.inputs[0], 1)] {
    float* const out = p.outputs[0].as<float>();
    check(cublasSgeam(handle.get(), CUBLAS_OP_T, CUBLAS_OP_N, rows, columns, &one, p.inputs[0].as<float>(), columns,
                      &zero, out, rows, out, rows));
  };
}

Run blas_column_sums(const Problem& p) {
  const int rows = extent_of(p.inputs[0], 0);
  const auto ones = device_zeros<float>(rows);
  thrust::fill_n(thrust::device, ones.get(), rows, 1.0F);
  return [=, handle = blas(), columns = extent_of(p.inputs[0], 1)] {
    check(cublasSgemv(handle.get(), CUBLAS_OP_N, columns, rows, &one, p.inputs[0].as<float>(), columns, ones.get(), 1,
                      &zero, p.outputs[0].as<float>(), 1));
  };
}

// ---- cuSPARSE ----

class SparseProduct {
 public:
  explicit SparseProduct(const Problem& p) {
    const int rows = count_of(p.inputs[2]);
    offsets_ = device_zeros<int>(rows + 1);
    with_temporary([&](void* memory, std::size_t& bytes) {
      return cub::DeviceScan::InclusiveSum(memory, bytes, p.inputs[2].as<const int>(), offsets_.get() + 1, rows);
    })();
    check(cusparseCreate(&handle_));
    check(cusparseCreateCsr(&matrix_, rows, count_of(p.inputs[3]), count_of(p.inputs[0]), offsets_.get(),
                            p.inputs[1].data, p.inputs[0].data, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                            CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
    check(cusparseCreateDnVec(&in_, count_of(p.inputs[3]), p.inputs[3].data, CUDA_R_32F));
    check(cusparseCreateDnVec(&out_, rows, p.outputs[0].data, CUDA_R_32F));
    std::size_t bytes = 0;
    call(cusparseSpMV_bufferSize, &bytes);
    buffer_ = device_zeros<char>(bytes);
    call(cusparseSpMV_preprocess, buffer_.get());
  }

  SparseProduct(const SparseProduct&) = delete;
  SparseProduct& operator=(const SparseProduct&) = delete;

  ~SparseProduct() {
    cusparseDestroyDnVec(out_);
    cusparseDestroyDnVec(in_);
    cusparseDestroySpMat(matrix_);
    cusparseDestroy(handle_);
  }

  void run() const { call(cusparseSpMV, buffer_.get()); }

 private:
  template <class Function, class Last>
  void call(Function function, Last last) const {
    check(function(handle_, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix_, in_, &zero, out_, CUDA_R_32F,
                   CUSPARSE_SPMV_ALG_DEFAULT, last));
  }

  cusparseHandle_t handle_ = nullptr;
  cusparseSpMatDescr_t matrix_ = nullptr;
  cusparseDnVecDescr_t in_ = nullptr;
  cusparseDnVecDescr_t out_ = nullptr;
  std::shared_ptr<int> offsets_;
  std::shared_ptr<char> buffer_;
};

Run sparse_product(const Problem& p) {
  return [product = std::make_shared<SparseProduct>(p)] { product->run(); };
}

}  // namespace

std::vector<Maker> with_libraries() {
  return {{"saxpy", "Thrust", thrust_saxpy},
          {"dot", "CUB", cub_dot},
          {"dot", "cuBLAS", blas_dot},
          {"scan", "CUB", cub_scan},
          {"filter", "CUB", cub_filter},
          {"histogram", "CUB", cub_histogram},
          {"sort", "CUB", cub_sort},
          {"spmv", "cuSPARSE", sparse_product},
          {"transpose", "cuBLAS", blas_transpose},
          {"column_sums", "cuBLAS", blas_column_sums},
          {"max_segment_sum", "CUB", cub_max_segment_sum},
          {"moments", "CUB", cub_moments}};
}

}  // namespace kiln::bench
