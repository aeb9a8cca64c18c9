// What kiln asks of the driver and of NVRTC, counted and upset through the emulator.
#include <future>
#include <thread>

#include "specialise/jit/compilers.hpp"
#include "specialise/runtime/devices.hpp"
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

/// Installs the emulator's driver, with the changes that `alter` makes to its table.
void install_altered(const auto& alter) {
  static cu::Driver table = simt::driver_table();
  alter(table);
  cu::install_driver(&table);
}

cu::Context current_context() {
  cu::Context context = nullptr;
  cu::driver().ctx_get_current(&context);
  return context;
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
  // No graph outlives its memory.
  trim_memory();
  BOOST_TEST(calls_in(call, "cuGraphExecDestroy") > 0);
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
  cu::Context before = current_context();
  BOOST_TEST(ordinal_of(kernel(1, there, here)) == 1);
  BOOST_TEST(ordinal_of(kernel(1, here, there)) == 0);
  BOOST_TEST(ordinal_of(kernel.on(second)(1, here, here)) == 1);
  kernel.into(here, 1, there, here);
  BOOST_TEST(to_host(here) == vector_of({11, 22}));
  BOOST_TEST(current_context() == before);
  BOOST_CHECK_EXCEPTION(Stream(Target::cuda, 2), DeviceError, says({"no GPU 2"}));

  int from_fresh_thread = 0;
  cu::Context left_behind = before;
  std::thread([&] {
    from_fresh_thread = to_host(kernel(2, there, there))[1];
    left_behind = current_context();
  }).join();
  BOOST_TEST(from_fresh_thread == 6);
  BOOST_TEST(left_behind == nullptr);  // Else that thread's own cudaMalloc would go to GPU 1.
}

BOOST_AUTO_TEST_CASE(the_callers_memory_and_streams_start_no_other_gpu) {
  simt::install({.gpus = {{}, {}}});
  const cu::Driver& driver = cu::driver();
  cu::Context second = nullptr;
  cu::Address memory = 0;
  cu::Stream raw = nullptr;
  driver.device_primary_ctx_retain(&second, 1);
  driver.ctx_set_current(second);
  driver.mem_alloc(&memory, sizeof(int));
  driver.stream_create(&raw, 0);
  const auto borrow = [&] {
    device_view(reinterpret_cast<int*>(memory), 1);
    for (cu::Stream stream : {raw, cu::Stream{}}) BOOST_TEST(&Stream(stream).queue()->device() == &runtime::gpu(1));
  };
  BOOST_TEST(calls_in(borrow, "cuDevicePrimaryCtxRetain") == 1);
  driver.stream_destroy(raw);
  driver.mem_free(memory);
}

BOOST_AUTO_TEST_CASE(a_view_of_the_hosts_memory_starts_no_gpu) {
  simt::install({.gpus = {{.is_reserved = true}}});
  std::vector xs = {1, 2};
  BOOST_TEST(calls_in([&] { device_view(xs.data(), 2); }, "cuDevicePrimaryCtxRetain") == 0);
  BOOST_TEST(run(total, device_view(xs.data(), 2)) == 3);
}

BOOST_AUTO_TEST_CASE(a_threads_own_default_stream_is_refused_on_another) {
  const Stream per_thread(reinterpret_cast<cu::Stream>(2));
  const auto kernel = compile(axpy).on(per_thread);
  const auto xs = to_device(std::vector{1, 2});
  const auto result = kernel(1, xs, xs);
  BOOST_CHECK_EXCEPTION(std::async(std::launch::async, [&] { kernel(1, xs, xs); }).get(), DeviceError,
                        says({"cudaStreamPerThread"}));
  BOOST_TEST(std::async(std::launch::async, [&] { return to_host(result); }).get() == vector_of({2, 4}));
}

BOOST_AUTO_TEST_CASE(idle_memory_makes_room_for_code_and_launches) {
  install_altered([](cu::Driver& table) {
    const auto if_there_is_room = []<auto Member>() {
      return [](auto... arguments) {
        const bool is_full = runtime::gpu(0).pool().idle_bytes() > 0;
        return is_full ? cu::Result::out_of_memory : (simt::driver_table().*Member)(arguments...);
      };
    };
    table.module_load_data = if_there_is_room.operator()<&cu::Driver::module_load_data>();
    table.launch_kernel = if_there_is_room.operator()<&cu::Driver::launch_kernel>();
  });
  to_device(std::vector<char>(100'000));
  const auto kernel = compile(total);
  to_device(std::vector<char>(100'000));
  BOOST_TEST(kernel(std::vector{1, 2}) == 3);
}

BOOST_AUTO_TEST_CASE(an_error_that_ends_the_context_says_so) {
  const auto is_final = says({"no more work"});
  BOOST_CHECK_EXCEPTION(cu::check(cu::driver(), cu::Result::illegal_address, "waiting"), DeviceError, is_final);
  BOOST_CHECK_EXCEPTION(cu::check(cu::driver(), cu::Result::out_of_memory, "waiting"), DeviceError,
                        std::not_fn(is_final));
}

BOOST_AUTO_TEST_CASE(versions_that_differ_run_or_are_both_named) {
  const auto on_gpu = [] { return compile(total, {Target::cuda})(std::vector{1, 2}); };
  simt::install({.gpus = {{.arch = 130}}});
  BOOST_TEST(on_gpu() == 3);
  simt::install({.driver_version = 13000, .nvrtc_version = 13010});
  BOOST_TEST(on_gpu() == 3);
  simt::install({.gpus = {{.arch = 103}}, .driver_version = 13000, .nvrtc_version = 13010});
  BOOST_TEST(on_gpu() == 3);
  simt::install({.gpus = {{.arch = 130}}, .driver_version = 13000, .nvrtc_version = 13010});
  BOOST_CHECK_EXCEPTION(on_gpu(), DeviceError, says({"13.1", "13.0"}));
  simt::install({.driver_version = 12040});
  BOOST_CHECK_EXCEPTION(on_gpu(), DeviceError, says({"13.0", "12.4"}));
  simt::install({.gpus = {{.arch = 61}}});
  BOOST_CHECK_EXCEPTION(on_gpu(), CompileError, says({"sm_61", "kiln needs sm_70"}));
  simt::install({.gpus = {{.arch = 70}}});
  BOOST_CHECK_EXCEPTION(on_gpu(), CompileError, says({"sm_70", "starts at sm_75"}));
}

BOOST_AUTO_TEST_CASE(an_embedded_board_shares_machine_code_with_no_other_gpu) {
  const auto arch = [](int capability, std::vector<int> known) {
    simt::install({.gpus = {{.arch = capability}}, .nvrtc_archs = std::move(known)});
    BOOST_TEST(compile(total, {Target::cuda})(std::vector{1, 2}) == 3);
    return jit::arch_for(runtime::gpu(0).properties());
  };
  BOOST_TEST(arch(89, {80, 86, 87}) == "sm_86");
  BOOST_TEST(arch(87, {80, 86, 87}) == "sm_87");
  BOOST_TEST(arch(87, {80, 86}) == "compute_86");
}

BOOST_AUTO_TEST_CASE(automatic_passes_over_a_gpu_that_cannot_be_used) {
  for (const simt::Machine& machine : {simt::Machine{.gpus = {{.arch = 70}}},
                                       {.gpus = {{.arch = 61}}, .nvrtc_archs = {50, 61, 70, 75}},
                                       {.driver_version = 12040}}) {
    simt::install(machine);
    BOOST_TEST(compile(total).target() == Target::cpu);
    BOOST_TEST(run(total, to_device(std::vector{1, 2})) == 3);
  }
  simt::install();
  simt::fail_call(0, "cuDevicePrimaryCtxRetain");  // As when another process has it to itself.
  BOOST_TEST(compile(total).target() == Target::cpu);
  BOOST_TEST(compile(total, {Target::cuda})(std::vector{1, 2}) == 3);
  BOOST_TEST(compile(total).target() == Target::cuda);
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

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
