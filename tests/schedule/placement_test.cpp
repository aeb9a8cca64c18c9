// Where and when jobs run, and what they cost in copies and memory.
#include <deque>
#include <future>

#include "specialise/jobs/dispatcher.hpp"
#include "tests/libraries/transfers.hpp"
#include "tests/schedule/machine.hpp"

namespace kiln::test {
namespace {

using namespace std::chrono_literals;

/// A dispatcher for two devices, in made-up time. By its rating the first is twice as fast: 1 ms for a job.
struct Desk {
  jobs::Task& add() {
    jobs::Task& task = tasks.emplace_back();
    task.serial = tasks.size();
    task.record = record;
    task.bytes = 1'000'000;
    task.candidates = {0, 1};
    dispatcher.place(task, now);
    return task;
  }

  /// Runs a job to its end, where it takes as long as `seconds` says. Gives its device.
  std::size_t run(std::array<double, 2> seconds) {
    const std::size_t device = *add().device;
    dispatcher.end(dispatcher.start(device, now), seconds[device]);
    return device;
  }

  std::array<double, 2> copy_seconds = {};
  jobs::Dispatcher dispatcher{std::array<jobs::Rating, 2>{{{0, 1e9}, {0, 0.5e9}}},
                              [this](const jobs::Task&, std::size_t device) { return copy_seconds[device]; }};
  std::shared_ptr<jobs::Record> record = dispatcher.new_record();
  std::deque<jobs::Task> tasks;
  jobs::Clock::time_point now = jobs::Clock::time_point(1h);
};

BOOST_FIXTURE_TEST_SUITE(dispatching, Desk)

BOOST_AUTO_TEST_CASE(queues_fill_in_proportion_to_speed) {
  for (int k = 0; k < 300; ++k) add();
  BOOST_TEST(dispatcher.queued(0) == 200U);
  BOOST_TEST(dispatcher.queued(1) == 100U);
}

BOOST_AUTO_TEST_CASE(copies_count) {
  copy_seconds = {0.9e-3, 0};
  BOOST_TEST(run({1e-3, 2e-3}) == 0U);
  copy_seconds = {1.1e-3, 0};
  BOOST_TEST(run({1e-3, 2e-3}) == 1U);
}

BOOST_AUTO_TEST_CASE(measurement_overrules_the_rating) {
  int runs = 0;
  while (runs < 100 && run({0.1, 0.01}) == 0) ++runs;
  BOOST_TEST(runs > 16, "a trial waits until it costs little");
  BOOST_TEST(runs < 100);
  for (int k = 0; k < 10; ++k) BOOST_TEST(run({0.1, 0.01}) == 1U);
}

BOOST_AUTO_TEST_CASE(a_slow_first_run_is_forgiven) {
  BOOST_TEST(run({0.5, 0.5}) == 0U);
  BOOST_TEST(add().forecast.compute == 1e-3, boost::test_tools::tolerance(1e-9));
}

BOOST_AUTO_TEST_CASE(queued_jobs_leave_a_device_that_is_late) {
  for (int k = 0; k < 30; ++k) add();
  dispatcher.start(0, now);
  dispatcher.reconsider(now + 1s);
  BOOST_TEST(dispatcher.queued(0) == 0U);
  BOOST_TEST(dispatcher.start(1, now).serial == 2U);
}

BOOST_AUTO_TEST_SUITE_END()

/// A staged function that gives its argument, and runs `hook` in the middle of its work.
auto copying(std::function<void(const LibraryLaunch&)> hook) {
  const auto launch = [hook](const LibraryLaunch& call) {
    hook(call);
    const Word* const from = call.arguments[0].as<Word>();
    const Index count = call.results[0].shape[0];
    if (call.device.target == Target::cpu) return void(std::copy_n(from, count, call.results[0].as<Word>()));
    upload(call.results[0].as<Word>(), download(from, count, call.stream), call.stream);
  };
  const Library<Vector<Word>(Vector<Word>)> library({.name = "copy", .launch = launch});
  return reify([&](StagedWords xs) { return library_call(library, xs.size(), xs); });
}

/// Holds a job in the middle of its work. It gives up in the end, so that a fault is a failure and not a hang.
class Gate {
 public:
  auto function() {
    return copying([this](const LibraryLaunch& call) {
      stream_ = call.stream;
      entered_.set_value();
      if (opened_.get_future().wait_for(60s) != std::future_status::ready) throw Error("the gate stayed shut");
    });
  }

  /// Waits for the job, and gives its stream.
  CUstream_st* entered() {
    BOOST_REQUIRE((entered_.get_future().wait_for(60s) == std::future_status::ready));
    return stream_;
  }

  void open() { opened_.set_value(); }

 private:
  std::promise<void> entered_;
  std::promise<void> opened_;
  CUstream_st* stream_ = nullptr;
};

BOOST_FIXTURE_TEST_SUITE(placement, ThreeGpus)

BOOST_AUTO_TEST_CASE(devices_describes_the_machine) {
  const std::vector<DeviceInfo> all = devices();
  BOOST_REQUIRE(all.size() == 4U);
  BOOST_TEST(all[1].name == "GPU 1 (large)");
  BOOST_TEST(all[1].processors == 4);
  BOOST_TEST(all[1].capability == 90);
  BOOST_TEST(all[0].memory_bytes == 1U << 20);
  BOOST_TEST(all[0].budget_bytes == 7U << 17);
  BOOST_TEST(all[3].target == Target::cpu);
  BOOST_TEST(Scheduler().devices() == all);
}

BOOST_AUTO_TEST_CASE(independent_jobs_run_at_once_on_all_devices) {
  Words xs = {1, 2};
  std::array<Gate, 4> gates;
  std::vector<Words> results(4, Words(2));
  Scheduler scheduler;
  for (std::size_t k = 0; k < 4; ++k) {
    scheduler.on(scheduler.devices()[k]).submit(gates[k].function(), in(xs), out(results[k]));
  }
  for (Gate& gate : gates) gate.entered();
  for (Gate& gate : gates) gate.open();
  scheduler.wait();
  for (const Words& result : results) BOOST_TEST(result == xs);
}

BOOST_AUTO_TEST_CASE(a_job_uploads_computes_and_downloads_while_another_computes) {
  for (const DeviceInfo& device : {devices()[1], devices()[3]}) {
    Words xs = {1, 2};
    Words ys = {3, 4};
    Gate gate;
    CUstream_st* stream = nullptr;
    Scheduler scheduler({device});
    scheduler.submit(gate.function(), inout(xs));
    CUstream_st* const held = gate.entered();
    scheduler.submit(copying([&](const LibraryLaunch& call) { stream = call.stream; }), inout(ys));
    scheduler.submit(mix, inout(ys), in(ys), 2).wait();
    BOOST_TEST(ys == (Words{10, 11}));
    BOOST_TEST((stream != held) == (device.target == Target::cuda));
    gate.open();
    scheduler.wait();
  }
}

BOOST_AUTO_TEST_CASE(data_stays_between_jobs) {
  Scheduler scheduler;
  const Scheduler::Pinned gpu = scheduler.on(Target::cuda, 1);
  Words xs(100, 1);
  const Words ys(100, 1);
  const std::size_t uploads = simt::call_count("cuMemcpyHtoDAsync_v2");
  std::vector<Job> chain;
  for (int k = 0; k < 5; ++k) chain.push_back(gpu.submit(mix, inout(xs), in(ys), 2));
  const Job on_a_part = gpu.submit(mix, inout(std::span(xs).subspan(10, 20)), in(std::span(ys).first(20)), 2);
  const Job on_the_whole = gpu.submit(mix, inout(xs), in(ys), 1);
  on_the_whole.device();
  BOOST_TEST(xs == ys, "nothing comes back before a wait");
  on_the_whole.wait();
  BOOST_TEST(xs[9] == 64U);
  BOOST_TEST(xs[10] == 128U);
  BOOST_TEST(simt::call_count("cuMemcpyHtoDAsync_v2") - uploads == 2U);
  BOOST_TEST(on_a_part.times().upload.count() == 0);
  BOOST_TEST(on_the_whole.times().download.count() > 0);
  for (const Job& job : chain) {
    const Job::Times times = job.times();
    BOOST_TEST((times.upload.count() > 0) == (&job == chain.data()));
    BOOST_TEST(times.queued.count() > 0);
    BOOST_TEST(times.compute.count() > 0);
    BOOST_TEST(times.download.count() == 0);
  }
}

BOOST_AUTO_TEST_CASE(a_job_goes_to_the_fastest_device_or_to_its_data) {
  Words xs(1 << 16, 1);
  const Words ys = xs;
  const auto copy = copying([](const LibraryLaunch& /*call*/) {});
  BOOST_TEST(Scheduler().on(Target::cuda).submit(copy, inout(xs)).device().ordinal == 1);
  BOOST_TEST(Scheduler().submit(copy, inout(std::span(xs).first(10))).device().target == Target::cpu);

  Scheduler scheduler;
  scheduler.on(Target::cuda, 0).submit(mix, inout(xs), in(ys), 1);
  BOOST_TEST(scheduler.on(Target::cuda).submit(copy, inout(xs)).device().ordinal == 0);
}

BOOST_AUTO_TEST_CASE(a_kernel_runs_only_on_its_target) {
  Scheduler scheduler;
  Words xs = {1, 2};
  for_each(all_targets, [&](const Options& options) {
    const auto kernel = compile(mix, options);
    const bool on_gpu = options.target == Target::cuda;
    BOOST_TEST((scheduler.submit(kernel, inout(xs), in(xs), 1).device().target == Target::cuda) == on_gpu);
    const Job astray = scheduler.on(on_gpu ? Target::cpu : Target::cuda).submit(kernel, inout(xs), in(xs), 1);
    BOOST_CHECK_EXCEPTION(astray.wait(), DeviceError, says({"placement_test.cpp:", "no code for"}));
  });
  BOOST_TEST(xs == (Words{12, 12}));
  BOOST_CHECK_EXCEPTION(scheduler.on(Target::cuda, 7).submit(mix, inout(xs), in(xs), 1).wait(), DeviceError,
                        says({"no cuda device 7"}));
}

BOOST_AUTO_TEST_CASE(the_environment_confines_staged_functions) {
  with_each_target([](Target target) {
    Words xs = {1, 2};
    const Job job = Scheduler().submit(mix, inout(xs), in(xs), 1);
    BOOST_TEST((job.device().target == Target::cuda) == (target == Target::cuda));
    BOOST_TEST(xs == (Words{3, 3}));
  });
}

BOOST_AUTO_TEST_CASE(a_budget_is_kept_by_evicting) {
  constexpr std::size_t length = 4096;
  constexpr std::size_t budget = 4 * length * sizeof(Word);
  std::vector<Words> arrays(12, Words(length, 1));
  trim_memory();
  const std::size_t before = simt::resources().device_bytes;
  std::size_t most = 0;  // A library's launches take turns.
  const auto watch = copying([&](const LibraryLaunch&) { most = std::max(most, simt::resources().device_bytes); });
  Scheduler scheduler(with_budgets({budget}));
  for (int round = 0; round < 3; ++round) {
    for (Words& xs : arrays) {
      scheduler.submit(mix, inout(xs), in(xs), 1);
      scheduler.submit(watch, inout(xs));
    }
  }
  scheduler.wait();
  for (const Words& xs : arrays) BOOST_TEST(xs == Words(length, 8));
  BOOST_TEST(most - before >= budget / 2);
  BOOST_TEST(most - before <= budget + budget / 8);
}

BOOST_AUTO_TEST_CASE(a_job_goes_where_it_fits_or_fails) {
  Words xs(1000, 1);
  Scheduler scheduler(with_budgets({100, 7999, 8000, 100}));
  BOOST_TEST(scheduler.submit(mix, inout(xs), in(xs), 1).device().ordinal == 2);
  const Job too_large = scheduler.submit(mix, inout(xs), in(Words(1000, 1)), 1);
  BOOST_CHECK_EXCEPTION(too_large.wait(), DeviceError, says({"12000 bytes", "budget is 8000", "the CPU"}));
  BOOST_TEST(xs == Words(1000, 2));

  const auto sorting = specialise([](StagedWords ys) { return sort(ys); }, {1000}, {.target = Target::cpu});
  const std::size_t needed = 8000 + sorting.report().scratch_bytes;
  BOOST_CHECK_THROW(Scheduler(with_budgets({0, 0, 0, needed - 1})).submit(sorting, inout(xs)).wait(), DeviceError);
  Scheduler(with_budgets({0, 0, 0, needed})).submit(sorting, inout(xs)).wait();
}

BOOST_AUTO_TEST_CASE(a_gpu_that_runs_out_of_memory_is_emptied_or_left) {
  constexpr std::size_t length = 1 << 15;  // An eighth of the small GPU, of which five are taken.
  const DeviceVector<Word> taken({5 * length}, Target::cuda);
  std::vector<Words> arrays(4, Words(length, 1));
  const auto copy = copying([](const LibraryLaunch& /*call*/) {});
  Scheduler scheduler({devices()[0], devices()[3]}, {.target = Target::cuda});
  for (Words& xs : arrays) BOOST_TEST(scheduler.submit(copy, inout(xs)).device() == devices()[0]);
  scheduler.wait();
  for (const Words& xs : arrays) BOOST_TEST(xs == Words(length, 1));

  Words large(2 * length, 1);
  BOOST_CHECK_EXCEPTION(scheduler.submit(copy, inout(large)).wait(), DeviceError, says({"out of memory"}));
  Scheduler two({devices()[0], devices()[2]});
  BOOST_TEST(two.submit(copy, inout(large)).device().ordinal == 2);
}

BOOST_AUTO_TEST_CASE(a_job_goes_to_where_its_library_is) {
  int deinits = 0;
  Words xs(1 << 16, 1);
  Scheduler scheduler;
  {
    const auto init = [](LibraryDevice device) -> void* {
      if (device.target == Target::cuda) throw LibraryUnavailable("it is for the CPU");
      return nullptr;
    };
    const Library<Vector<Word>(Vector<Word>)> sevens(
        {.name = "sevens",
         .init = init,
         .deinit = [&](void* /*state*/) { ++deinits; },
         .launch =
             [](const auto& call) { std::fill_n(call.results[0].template as<Word>(), call.results[0].shape[0], 7); }});
    scheduler.on(Target::cuda, 1).submit(shifted, inout(xs), 0);
    const Job job = scheduler.submit([&](StagedWords ys) { return library_call(sevens, ys.size(), ys); }, inout(xs));
    job.wait();
    BOOST_TEST(job.device().target == Target::cpu);
  }
  BOOST_TEST(xs == Words(1 << 16, 7));
  BOOST_TEST(deinits == 1, "the scheduler does not keep a library open");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
