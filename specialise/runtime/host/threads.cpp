// A parallel loop must not be slower than a plain one just because the machine is busy. An OpenMP region would be: it
// ends only when each of its threads has had a turn on a core, which takes milliseconds if another process is there.
//
// So here the caller runs the loop's tasks itself, and *offers* the loop to helper threads. A helper that is running
// accepts, and takes tasks from the same counter. When no task is left, the caller withdraws each offer that has not
// been accepted, and waits only for the tasks that have begun.
//
// That wait would still be long if the system took a helper's core away in the middle of a task. It does that to a
// thread that has run for too long, so a helper gives up its core of its own accord before then, between two tasks.
// If no other thread wants the core, this costs one system call.
#include "specialise/runtime/host/threads.hpp"

#include <immintrin.h>
#include <linux/futex.h>
#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <strings.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <climits>
#include <cstdint>
#include <cstdlib>
#include <span>

#include "staging/ir/float_mode.hpp"

namespace kiln::runtime {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

/// How long a helper works before it lets other threads have its core. Linux grants at least 0.7 ms at a time.
constexpr Clock::duration stint = 500us;

/// How long a thread that watches for something keeps its core from others.
constexpr Clock::duration yield_period = 4us;

/// How long a caller watches an unfinished task before it sleeps, which frees its core for the helper that has the
/// task.
constexpr Clock::duration callers_patience = 200us;

/// How long a helper watches for the next loop before it sleeps. Waking it takes as long as a small loop does.
Clock::duration helpers_patience() {
  const char* const policy = std::getenv("OMP_WAIT_POLICY");
  if (policy != nullptr && strcasecmp(policy, "passive") == 0) return 0ms;
  if (policy != nullptr && strcasecmp(policy, "active") == 0) return Clock::duration::max();
  return 1ms;
}

/// Watches a condition for some time without sleeping, and says whether it came true.
template <class Condition>
bool watch(Clock::duration patience, const Condition& holds) {
  if (holds()) return true;
  const Clock::time_point start = Clock::now();
  for (Clock::time_point yielded = start; !holds();) {
    const Clock::time_point now = Clock::now();
    if (now - start >= patience) return false;
    if (now - yielded < yield_period) {
      _mm_pause();
    } else {
      sched_yield();
      yielded = Clock::now();
    }
  }
  return true;
}

/// Lets threads sleep until another has changed something. Unlike a condition variable it has no lock, so a thread
/// that rings never waits for one that has lost its core.
class Bell {
 public:
  /// Sleeps until the next ring, unless the condition holds. It may also return for no reason.
  template <class Condition>
  void sleep_unless(const Condition& holds) {
    const std::uint32_t seen = word_.fetch_or(1) | 1;
    if (!holds()) syscall(SYS_futex, &word_, FUTEX_WAIT_PRIVATE, seen, nullptr);
  }

  void ring() {
    std::uint32_t seen = word_;
    if (seen % 2 == 0 || !word_.compare_exchange_strong(seen, seen + 1)) return;
    syscall(SYS_futex, &word_, FUTEX_WAKE_PRIVATE, INT_MAX);
  }

 private:
  std::atomic<std::uint32_t> word_ = 0;  ///< Odd while someone may be asleep. Each ring that wakes adds one.
};

/// One call of `deal`. It lies on the caller's stack.
struct alignas(64) Loop {
  void (*run)(const void* closure, Index task);
  const void* closure;
  Index count;
  std::atomic<Index> next = 0;

  /// Runs the next task, unless all have been taken.
  bool advance() {
    const Index task = next.fetch_add(1, std::memory_order_relaxed);
    if (task >= count) return false;
    run(closure, task);
    return true;
  }
};

/// The cores on which helpers may run: those of the caller and of the main thread. Under `OMP_PROC_BIND`, OpenMP has
/// tied each of these to one core, so its places count too.
cpu_set_t usable_cores() {
  cpu_set_t cores = {};
  cpu_set_t of_main = {};
  sched_getaffinity(0, sizeof cores, &cores);
  sched_getaffinity(getpid(), sizeof of_main, &of_main);
  CPU_OR(&cores, &cores, &of_main);
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::array<int, CPU_SETSIZE> members = {};
    const int count = omp_get_place_num_procs(place);
    if (count > std::ssize(members)) continue;
    omp_get_place_proc_ids(place, members.data());
    for (const int core : std::span(members).first(count)) CPU_SET(core, &cores);
  }
  return cores;
}

/// A thread that works on the loops that it is offered, one at a time. It lives as long as the process.
class alignas(64) Helper {
 public:
  /// False if the helper is in another loop's service, or the system refuses to start its thread.
  bool offer(Loop& loop) {
    std::uintptr_t seen = state_.load(std::memory_order_relaxed);
    if ((seen != idle && seen != unborn) || !state_.compare_exchange_strong(seen, offered(loop))) return false;
    if (seen == idle) {
      bell_.ring();
    } else if (!start_thread()) {
      state_ = unborn;
      return false;
    }
    return true;
  }

  /// After this the helper does not touch the loop again.
  void withdraw(const Loop& loop) {
    const auto has_left = [&] {
      std::uintptr_t seen = state_;
      return seen == offered(loop) ? state_.compare_exchange_strong(seen, idle) : seen != accepted(loop);
    };
    if (watch(callers_patience, has_left)) return;
    while (!has_left()) bell_.sleep_unless(has_left);
  }

 private:
  // The state is one of these two, or the address of a loop with its lowest bit set while the helper works on it.
  static constexpr std::uintptr_t unborn = 0;
  static constexpr std::uintptr_t idle = 2;
  static std::uintptr_t offered(const Loop& loop) { return reinterpret_cast<std::uintptr_t>(&loop); }
  static std::uintptr_t accepted(const Loop& loop) { return offered(loop) + 1; }

  bool start_thread() {
    patience_ = helpers_patience();
    pthread_t thread = {};
    const auto body = [](void* self) -> void* { static_cast<Helper*>(self)->serve(); };
    if (pthread_create(&thread, nullptr, body, this) != 0) return false;
    const cpu_set_t cores = usable_cores();
    pthread_setaffinity_np(thread, sizeof cores, &cores);
    pthread_setname_np(thread, "kiln");
    pthread_detach(thread);
    return true;
  }

  [[noreturn]] void serve() {
    const ir::DefaultFloatMode mode;  // A new thread starts with the mode of the one that made it.
    const auto has_offer = [&] { return state_ != idle; };
    for (Clock::time_point stint_end = Clock::now() + stint;;) {
      while (!watch(patience_, has_offer)) bell_.sleep_unless(has_offer);
      work_until(stint_end);
      if (Clock::now() < stint_end) continue;
      sched_yield();
      stint_end = Clock::now() + stint;
    }
  }

  /// Accepts the offer if it still stands. If the time runs out before the tasks do, it stands again afterwards.
  void work_until(Clock::time_point end) {
    std::uintptr_t seen = state_;
    if (seen == idle || !state_.compare_exchange_strong(seen, seen + 1)) return;
    Loop& loop = *reinterpret_cast<Loop*>(seen);
    bool more = loop.advance();
    while (more && Clock::now() < end) more = loop.advance();
    state_ = more ? seen : idle;
    bell_.ring();
  }

  std::atomic<std::uintptr_t> state_ = unborn;
  Bell bell_;
  Clock::duration patience_ = {};
};

/// All callers share these. They have no destructor to run, so a global's destructor can still use them.
constinit std::array<Helper, CPU_SETSIZE> helpers = {};

/// The child of a `fork` has only the thread that forked, so it starts helpers of its own when it needs them.
[[gnu::constructor]] void forget_helpers_after_fork() {
  pthread_atfork(nullptr, nullptr, [] { std::construct_at(&helpers); });
}

const Index cores_at_start = omp_get_num_procs();

}  // namespace

Index available_threads() {
  if (omp_get_active_level() >= omp_get_max_active_levels()) return 1;
  return std::min(omp_get_max_threads(), omp_get_thread_limit());
}

void deal(Index threads, Index count, void (*run)(const void* closure, Index task), const void* closure) noexcept {
  Loop loop = {run, closure, count};
  // Several callers may each ask for a few threads. Together they can then have as many helpers as fill the machine.
  const Index most = std::min<Index>(std::max(threads, cores_at_start), omp_get_thread_limit());
  const auto candidates = std::span(helpers).first(std::clamp<Index>(most - 1, 0, std::ssize(helpers)));
  Index wanted = std::min(threads, count) - 1;
  std::size_t asked = 0;
  do {
    // Helpers that served another caller at first may have become free.
    for (std::size_t k = 0; k < candidates.size() && wanted > 0 && loop.next < count - 1; ++k) {
      if (!candidates[k].offer(loop)) continue;
      --wanted;
      asked = std::max(asked, k + 1);
    }
  } while (loop.advance());
  for (Helper& helper : candidates.first(asked)) helper.withdraw(loop);
}

}  // namespace kiln::runtime
