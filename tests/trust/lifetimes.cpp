// Uses kiln where a process is no longer whole: in a child of `fork`, or in a global's destructor. The argument names
// the case. Each attempt prints one line with its result or its error, which processes_test.cpp judges.
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>

#include <kiln/scheduler.hpp>

#include "specialise/runtime/cuda/driver.hpp"
#include "tests/runtime/programs.hpp"
#include "tests/simt/emulator.hpp"

namespace {

using namespace kiln;
using test::total;

void attempt(std::string_view what, const std::function<int()>& f) {
  try {
    fmt::print("{}: {}\n", what, f());
  } catch (const DeviceError& error) {
    fmt::print("{}: DeviceError: {}\n", what, error.what());
  } catch (const CompileError& error) {
    fmt::print("{}: CompileError: {}\n", what, error.what());
  }
}

/// True in the child. The parent goes on when that has ended, and prints how it did.
bool fork_and_wait() {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);  // A hang must end as a failure.
    return true;
  }
  int status = -1;
  waitpid(child, &status, 0);
  fmt::print("child's status: {}\n", status);
  return false;
}

/// The child returns from here too, and so destroys its copies of all these objects.
void fork_after_work() {
  simt::install();
  const std::vector xs = {1, 2, 3};
  const auto kernel = compile(total, {Target::cuda});
  const Stream stream(Target::cuda);
  const auto array = to_device(xs, stream);
  auto* const address = reinterpret_cast<int*>(detail::Marshal::operand(array).data);  // As if it were the user's own.
  int sum = 0;
  Scheduler scheduler;
  const Job job = scheduler.submit(kernel, in(xs), out(sum));
  job.device();

  if (fork_and_wait()) {
    attempt("call", [&] { return kernel(xs); });
    attempt("call on a stream", [&] { return kernel.on(stream)(array); });
    attempt("compile", [&] { return compile(total, {Target::cuda})(xs); });
    attempt("to_host", [&] { return to_host(array)[0]; });
    attempt("to_device", [&] { return to_device(xs, Target::cuda).size(); });
    attempt("device_view", [&] { return device_view(address, 3).size(); });
    attempt("array.wait", [&] { return array.wait(), 0; });
    attempt("stream.wait", [&] { return stream.wait(), 0; });
    attempt("new stream", [&] { return Stream(Target::cuda).wait(), 0; });
    attempt("submit", [&] { return scheduler.submit(kernel, in(xs), out(sum)), 0; });
    attempt("job.wait", [&] { return job.wait(), 0; });
    attempt("scheduler.wait", [&] { return scheduler.wait(), 0; });
    trim_memory();
    attempt("automatic", [&] { return compile(total)(xs); });
    attempt("new scheduler", [&] { return Scheduler().submit(total, in(xs), out(sum)).wait(), sum; });
  } else {
    attempt("parent", [&] { return job.wait(), sum + kernel(array); });
  }
}

void fork_after_the_users_own_cuda() {
  simt::install();
  cu::driver().init(0);
  if (fork_and_wait()) attempt("compile", [] { return compile(total, {Target::cuda})(std::vector{1, 2, 3}); });
}

/// Compiles with the real NVRTC, which needs no GPU.
int kernels_for_a_gpu(int addend) {
  const auto add = [=](test::Ints xs) { return xs + addend; };
  return static_cast<int>(compile(add, {Target::cuda, "sm_90"}).report().kernels);
}

/// It is made before NVRTC is loaded, and so destroyed after NVRTC's own globals.
struct AtExit {
  AtExit() = default;
  AtExit(const AtExit&) = delete;
  AtExit& operator=(const AtExit&) = delete;
  ~AtExit() {
    if (!is_armed) return;
    attempt("known kernel", [] { return kernels_for_a_gpu(1); });
    attempt("new kernel", [] { return kernels_for_a_gpu(2); });
    attempt("cpu", [] { return compile(total, {Target::cpu})(std::vector{1, 2, 3}); });
  }

  bool is_armed = false;
} at_exit;

}  // namespace

int main(int argc, char** argv) {
  const std::string_view name = argc > 1 ? argv[1] : "";
  if (name == "fork") fork_after_work();
  if (name == "fork-after-own-cuda") fork_after_the_users_own_cuda();
  if (name == "exit") at_exit.is_armed = kernels_for_a_gpu(1) == 1;
}
