// Measures jobs beside plain calls, and `matmul` beside the BLAS that it calls. It prints JSON for run.py.
#include <iostream>
#include <random>
#include <vector>

#include <CLI/CLI.hpp>
#include <kiln/scheduler.hpp>
#include <nlohmann/json.hpp>

#include "specialise/runtime/cuda/device.hpp"
#include "specialise/runtime/devices.hpp"
#include "specialise/runtime/shared_object.hpp"
#include "tests/benchmarks/timing.hpp"

namespace kiln::bench {
namespace {

using Json = nlohmann::ordered_json;
using Floats = std::vector<float>;

constexpr auto saxpy = [](Code<float> a, Code<Vector<float>> xs, Code<Vector<float>> ys) { return a * xs + ys; };

void require(bool right, const char* what) {
  if (!right) throw Error(std::string(what) + " gave a wrong result");
}

runtime::CudaDevice& gpu() { return static_cast<runtime::CudaDevice&>(runtime::default_gpu()); }

/// `cuLaunchKernel` of a kernel that does nothing.
std::function<void()> empty_launch() {
  constexpr const char* ptx = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry nothing() { ret; }\n";
  const cu::Driver& driver = gpu().driver();
  cu::Module module = nullptr;
  cu::Function function = nullptr;
  gpu().check(driver.module_load_data(&module, ptx), "loading an empty kernel");
  gpu().check(driver.module_get_function(&function, module, "nothing"), "loading an empty kernel");
  return [&driver, function] { driver.launch_kernel(function, 1, 1, 1, 32, 1, 1, 0, nullptr, nullptr, nullptr); };
}

/// The seconds for each of a thousand small jobs, of which each needs the one before, and for a bare launch. On the CPU
/// that is a call of the same kernel.
Json job_costs(Target target) {
  constexpr int count = 1000;
  constexpr std::size_t length = 4096;
  const auto kernel = specialise(saxpy, {length, length}, {.target = target});
  const Floats xs(length, 1);
  Floats ys(length);
  Scheduler scheduler;
  const auto chain = [&](const auto& f) {
    for (int k = 0; k < count; ++k) scheduler.on(target, 0).submit(f, 1, in(xs), inout(ys));
    scheduler.wait();
  };
  chain(kernel);
  chain(saxpy);
  require(ys == Floats(length, 2 * count), "a chain of jobs");

  runtime::Queue& queue = runtime::device_of(target).default_queue();
  const std::function<void()> bare = target == Target::cuda ? empty_launch() : [&] { kernel.into(ys, 1, xs, ys); };
  const std::vector<Contender> all = {{bare}, {[&] { chain(kernel); }}, {[&] { chain(saxpy); }}, {[&] {
                                        scheduler.submit(kernel, 1, in(xs), inout(ys)).wait();
                                      }}};
  const std::vector<double> seconds = race(all, [&] { queue.wait(); }, 0.4);
  return {{"bare", seconds[0]}, {"kernel", seconds[1] / count}, {"staged", seconds[2] / count}, {"alone", seconds[3]}};
}

/// Independent jobs that each take one array from the host to a GPU and one back: all submitted at once, and called one
/// by one.
Json stream_of_jobs(std::size_t length) {
  constexpr std::size_t count = 16;
  const auto kernel = specialise([](Code<Vector<float>> xs) { return 3 * xs + 2; }, {length}, {.target = Target::cuda});
  const std::vector<Floats> xs(count, Floats(length, 1));
  std::vector<Floats> ys(count, Floats(length));
  Scheduler scheduler;
  const auto scheduled = [&] {
    for (std::size_t k = 0; k < count; ++k) scheduler.on(Target::cuda, 0).submit(kernel, in(xs[k]), out(ys[k]));
    scheduler.wait();
  };
  const auto one_by_one = [&] {
    for (std::size_t k = 0; k < count; ++k) kernel.into(ys[k], xs[k]);
  };
  scheduled();
  require(ys == std::vector(count, Floats(length, 5)), "a stream of jobs");
  const std::vector<double> seconds = race(std::vector<Contender>{{scheduled}, {one_by_one}}, [] {}, 2);
  return {{"scheduled", seconds[0]}, {"one_by_one", seconds[1]}};
}

/// `c = a b` for square matrices on the target's device.
using Gemm = std::function<void(int n, const float* a, const float* b, float* c)>;

void* open_library(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL)) return library;
  }
  throw LibraryUnavailable(runtime::loader_error());
}

Gemm open_blas() {
  constexpr int row_major = 101;
  constexpr int as_it_is = 111;
  void (*gemm)(int, int, int, int, int, int, float, const float*, int, const float*, int, float, float*, int) = nullptr;
  runtime::find_symbol<LibraryUnavailable>(gemm, open_library({"libopenblas.so.0"}), "cblas_sgemm", "OpenBLAS");
  return [gemm](int n, const float* a, const float* b, float* c) {
    gemm(row_major, as_it_is, as_it_is, n, n, n, 1, a, n, b, n, 0, c, n);
  };
}

Gemm cublas() {
  void* const library = open_library({"libcublas.so.13", "libcublas.so.12", "/usr/local/cuda/lib64/libcublas.so"});
  int (*create)(void**) = nullptr;
  int (*gemm)(void*, int, int, int, int, int, const float*, const float*, int, const float*, int, const float*, float*,
              int) = nullptr;
  runtime::find_symbol<LibraryUnavailable>(create, library, "cublasCreate_v2", "cuBLAS");
  runtime::find_symbol<LibraryUnavailable>(gemm, library, "cublasSgemm_v2", "cuBLAS");
  void* handle = nullptr;
  if (create(&handle) != 0) throw LibraryUnavailable("cuBLAS failed to start");
  return [gemm, handle](int n, const float* a, const float* b, float* c) {
    const float one = 1;
    const float zero = 0;
    gemm(handle, 0, 0, n, n, n, &one, b, n, a, n, &zero, c, n);
  };
}

Json products(Target target, const std::vector<int>& sides) {
  const Gemm direct = target == Target::cuda ? cublas() : open_blas();
  const auto product = [](Code<Matrix<float>> a, Code<Matrix<float>> b) { return matmul(a, b); };
  const auto kernel = compile(product, {.target = target});
  std::mt19937 random(1);
  Json rows = Json::array();
  for (const int n : sides) {
    const auto small_integers = [&] {  // So that sums are exact in any order.
      Matrix<float> matrix({n, n});
      for (float& x : matrix) x = static_cast<float>(random() % 9) - 4;
      return to_device(matrix, target);
    };
    const DeviceMatrix<float> a = small_integers();
    const DeviceMatrix<float> b = small_integers();
    const DeviceMatrix<float> c = small_integers();
    const auto peer = [&, a = a.data(), b = b.data(), c = c.data()] { direct(n, a, b, c); };
    peer();
    require(to_host(kernel(a, b)) == to_host(c), "matmul");
    const std::vector<Contender> both = {{[&] { kernel.into(c, a, b); }}, {peer}};
    const std::vector<double> seconds = race(both, [&] { c.wait(); }, 1);
    rows.push_back({{"side", n}, {"seconds", seconds[0]}, {"direct", seconds[1]}});
  }
  return rows;
}

Json measure(Target target, int shrink) {
  std::optional<runtime::CudaDevice::Scope> context;
  if (target == Target::cuda) context.emplace(gpu());
  Json figures = {{"job", job_costs(target)}};
  if (target == Target::cuda) figures["stream"] = stream_of_jobs(std::size_t{1} << 24 >> 2 * shrink);
  const int largest = (target == Target::cuda ? 8192 : 2048) >> shrink;
  figures["matmul"] = products(target, {largest / 8, largest});
  return figures;
}

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) {
  std::string target;
  int shrink = 0;
  CLI::App app("Measures the scheduler's jobs, and matmul.");
  app.add_option("target", target)->required()->check(CLI::IsMember({"cpu", "cuda"}));
  app.add_option("--shrink", shrink, "Quarter the sizes this many times")->check(CLI::Range(0, 8));
  CLI11_PARSE(app, argc, argv);
  try {
    std::cout << kiln::bench::measure(target == "cuda" ? kiln::Target::cuda : kiln::Target::cpu, shrink).dump() << '\n';
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
