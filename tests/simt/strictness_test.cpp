// The emulator must be able to fail: each case plants one fault in a kernel or in the use of the driver.
#include <array>
#include <boost/test/unit_test.hpp>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

#include "specialise/jit/nvrtc.hpp"
#include "specialise/runtime/cuda/driver.hpp"
#include "tests/simt/emulator.hpp"

namespace kiln::simt {
namespace {

using cu::Result;

constexpr const char* source = R"(
struct alignas(16) Wide { int lanes[4]; };

extern "C" __global__ void __launch_bounds__(64) reverse(const int* in, int* out, int barrier) {
  __shared__ int tile[64];
  tile[threadIdx.x] = 0;
  __syncthreads();
  tile[threadIdx.x] = in[blockIdx.x * 64 + threadIdx.x];
  if (barrier == 1 || (barrier == 2 && threadIdx.x < 32)) __syncthreads();
  if (barrier != 2) out[blockIdx.x * 64 + threadIdx.x] = tile[63 - threadIdx.x];
}

extern "C" __global__ void swap_lanes(const int* in, int* out, int barrier) {
  __shared__ int tile[32];
  if (barrier != 2) tile[threadIdx.x] = in[threadIdx.x];
  if (barrier != 0) __syncwarp();
  out[threadIdx.x] = tile[threadIdx.x ^ 1];
}

extern "C" __global__ void shift(const int* in, int* out, int by) { out[threadIdx.x + by] = in[threadIdx.x]; }

extern "C" __global__ void copy_wide(const int* in, int* out, int from) {
  reinterpret_cast<Wide*>(out)[threadIdx.x] = reinterpret_cast<const Wide*>(in + from)[threadIdx.x];
}

extern "C" __global__ void add_lanes(const int* in, int* out, int lanes) {
  int x = in[threadIdx.x];
  if (threadIdx.x >= lanes) return;
  for (int distance = 16; distance > 0; distance /= 2) x += __shfl_xor_sync(~0U, x, distance);
  out[threadIdx.x] = x;
}

extern "C" __global__ void await_block(int* in, int*, int block) {
  while (blockIdx.x != block && atomicAdd(in, 0) == 0) __nanosleep(1);
  atomicExch(in, 1);
}
)";

std::string image_for(const std::string& arch) {
  const nvrtc::Library& compiler = nvrtc_table();
  const std::string option = "--gpu-architecture=" + arch;
  const char* options = option.c_str();
  nvrtc::Program program = nullptr;
  compiler.create_program(&program, source, "faults.cu", 0, nullptr, nullptr);
  BOOST_REQUIRE(compiler.compile_program(program, 1, &options) == nvrtc::Result::success);
  std::size_t size = 0;
  (arch.starts_with("sm") ? compiler.get_cubin_size : compiler.get_ptx_size)(program, &size);
  std::string image(size, '\0');
  (arch.starts_with("sm") ? compiler.get_cubin : compiler.get_ptx)(program, image.data());
  compiler.destroy_program(&program);
  return image;
}

/// `in` holds 0, 1, 2 and so on. `out` is as long, and has not been written.
struct Bench {
  static constexpr std::size_t length = 1024;
  static constexpr std::size_t bytes = length * sizeof(int);

  Bench() {
    enter({});
    BOOST_REQUIRE(driver.module_load_data(&module, image_for("sm_90").c_str()) == Result::success);
    driver.mem_alloc(&in, bytes);
    driver.mem_alloc(&out, bytes);
    std::vector<int> values(length);
    std::iota(values.begin(), values.end(), 0);
    driver.memcpy_htod_async(in, values.data(), bytes, nullptr);
    take_traffic();
  }

  void enter(const Machine& machine) const {
    install(machine);
    cu::Context context = nullptr;
    driver.device_primary_ctx_retain(&context, static_cast<int>(machine.gpus.size()) - 1);
    driver.ctx_set_current(context);
  }

  Result launch(const char* name, unsigned blocks, unsigned threads, int option, cu::Stream stream = nullptr) {
    cu::Function function = nullptr;
    driver.module_get_function(&function, module, name);
    std::array<void*, 3> arguments = {&in, &out, &option};
    return driver.launch_kernel(function, blocks, 1, 1, threads, 1, 1, 0, stream, arguments.data(), nullptr);
  }

  /// What the emulator finds wrong, without the place before it or the address after it.
  std::string fault_of(const char* name, unsigned blocks, unsigned threads, int option) {
    BOOST_REQUIRE(launch(name, blocks, threads, option) == Result::success);
    const bool failed = driver.ctx_synchronize() != Result::success;
    const std::vector<std::string> found = take_violations();
    BOOST_REQUIRE_EQUAL(found.size(), failed ? 1U : 0U);
    if (!failed) return "";
    const std::string what = found[0].substr(found[0].find(": ") + 2);
    return what.substr(0, what.find(" ("));
  }

  [[nodiscard]] int result(std::size_t position) const {
    int value = 0;
    driver.memcpy_dtoh_async(&value, out + position * sizeof value, sizeof value, nullptr);
    return value;
  }

  const cu::Driver& driver = driver_table();
  cu::Module module = nullptr;
  cu::Address in = 0;
  cu::Address out = 0;
};

BOOST_FIXTURE_TEST_SUITE(strictness, Bench)

BOOST_AUTO_TEST_CASE(a_missing_barrier) {
  BOOST_TEST(fault_of("reverse", 16, 64, 0) == "a race on shared memory: a barrier is missing");
  BOOST_TEST(fault_of("reverse", 16, 64, 1) == "");
  for (std::size_t k = 0; k < length; ++k) BOOST_REQUIRE_EQUAL(result(k), k ^ 63);
}

BOOST_AUTO_TEST_CASE(a_missing_barrier_within_a_warp) {
  BOOST_TEST(fault_of("swap_lanes", 1, 32, 0).find("barrier") != std::string::npos);
  BOOST_TEST(fault_of("swap_lanes", 1, 32, 1) == "");
}

BOOST_AUTO_TEST_CASE(threads_that_stay_away) {
  const std::string expected = "a barrier or a warp's exchange that not all threads reach";
  BOOST_TEST(fault_of("reverse", 1, 64, 2) == expected);
  BOOST_TEST(fault_of("add_lanes", 1, 32, 31) == expected);
  BOOST_TEST(fault_of("add_lanes", 1, 32, 32) == "");
  BOOST_TEST(result(7) == 496);
}

BOOST_AUTO_TEST_CASE(accesses_out_of_bounds) {
  BOOST_TEST(fault_of("shift", 1, length, 1) == "a write out of bounds");
  BOOST_TEST(fault_of("shift", 1, length, -1) == "a write out of bounds");
  BOOST_TEST(fault_of("copy_wide", 1, length / 4, 4) == "a read out of bounds");
  BOOST_TEST(fault_of("shift", 1, length, 0) == "");
}

BOOST_AUTO_TEST_CASE(a_misaligned_wide_load) {
  BOOST_TEST(fault_of("copy_wide", 1, 32, 2) == "a misaligned access");
  BOOST_TEST(fault_of("copy_wide", 1, 32, 4) == "");
}

BOOST_AUTO_TEST_CASE(uninitialised_memory) {
  BOOST_TEST(fault_of("swap_lanes", 1, 32, 2).starts_with("a read of uninitialised shared memory"));
  std::swap(in, out);
  BOOST_TEST(fault_of("shift", 1, 32, 0) == "a read of uninitialised memory");
}

BOOST_AUTO_TEST_CASE(waiting_for_a_block_that_may_not_have_started) {
  BOOST_TEST(fault_of("await_block", 1000, 1, 0) == "threads wait for each other for ever");
  BOOST_TEST(fault_of("await_block", 3, 1, 0) == "");
}

BOOST_AUTO_TEST_CASE(limits_of_a_launch) {
  BOOST_CHECK(launch("reverse", 1, 96, 1) == Result::invalid_value);
  BOOST_CHECK(launch("shift", 1, 1025, 0) == Result::invalid_value);
  BOOST_CHECK(launch("shift", 0, 32, 0) == Result::invalid_value);
  BOOST_CHECK(launch("shift", 1U << 31, 32, 0) == Result::invalid_value);
}

BOOST_AUTO_TEST_CASE(a_thread_without_a_context) {
  std::thread([&] { BOOST_CHECK(driver.mem_alloc(&out, 4) == Result::invalid_context); }).join();
}

BOOST_AUTO_TEST_CASE(streams_run_late) {
  cu::Stream stream = nullptr;
  cu::Event event = nullptr;
  driver.stream_create(&stream, cu::stream_non_blocking);
  driver.event_create(&event, 0);
  launch("shift", 1, 32, 0, stream);
  driver.event_record(event, stream);
  BOOST_TEST(result(5) != 5);
  driver.stream_wait_event(nullptr, event, 0);
  BOOST_TEST(result(5) == 5);
}

BOOST_AUTO_TEST_CASE(traffic_is_counted) {
  launch("copy_wide", 1, 32, 0);
  launch("shift", 1, 10, 0);
  const auto traffic = take_traffic();
  BOOST_TEST(traffic.at("copy_wide").wide_bytes == 1024U);
  BOOST_TEST(traffic.at("shift").wide_bytes == 0U);
  BOOST_TEST(traffic.at("shift").bytes_read == 40U);
  BOOST_TEST(traffic.at("shift").bytes_written == 40U);
}

BOOST_AUTO_TEST_CASE(calls_fail_on_demand) {
  const Resources before = resources();
  fail_call(1, "cuMemAlloc_v2");
  BOOST_CHECK(driver.mem_alloc(&out, 4) == Result::success);
  BOOST_CHECK(driver.mem_alloc(&out, 4) == Result::out_of_memory);
  BOOST_TEST(!cancel_failure());
  BOOST_TEST(resources().device_bytes == before.device_bytes + 4);
}

BOOST_AUTO_TEST_CASE(other_machines) {
  const auto load = [&](const std::string& arch) { return driver.module_load_data(&module, image_for(arch).c_str()); };
  enter({.gpus = {Gpu{}, Gpu{.arch = 130, .memory_bytes = 100}}});
  BOOST_CHECK(load("sm_120") == Result::no_binary_for_gpu);
  BOOST_CHECK(load("compute_120") == Result::success);
  BOOST_TEST(fault_of("shift", 1, 32, 0) == "an access to another device's memory");
  BOOST_CHECK(driver.mem_alloc(&out, 101) == Result::out_of_memory);
  enter({.driver_version = 12040});
  BOOST_CHECK(load("compute_90") == Result::unsupported_ptx_version);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::simt
