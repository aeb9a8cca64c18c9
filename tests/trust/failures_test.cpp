// Everything that a typical program depends on fails in turn. Each failure is a `kiln::Error` or costs only speed,
// leaks nothing, and leaves the program working. The counts are printed.
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include "specialise/jit/disk_cache.hpp"
#include "specialise/jit/files.hpp"
#include "tests/runtime/posing.hpp"
#include "tests/support/companion.hpp"
#include "tests/trust/host.hpp"
#include "tests/trust/typical.hpp"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;

struct Trial {
  std::string what;
  std::function<void(std::size_t)> arm;  ///< Makes something fail after so many have passed.
  std::function<bool()> disarm;          ///< False if it has failed.
  std::function<int()> program;
  std::function<void()> reset = forget_everything;
  std::size_t stride = 1;
};

struct Held {
  host::Holdings host = host::holdings();
  simt::Resources gpu = simt::resources();

  bool operator==(const Held&) const = default;

  friend std::ostream& operator<<(std::ostream& out, const Held& held) {
    return out << held.host << ", " << held.gpu.allocations << " GPU allocations, " << held.gpu.handles << " handles";
  }
};

enum class Outcome : std::uint8_t { not_reached, absorbed, thrown, wrong };

Outcome attempt(const Trial& trial, std::size_t position) {
  trial.arm(position);
  try {
    const int answer = trial.program();
    const bool reached = !trial.disarm();
    return answer != Typical::right_answer ? Outcome::wrong : reached ? Outcome::absorbed : Outcome::not_reached;
  } catch (const Error&) {
    return trial.disarm() ? Outcome::wrong : Outcome::thrown;
  } catch (const std::exception&) {
    trial.disarm();
    return Outcome::wrong;
  }
}

/// Gives the count of failures.
std::size_t fail_in_turn(const Trial& trial,
                         const std::function<bool(const Held&, const Held&)>& is_clean = std::equal_to{}) {
  // The system's libraries keep some memory from their first use, and from the first exception.
  attempt(trial, 0);
  trial.reset();
  for (int warm_up = 0; warm_up < 2; ++warm_up) {
    BOOST_REQUIRE(trial.program() == Typical::right_answer);
    trial.reset();
  }
  std::size_t injected = 0;
  std::size_t thrown = 0;
  std::size_t survived = 0;
  for (std::size_t position = 0;; position += trial.stride) {
    const Held before;
    const Outcome outcome = attempt(trial, position);
    const bool works_next = trial.program() == Typical::right_answer;
    trial.reset();
    const Held after;
    if (outcome == Outcome::not_reached) break;
    ++injected;
    thrown += outcome == Outcome::thrown ? 1 : 0;
    if (outcome != Outcome::wrong && works_next && is_clean(before, after)) {
      ++survived;
    } else {
      BOOST_ERROR(trial.what << ", failure " << position << ": "
                             << (outcome == Outcome::wrong ? "a wrong answer or exception; " : "")
                             << (works_next ? "" : "the next call is wrong; ") << "held " << before << ", then "
                             << after);
      BOOST_REQUIRE(injected - survived < 10);
    }
  }
  fmt::print("{}: {} failures injected, {} survived ({} as errors)\n", trial.what, injected, survived, thrown);
  return injected;
}

struct Sheltered : Posing {
  Sheltered() {
    cu::install_driver(&host::sheltered_driver());
    nvrtc::install_library(&host::sheltered_nvrtc());
  }
};

/// The compiler's path has spaces, quotes and a newline.
struct StandIn : ColdStart {
  StandIn() { fs::copy(companion("trust/stand_in_compiler.sh"), tools.path() / "c++"); }

  Setting compiler{"KILN_CXX", tools.path() / "c++"};
  fs::path plan = tools.path() / "plan";
};

Trial allocation_trial(std::string what, host::Memory kind, std::function<int()> program) {
  return {std::move(what), [kind](std::size_t position) { host::fail_allocation(kind, position); },
          host::cancel_failure, std::move(program)};
}

int add_one(Target target) {
  return compile([](Ints xs) { return xs + 1; }, {.target = target})(std::array{41})[0];
}

}  // namespace

BOOST_AUTO_TEST_SUITE(failures)

// Each round has a machine of its own, so it begins with cuInit, and a cache that keeps nothing, so NVRTC runs.
BOOST_FIXTURE_TEST_CASE(each_call_to_the_driver_and_to_nvrtc_from_a_cold_start, Posing) {
  const Setting no_cache("KILN_CACHE_MIB", "0");
  const auto reset = [] {
    forget_everything();
    simt::install();
  };
  // A device is never destroyed, and keeps an event for its default stream.
  const auto is_clean = [](const Held& before, const Held& after) {
    return after.gpu.allocations == before.gpu.allocations && after.gpu.handles <= before.gpu.handles + 1 &&
           after.host.files == before.host.files && after.host.libraries == before.host.libraries;
  };
  const Trial trial = {"driver and NVRTC", [](std::size_t position) { simt::fail_call(position); },
                       simt::cancel_failure, [] { return Typical(Target::cuda)(); }, reset};
  BOOST_TEST(fail_in_turn(trial, is_clean) > 100);
}

BOOST_FIXTURE_TEST_CASE(each_allocation_of_a_call, Sheltered) {
  for (const Target target : all_targets) {
    std::optional<Typical> typical(target);
    for (const host::Memory kind : {host::Memory::arrays, host::Memory::objects}) {
      const char* what = kind == host::Memory::arrays ? "arrays" : "objects";
      Trial trial =
          allocation_trial(fmt::format("{} of calls on {}", what, name_of(target)), kind, [&] { return (*typical)(); });
      // A module remembers some batches of launches, with addresses that differ from round to round.
      trial.reset = [&] {
        typical.reset();
        forget_everything();
        typical.emplace(target);
        trim_memory();
      };
      BOOST_TEST(fail_in_turn(trial) > 0);
    }
  }
}

BOOST_FIXTURE_TEST_CASE(allocations_while_planning_and_loading, Sheltered) {
  const auto program = reify([](Ints xs) { return sum(xs * xs) + (Typical::right_answer - 25); });
  for (const Target target : compiled_targets) {
    Trial trial = allocation_trial(fmt::format("objects of compiling for {}", name_of(target)), host::Memory::objects,
                                   [&] { return compile(program, {.target = target})(std::array{3, 4}); });
    trial.stride = is_large_run() ? 1 : 7;
    BOOST_TEST(fail_in_turn(trial) > 10);
  }
}

// Tracing runs the user's code, whose exceptions pass through it. So its own `std::bad_alloc` does too.
BOOST_AUTO_TEST_CASE(each_allocation_while_tracing) {
  const auto trace_and_evaluate = [] {
    try {
      const auto is_even = [](Code<int> x) { return x % 2 == 0; };
      return evaluate([&](Ints xs) { return sum(filter(xs, is_even)); }, std::array{1, Typical::right_answer});
    } catch (const std::bad_alloc& error) {
      throw Error(error.what());
    }
  };
  BOOST_TEST(fail_in_turn(allocation_trial("objects of tracing", host::Memory::objects, trace_and_evaluate)) > 100);
}

BOOST_FIXTURE_TEST_CASE(each_run_of_the_host_compiler_in_each_way, StandIn) {
  for (const char* how : {"refuses", "dies", "writes-nothing", "writes-rubbish"}) {
    const auto reset = [&] {
      forget_everything();
      for (const fs::path& entry : cache.files()) fs::remove(entry);
    };
    const auto arm = [&](std::size_t runs) { BOOST_REQUIRE(jit::write_file(plan, fmt::format("{} {}\n", runs, how))); };
    BOOST_TEST(fail_in_turn({fmt::format("a compiler that {}", how), arm, [&] { return fs::remove(plan); },
                             [] { return Typical(Target::cpu)(); }, reset}) >= 2U);
    BOOST_TEST(fs::is_empty(scratch.path()));
  }
}

BOOST_FIXTURE_TEST_CASE(a_full_disk_under_the_cache_costs_only_speed, ColdStart) {
  for_each(compiled_targets, [&](const Options& options) {
    const std::size_t entries = cache.files().size();
    {
      const host::Interruption full(cache.path(), host::Interruption::full_disk);
      BOOST_TEST(add_one(options.target) == 42);
    }
    BOOST_TEST(cache.files().size() == entries);
    forget_everything();
    BOOST_TEST(add_one(options.target) == 42);
    BOOST_TEST(cache.files().size() == entries + 1);
  });
}

BOOST_FIXTURE_TEST_CASE(a_full_disk_under_the_compiler_or_a_dump_is_an_error, ColdStart) {
  {
    const host::Interruption full(scratch.path(), host::Interruption::full_disk);
    BOOST_CHECK_EXCEPTION(add_one(Target::cpu), CompileError, says({"kernel.cpp", "No space left"}));
    BOOST_TEST(fs::is_empty(scratch.path()));
    const Setting dump("KILN_DUMP", scratch.path());
    BOOST_CHECK_EXCEPTION(add_one(Target::cpu), Error, says({"KILN_DUMP", "cannot write"}));
  }
  BOOST_TEST(add_one(Target::cpu) == 42);
}

BOOST_FIXTURE_TEST_CASE(a_process_killed_while_it_writes_the_cache_leaves_no_entry, ColdStart) {
  const pid_t writer = fork();
  BOOST_REQUIRE(writer >= 0);
  if (writer == 0) {
    const host::Interruption killing(cache.path(), host::Interruption::killed);
    try {
      add_one(Target::cpu);
    } catch (const Error& error) {
      fmt::print(stderr, "{}\n", error.what());
    }
    _exit(1);
  }
  int status = 0;
  waitpid(writer, &status, 0);
  BOOST_REQUIRE((WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
  BOOST_REQUIRE(cache.files().size() == 1);
  const fs::path half_written = cache.files().front();

  BOOST_TEST(add_one(Target::cpu) == 42);
  BOOST_TEST(cache.files().size() == 2);

  // Once no living writer can own it, making room removes it.
  fs::last_write_time(half_written, fs::file_time_type::clock::now() - std::chrono::hours(2));
  const auto stored =
      jit::DiskCache(cache.path(), 1 << 20).store(jit::cache_key("", {}, "", ""), std::string(1 << 17, 'x'));
  BOOST_TEST(fs::exists(stored.path));
  BOOST_TEST(!fs::exists(half_written));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace kiln::test
