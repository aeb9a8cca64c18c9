// The CPU target's threads: how many there are, that a call needs none of them, and that they survive `fork`.
#include <fcntl.h>
#include <omp.h>
#include <sched.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <thread>

#include "specialise/jit/memory_cache.hpp"
#include "specialise/runtime/host/threads.hpp"
#include "tests/runtime/fixtures.hpp"
#include "tests/runtime/programs.hpp"
#include "tests/runtime/teams.hpp"
#include "tests/support/companion.hpp"

namespace kiln::test {
namespace {

boost::test_tools::assertion_result child_may_start_threads(boost::unit_test::test_unit_id /*test*/) {
#ifdef __SANITIZE_THREAD__
  boost::test_tools::assertion_result allowed(false);
  allowed.message() << "ThreadSanitizer allows no new threads after a fork";
  return allowed;
#else
  return true;
#endif
}

/// Whether `check` holds in the child of a `fork`. A child that hangs is ended after a minute.
bool holds_in_child(const std::function<bool()>& check) {
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGALRM, SIG_DFL);
    alarm(60);
    try {
      _exit(check() ? 0 : 1);
    } catch (...) {
      _exit(2);
    }
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

/// Every CPU algorithm that has threads, on enough elements for all of them, with answers from plain loops.
class Workload {
 public:
  Workload() {
    for (Index i = 0; i < size; ++i) {
      xs_[i] = static_cast<int>(i * 7919 % 1001) - 500;
      prefixes_[i] = total_ += xs_[i];
      if (xs_[i] > 0) kept_.push_back(xs_[i]);
      scattered_[i * 7 % size] += xs_[i];
      bins_[i % 8] += xs_[i];
    }
    sorted_ = xs_;
    std::ranges::sort(sorted_);
  }

  [[nodiscard]] bool is_right() const {
    const auto [total, prefixes, kept, scattered, bins, sorted] = kernel_(xs_);
    using std::ranges::equal;
    return total == total_ && equal(prefixes, prefixes_) && equal(kept, kept_) && equal(scattered, scattered_) &&
           equal(bins, bins_) && equal(sorted, sorted_);
  }

 private:
  static constexpr Index size = 300'000;
  static constexpr auto function = [](Ints xs) {
    const auto spread = [&](Index room, Index step) {
      return permute(fill(room, 0), xs, [&](Code<Index> i) { return i * step % room; }, std::plus{});
    };
    return std::tuple{sum(xs), inclusive_scan(xs, std::plus{}), positives(xs), spread(size, 7), spread(8, 1), sort(xs)};
  };

  detail::KernelOf<decltype(function)> kernel_ = compile(function, on_cpu);
  std::vector<int> xs_ = std::vector(size, 0);
  int total_ = 0;
  std::vector<int> prefixes_ = xs_;
  std::vector<int> kept_;
  std::vector<int> scattered_ = xs_;
  std::vector<int> bins_ = std::vector(8, 0);
  std::vector<int> sorted_;
};

/// The system's numbers for kiln's helper threads in this process.
std::vector<pid_t> helper_threads() {
  std::vector<pid_t> helpers;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    std::ifstream(thread.path() / "comm") >> name;
    if (name == "kiln") helpers.push_back(std::stoi(thread.path().filename()));
  }
  return helpers;
}

int own_cores() {
  cpu_set_t cores = {};
  sched_getaffinity(0, sizeof cores, &cores);
  return CPU_COUNT(&cores);
}

struct Probed {
  int threads = 0;
  int nested = 0;
  int cores_of_helper = 0;
  int sum_at_exit = 0;
};

/// What threads_probe.cpp prints under these OpenMP settings and no others.
Probed probe(std::vector<std::string> settings) {
  settings.emplace_back("KILN_TARGET=cpu");
  std::vector<char*> environment;
  for (std::string& setting : settings) environment.push_back(setting.data());
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with("OMP_")) environment.push_back(*entry);
  }
  environment.push_back(nullptr);

  const Folder folder;
  const std::filesystem::path output = folder.path() / "output";
  std::string program = companion("runtime/threads-probe");
  int status = -1;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(), O_WRONLY | O_CREAT, 0600);
  std::array<char*, 2> arguments = {program.data()};
  if (pid_t child = 0;
      posix_spawn(&child, program.c_str(), &actions, nullptr, arguments.data(), environment.data()) == 0) {
    waitpid(child, &status, 0);
  }
  posix_spawn_file_actions_destroy(&actions);
  BOOST_TEST(status == 0);
  Probed found;
  std::ifstream(output) >> found.threads >> found.nested >> found.cores_of_helper >> found.sum_at_exit;
  return found;
}

BOOST_AUTO_TEST_SUITE(threads)

BOOST_AUTO_TEST_CASE(each_task_runs_once_and_may_wait_for_earlier_ones) {
  for (const Index threads : {1, 2, 5}) {
    for (const Index count : {0, 1, 2, 3, 100}) {
      std::vector<Index> order;
      std::atomic<Index> turn = 0;
      deal(threads, count, [&](Index task) {
        while (turn != task) std::this_thread::yield();
        order.push_back(task);
        ++turn;
      });
      BOOST_TEST(order == counting<Index>(count));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_loop_has_as_many_threads_as_it_asks_for) {
  BOOST_TEST(all_meet(5));
  std::atomic<int> inside = 0;
  std::atomic<bool> crowded = false;
  deal(2, 200, [&](Index /*task*/) {
    if (++inside > 2) crowded = true;
    std::this_thread::sleep_for(std::chrono::microseconds(100));
    --inside;
  });
  BOOST_TEST(!crowded);
}

// A signal handler that never returns stands for a core that never comes back.
BOOST_AUTO_TEST_CASE(a_call_does_not_wait_for_helpers_that_cannot_run,
                     *boost::unit_test::precondition(child_may_start_threads)) {
  const Workload workload;
  BOOST_TEST(holds_in_child([&] {
    const Threads threads(4);
    if (!all_meet(4)) return false;
    static std::atomic<std::size_t> stopped = 0;
    std::signal(SIGUSR1, [](int /*signal*/) {
      for (++stopped;;) pause();
    });
    const std::vector<pid_t> helpers = helper_threads();
    for (const pid_t helper : helpers) tgkill(getpid(), helper, SIGUSR1);
    while (stopped < helpers.size()) std::this_thread::yield();
    return helpers.size() == 3 && workload.is_right();
  }));
}

BOOST_AUTO_TEST_CASE(callers_share_the_helpers) {
  const Workload workload;
  const std::size_t before = helper_threads().size();
  std::atomic<int> right = 0;
  {
    std::array<std::jthread, 4> callers;
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        const Threads threads(3);
        for (int call = 0; call < 3; ++call) right += workload.is_right() ? 1 : 0;
      });
    }
  }
  BOOST_TEST(right == 12);
  BOOST_TEST(helper_threads().size() <= std::max<std::size_t>({before, 2, std::size_t(own_cores() - 1)}));
}

BOOST_AUTO_TEST_CASE(a_sum_has_the_same_bits_on_any_threads) {
  const auto kernel = compile([](Code<Vector<float>> xs) { return sum(1.0F / (xs + 0.3F)); }, on_cpu);
  const std::vector<float> xs = counting<float>(1'000'003);
  const float first = kernel(xs);
  for (int call = 0; call < 20; ++call) {
    const Threads threads(1 + call % 5);
    BOOST_TEST(kernel(xs) == first);
  }
}

BOOST_AUTO_TEST_CASE(the_child_of_a_fork_starts_helpers_of_its_own,
                     *boost::unit_test::precondition(child_may_start_threads)) {
  const Threads threads(3);
  const Workload workload;
  BOOST_TEST(workload.is_right());
  const auto works_in_parallel = [&] { return workload.is_right() && helper_threads().size() == 2 && all_meet(3); };
  BOOST_TEST(holds_in_child([&] { return works_in_parallel() && holds_in_child(works_in_parallel); }));
  BOOST_TEST(workload.is_right());
}

BOOST_AUTO_TEST_CASE(a_fork_may_come_while_other_threads_use_kiln,
                     *boost::unit_test::precondition(child_may_start_threads)) {
  const Setting target("KILN_TARGET", "cpu");
  const auto program = reify(total);
  const auto kernel = compile(program);
  const DeviceArray<int, 1> ones = to_device(std::vector(400'000, 1));
  const std::array<std::function<bool()>, 3> uses = {[&] {
                                                       const Threads threads(2);
                                                       return kernel(ones) == 400'000;
                                                     },
                                                     [&] { return to_device(ones).data() != ones.data(); },
                                                     [&] {
                                                       jit::memory_cache().clear();
                                                       return compile(program)(std::vector{1, 2}) == 3;
                                                     }};
  const auto all_work = [&] { return std::ranges::all_of(uses, [](const auto& use) { return use(); }); };
  BOOST_REQUIRE(all_work());

  std::atomic<bool> wrong = false;
  std::vector<std::jthread> others;
  for (const auto& use : uses) {
    others.emplace_back([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        if (!use()) wrong = true;
      }
    });
  }
  for (int round = 0; round < 40; ++round) BOOST_REQUIRE(holds_in_child(all_work));
  others.clear();
  BOOST_TEST(!wrong);
}

BOOST_AUTO_TEST_CASE(the_count_follows_omp_set_num_threads, *boost::unit_test::precondition(child_may_start_threads)) {
  const auto kernel = compile(total, on_cpu);
  const std::vector ones(3'000'000, 1);
  for (const int count : {1, 4}) {
    BOOST_TEST(holds_in_child([&] {
      omp_set_num_threads(count);
      return kernel(ones) == 3'000'000 && std::ssize(helper_threads()) == count - 1;
    }));
  }
}

BOOST_AUTO_TEST_CASE(the_count_follows_the_environment) {
  BOOST_TEST(probe({}).threads == own_cores());
  const Probed plain = probe({"OMP_NUM_THREADS=3"});
  BOOST_TEST(plain.threads == 3);
  BOOST_TEST(plain.nested == 1);
  const Probed list = probe({"OMP_NUM_THREADS=4,2"});
  BOOST_TEST(list.threads == 4);
  BOOST_TEST(list.nested == 2);
  BOOST_TEST(probe({"OMP_NUM_THREADS=8", "OMP_THREAD_LIMIT=3"}).threads == 3);
}

BOOST_AUTO_TEST_CASE(helpers_run_where_the_process_may) {
  BOOST_TEST(probe({"OMP_NUM_THREADS=2", "OMP_PROC_BIND=true"}).cores_of_helper == own_cores());
  std::jthread([] {
    cpu_set_t one = {};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    BOOST_TEST(probe({}).threads == 1);
    BOOST_TEST(probe({"OMP_NUM_THREADS=2"}).cores_of_helper == 1);
  }).join();
}

BOOST_AUTO_TEST_CASE(a_globals_destructor_may_call) {
  BOOST_TEST(probe({"OMP_NUM_THREADS=3"}).sum_at_exit == 3'000'000);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
