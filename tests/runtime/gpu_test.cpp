// What kiln asks of the driver and of NVRTC, counted and upset through the emulator.
#include <thread>

#include "specialise/jit/compilers.hpp"
#include "specialise/jit/planning.hpp"
#include "specialise/runtime/compiled.hpp"
#include "tests/runtime/posing.hpp"
#include "tests/runtime/programs.hpp"

namespace kiln::test {
namespace {

/// How often `body` calls one function of the driver or of NVRTC, or any.
std::size_t calls_in(const auto& body, std::string_view symbol = {}) {
  const std::size_t before = simt::call_count(symbol);
  body();
  return simt::call_count(symbol) - before;
}

/// A kernel that no cache keeps, so that all it holds goes with it.
template <class Signature>
Kernel<Signature> uncached(const Program<Signature>& program) {
  auto [plan, source] = jit::plan_for(*program.ir(), jit::all_sizes(program.ir()->signature), {Target::cuda});
  const auto image_for = [text = source](const runtime::Device& gpu) {
    return runtime::Image{jit::compile_for_gpu(text, {}, jit::arch_for(gpu.properties()))};
  };
  return Kernel<Signature>({std::make_shared<runtime::Compiled>(
      runtime::Compiled::Parts{std::move(plan), Target::cuda, source, image_for})});
}

BOOST_FIXTURE_TEST_SUITE(gpu, Posing)

BOOST_AUTO_TEST_CASE(a_warm_call_is_one_launch) {
  const auto kernel = specialise(axpy, {4096, 4096});
  const auto xs = to_device(counting<int>(4096));
  const auto out = kernel(1, xs, xs);
  const auto call = [&] { kernel.into(out, 2, xs, xs); };
  BOOST_TEST(calls_in(call, "cuLaunchKernel") == 1);
  BOOST_TEST(calls_in(call) == 2);  // The other asks for the current context.
  BOOST_TEST(to_host(out)[4095] == 3 * 4095);
}

BOOST_AUTO_TEST_CASE(memory_is_flat_until_it_is_trimmed) {
  const std::vector<int> xs = counting<int>(50);
  const auto work = [&] {
    const Stream stream;
    BOOST_TEST(run(total, compile(look_up).on(stream)(run(positives, to_device(xs)), std::vector{0, 1})) == 3);
  };
  for (int round = 0; round < 3; ++round) work();
  const simt::Resources warm = simt::resources();
  const auto many = [&] {
    for (int round = 0; round < 20; ++round) work();
  };
  for (const char* symbol : {"cuMemAlloc_v2", "cuMemAllocHost_v2", "cuModuleLoadData", "nvrtcCompileProgram"}) {
    BOOST_TEST(calls_in(many, symbol) == 0, symbol);
  }
  BOOST_TEST(simt::resources().handles <= warm.handles);
  BOOST_TEST(pooled_bytes() > 0);
  trim_memory();
  BOOST_TEST(pooled_bytes() == 0);
  BOOST_TEST(simt::resources().allocations < warm.allocations);
}

BOOST_AUTO_TEST_CASE(idle_memory_makes_room) {
  simt::install({.gpus = {{.memory_bytes = 1 << 20}}});
  to_device(std::vector<char>(400'000));
  BOOST_TEST(to_host(to_device(std::vector<char>(1'000'000, 'x')))[999'999] == 'x');
  BOOST_CHECK_EXCEPTION(to_device(std::vector<char>(1'100'000)), DeviceError, says({"GPU 0", "1100000 bytes"}));
}

BOOST_AUTO_TEST_CASE(a_loop_replays_as_graphs_without_waiting) {
  const auto kernel = compile([](Ints xs, Code<Index> steps) {
    return for_loop(steps, xs, [](Code<Index>, Ints state) { return reverse(state) + 1; });
  });
  const auto xs = to_device(counting<int>(7));
  const DeviceArray<int, 1> out({7});
  const auto call = [&] { kernel.into(out, xs, 1001); };
  BOOST_TEST(calls_in(call, "cuLaunchKernel") < 300);
  BOOST_TEST(calls_in(call, "cuStreamSynchronize") == 0);
  call();
  BOOST_TEST(calls_in(call, "cuLaunchKernel") == 0);
  BOOST_TEST(calls_in(call, "cuGraphInstantiateWithFlags") == 0);
  BOOST_TEST(to_host(out) == vector_of({1007, 1006, 1005, 1004, 1003, 1002, 1001}));
  // Other addresses must not replay those graphs.
  BOOST_TEST(kernel(counting<int>(7, 10), 1001)[0] == 1017);
}

BOOST_AUTO_TEST_CASE(a_borrowed_stream_may_go_before_its_results) {
  const cu::Driver& driver = cu::driver();
  const auto kernel = compile(look_up);
  const auto xs = to_device(std::vector{1, 0});
  cu::Stream raw = nullptr;
  BOOST_REQUIRE((driver.stream_create(&raw, cu::stream_non_blocking) == cu::Result::success));
  const Stream stream(raw);
  BOOST_TEST(stream.native() == raw);
  const auto result = kernel.on(stream)(xs, xs);
  driver.stream_destroy(raw);
  BOOST_TEST(to_host(kernel(result, xs)) == vector_of({1, 0}));
  BOOST_TEST(to_host(result) == vector_of({0, 1}));
}

BOOST_AUTO_TEST_CASE(a_kernel_runs_where_its_data_is) {
  simt::install({.gpus = {{.arch = 80}, {.arch = 90}}});
  const auto kernel = compile(axpy);
  const Stream second(Target::cuda, 1);
  const auto there = to_device(std::vector{1, 2}, second);
  const auto here = to_device(std::vector{10, 20});
  const auto ordinal_of = [](const auto& xs) {
    int ordinal = -1;
    cu::driver().pointer_get_attribute(&ordinal, cu::PointerAttribute::device_ordinal,
                                       reinterpret_cast<cu::Address>(xs.data()));
    return ordinal;
  };
  cu::Context before = nullptr;
  cu::driver().ctx_get_current(&before);
  BOOST_TEST(ordinal_of(kernel(1, there, here)) == 1);
  BOOST_TEST(ordinal_of(kernel(1, here, there)) == 0);
  BOOST_TEST(ordinal_of(kernel.on(second)(1, here, here)) == 1);
  kernel.into(here, 1, there, here);
  BOOST_TEST(to_host(here) == vector_of({11, 22}));
  cu::Context after = nullptr;
  cu::driver().ctx_get_current(&after);
  BOOST_TEST(before == after);
  BOOST_CHECK_EXCEPTION(Stream(Target::cuda, 2), DeviceError, says({"no GPU 2"}));

  int from_fresh_thread = 0;
  std::thread([&] { from_fresh_thread = to_host(kernel(2, there, there))[1]; }).join();
  BOOST_TEST(from_fresh_thread == 6);
}

BOOST_AUTO_TEST_CASE(versions_that_differ_run_or_are_both_named) {
  simt::install({.gpus = {{.arch = 130}}});
  BOOST_TEST(run(total, std::vector{1, 2}) == 3);
  simt::install({.driver_version = 13000, .nvrtc_version = 13010});
  BOOST_TEST(run(total, std::vector{1, 2}) == 3);
  simt::install({.gpus = {{.arch = 130}}, .driver_version = 13000, .nvrtc_version = 13010});
  BOOST_CHECK_EXCEPTION(compile(total), DeviceError, says({"13.1", "13.0"}));
  simt::install({.driver_version = 12040});
  BOOST_CHECK_EXCEPTION(compile(total), DeviceError, says({"13.0", "12.4"}));
  simt::install({.gpus = {{.arch = 61}}});
  BOOST_CHECK_EXCEPTION(compile(total), CompileError, says({"sm_61", "sm_75"}));
}

BOOST_AUTO_TEST_CASE(without_a_gpu_only_automatic_falls_back) {
  simt::install({.gpus = {}});
  BOOST_TEST(compile(total).target() == Target::cpu);
  BOOST_CHECK_EXCEPTION(compile(total, {Target::cuda}), DeviceError, says({"no usable GPU"}));
  const auto kernel = compile(total, {Target::cuda, "sm_90"});
  BOOST_TEST(kernel.source().find("__global__") != std::string::npos);
  BOOST_CHECK_THROW(kernel(std::vector{1}), DeviceError);
  BOOST_TEST(compile(total).on(Stream(nullptr))(std::vector{1, 2}) == 3);
}

BOOST_AUTO_TEST_CASE(the_real_nvrtc_compiles_or_gives_its_log, *needs_real_nvrtc()) {
  nvrtc::install_library(nullptr);
  const std::string arch = std::to_string(jit::supported_capabilities().back());
  const std::string source = "extern \"C\" __global__ void nothing() {}";
  BOOST_TEST(jit::compile_for_gpu(source, {}, "sm_" + arch).starts_with("\177ELF"));
  BOOST_TEST(jit::compile_for_gpu(source, {}, "compute_" + arch).find(".entry nothing") != std::string::npos);
  BOOST_CHECK_EXCEPTION(jit::compile_for_gpu("int x = undeclared;", {}, "sm_" + arch), CompileError,
                        says({"NVRTC", "undeclared"}));
  BOOST_CHECK_EXCEPTION(compile(total, {Target::cuda, "pentium"}), CompileError, says({"pentium"}));
}

// A failure that kiln need not mind, as when it frees something, may go by without an error.
BOOST_AUTO_TEST_CASE(each_call_to_cuda_may_fail_in_turn) {
  const auto program = reify([](Ints xs, Ints indices) { return rotations(gather(xs, indices), 5); });
  const auto typical = [&] {
    const auto kernel = uncached(program);
    const Stream stream;
    const auto xs = to_device(std::vector{1, 2, 3}, stream);
    const DeviceArray<int, 1> out({3});
    const auto indices = to_device(std::vector{0, 1, 2});
    for (int round = 0; round < 2; ++round) kernel.into(out, xs, indices);
    return to_host(out);
  };
  BOOST_TEST(typical() == vector_of({3, 1, 2}));
  trim_memory();
  const simt::Resources before = simt::resources();
  std::size_t injected = 0;
  for (;; ++injected) {
    BOOST_TEST_INFO_SCOPE("failing call " << injected);
    simt::fail_call(injected);
    std::optional<Vector<int>> result;
    try {
      result = typical();
    } catch (const Error&) {
      BOOST_TEST(!simt::cancel_failure());
      result = typical();
    }
    const bool all_passed = simt::cancel_failure();
    BOOST_TEST(*result == vector_of({3, 1, 2}));
    trim_memory();
    BOOST_REQUIRE((simt::resources() == before));
    if (all_passed) break;
  }
  BOOST_TEST(injected > 50);
  BOOST_TEST_MESSAGE("failures injected and survived: " << injected);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
