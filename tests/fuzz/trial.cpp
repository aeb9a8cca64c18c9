#include "tests/fuzz/trial.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <deque>
#include <system_error>

#include <kiln/detail/difference.hpp>

#include "specialise/cpu/backend.hpp"
#include "specialise/cuda/backend.hpp"
#include "specialise/jit/compilers.hpp"
#include "specialise/plan/planner.hpp"
#include "specialise/runtime/compiled.hpp"
#include "specialise/runtime/devices.hpp"
#include "staging/ir/verifier.hpp"
#include "staging/reference/interpreter.hpp"
#include "tests/support/gpu.hpp"

namespace kiln::fuzz {
namespace {

/// For one step of one program, and for a compiler's run. Generous, since the machine may be busy.
constexpr unsigned step_seconds = 60;
constexpr unsigned compiler_seconds = 600;

/// The operands through which a call reads some data, or fills it in.
class Operands {
 public:
  explicit Operands(std::vector<Data>& all) {
    for (Data& data : all) {
      detail::Operand operand = {.layout = &layouts_.emplace_back(detail::Layout{data.port.stride, data.port.fields}),
                                 .rank = data.port.rank,
                                 .extents = data.extents,
                                 .data = static_cast<std::byte*>(data.memory.data()) + data.start};
      if (data.memory.data() == nullptr && data.port.rank > 0) {
        operand.new_extents = data.extents.data();
        operand.new_memory = &data.memory;
      }
      operands_.push_back(operand);
    }
  }

  operator std::span<const detail::Operand>() const { return operands_; }

 private:
  std::deque<detail::Layout> layouts_;
  std::vector<detail::Operand> operands_;
};

/// What a program gave, or the error that it ended with.
struct Answer {
  std::vector<Data> results = {};
  std::string error = {};
  bool is_fault = false;

  template <class F>
  static Answer of(const Sample& sample, F fill) {
    Answer answer;
    for (const ir::Port& port : sample.program->signature.results) {
      answer.results.push_back(
          {.port = port, .memory = port.rank == 0 ? detail::HostMemory(port.stride) : detail::HostMemory()});
    }
    try {
      fill(answer.results);
    } catch (const ShapeError& error) {
      answer.error = error.what();
    } catch (const EvaluationError& error) {
      answer.error = error.what();
      answer.is_fault = true;
    }
    return answer;
  }
};

Answer interpret(const Sample& sample) {
  ir::verify(*sample.program);
  std::vector<reference::Input> inputs;
  for (const Data& data : sample.arguments) {
    inputs.push_back({static_cast<const std::byte*>(data.memory.data()) + data.start,
                      std::span(data.extents).first(data.port.rank)});
  }
  return Answer::of(sample, [&](std::vector<Data>& results) {
    reference::interpret(*sample.program, inputs, [&](std::size_t port, std::span<const Index> extents) {
      Data& data = results[port];
      std::ranges::copy(extents, data.extents.begin());
      data.memory = detail::HostMemory(detail::count_bytes("fuzz", extents, data.port.stride) + 1);
      return data.memory.data();
    });
  });
}

void conclude(Verdict& verdict, Outcome outcome, std::string_view message) {
  if (outcome <= verdict.outcome) return;
  verdict.outcome = outcome;
  verdict.message[message.copy(verdict.message.data(), verdict.message.size() - 1)] = '\0';
}

void compare(Verdict& verdict, const Sample& sample, Answer& expected, Answer actual) {
  if (!expected.error.empty()) {
    if (actual.error.empty()) conclude(verdict, Outcome::missed_error, expected.error);
  } else if (!actual.error.empty()) {
    conclude(verdict, sample.may_fail && actual.is_fault ? Outcome::spare_fault : Outcome::false_error, actual.error);
  } else if (const std::string found = detail::difference(Operands(actual.results), Operands(expected.results), 0);
             !found.empty()) {
    conclude(verdict, Outcome::wrong_values, found);
  }
}

/// What a child process shares with its parent.
struct Progress {
  static constexpr std::size_t most_cases = 64;
  static constexpr std::size_t nobody = most_cases;

  std::array<Verdict, most_cases> verdicts;
  std::size_t suspect = nobody;  ///< The case that is being worked on, unless all are.
  Verdict shared;                ///< On the work that all share.
};

/// The child's work.
class Trial {
 public:
  Trial(std::span<Case> cases, const Build& build, Progress& progress)
      : build_(build), progress_(progress), samples_(cases.size()), expected_(cases.size()) {
    for_each_case(Target::automatic, [&](std::size_t k) { samples_[k] = cases[k].sample(); });
    for_each_case(Target::reference, [&](std::size_t k) {
      expected_[k] = samples_[k].program ? interpret(samples_[k]) : Answer{.error = "found while tracing"};
      if (expected_[k].error.empty()) return;
      conclude(progress.verdicts[k], samples_[k].may_fail ? Outcome::same_error : Outcome::false_error,
               expected_[k].error);
    });
  }

  void run_on(Target target) {
    const auto backend = (target == Target::cuda ? cuda::make_backend : cpu::make_backend)(build_.schedule, false);
    std::vector<std::optional<runtime::Plan>> plans(samples_.size());
    for_each_case(target, [&](std::size_t k) {
      if (!samples_[k].program) return;
      const auto verify = [](std::string_view /*pass*/, const ir::Program& program) { ir::verify(program); };
      const passes::Request request = {samples_[k].sizes, samples_[k].checks, build_.schedule, verify};
      Answer early = Answer::of(samples_[k], [&](std::vector<Data>& /*results*/) {
        plans[k] = plan::make_plan(*samples_[k].program, request, *backend);
      });
      if (!plans[k]) compare(progress_.verdicts[k], samples_[k], expected_[k], std::move(early));
    });

    progress_.suspect = Progress::nobody;
    progress_.shared.target = target;
    alarm(compiler_seconds);
    runtime::Image image = {compile(target, backend->source())};
    const auto image_for = [&](const runtime::Device& /*device*/) { return image; };
    const runtime::Compiled whole({.plan = {}, .target = target, .image_for = image_for});
    whole.load_on(runtime::device_of(target));

    for_each_case(target, [&](std::size_t k) {
      if (!plans[k]) return;
      const runtime::Compiled kernel({.plan = std::move(*plans[k]), .target = target, .image_for = image_for});
      compare(progress_.verdicts[k], samples_[k], expected_[k],
              Answer::of(samples_[k], [&](std::vector<Data>& results) {
                kernel.call({.arguments = Operands(samples_[k].arguments), .outputs = Operands(results)});
              }));
    });
  }

 private:
  /// Leaves out the cases that have failed.
  template <class F>
  void for_each_case(Target target, F step) {
    for (std::size_t k = 0; k < samples_.size(); ++k) {
      Verdict& verdict = progress_.verdicts[k];
      if (verdict.failed()) continue;
      progress_.suspect = k;
      verdict.target = target;
      alarm(step_seconds);
      try {
        step(k);
      } catch (const std::exception& error) {
        conclude(verdict, Outcome::false_error, error.what());
      }
    }
  }

  [[nodiscard]] std::string compile(Target target, const std::string& source) const {
    if (target == Target::cuda) {
      test::provide_gpu();
      return jit::compile_for_gpu(source, cuda::nvrtc_flags(false), jit::arch_for(runtime::gpu(0).properties()));
    }
    std::vector<std::string> flags = cpu::compiler_flags(false);
    if (!build_.optimised) flags.emplace_back("-O0");
    return jit::HostCompiler().compile(source, flags);
  }

  const Build& build_;
  Progress& progress_;
  std::vector<Sample> samples_;
  std::vector<Answer> expected_;
};

/// Gives the child's status.
int run_child(std::span<Case> cases, const Build& build, std::span<const Target> targets, Progress& progress) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (child == 0) {
    try {
      Trial trial(cases, build, progress);
      for (const Target target : targets) trial.run_on(target);
    } catch (const std::exception& error) {
      conclude(progress.shared, Outcome::false_error, error.what());
    }
    _exit(progress.shared.failed() ? 1 : 0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

/// Fills in the verdicts that have not already failed.
void judge(std::span<Case> cases, std::span<Verdict> verdicts, const Build& build, std::span<const Target> targets) {
  void* memory = mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  const std::shared_ptr<Progress> progress(new (memory) Progress,
                                           [](Progress* used) { munmap(used, sizeof(Progress)); });
  std::ranges::copy(verdicts, progress->verdicts.begin());
  const int status = run_child(cases, build, targets, *progress);
  std::copy_n(progress->verdicts.begin(), verdicts.size(), verdicts.begin());
  if (status == 0) return;

  const bool is_shared = progress->suspect == Progress::nobody;
  Verdict& blamed = is_shared ? progress->shared : verdicts[progress->suspect];
  if (WIFSIGNALED(status)) {
    conclude(blamed, WTERMSIG(status) == SIGALRM ? Outcome::hang : Outcome::crash, strsignal(WTERMSIG(status)));
  } else {
    conclude(blamed, Outcome::false_error, "the process ended early");
  }
  const std::size_t half = cases.size() / 2;
  if (half == 0) {
    if (!verdicts[0].failed()) verdicts[0] = blamed;
  } else if (is_shared) {
    judge(cases.first(half), verdicts.first(half), build, targets);
    judge(cases.subspan(half), verdicts.subspan(half), build, targets);
  } else {
    judge(cases, verdicts, build, targets);
  }
}

}  // namespace

Sample Case::sample() {
  if (!seed) return make_sample(recipe);
  std::mt19937_64 random(*std::exchange(seed, std::nullopt));
  return make_sample(recipe, &random);
}

std::vector<Verdict> try_cases(std::span<Case> cases, const Build& build, std::span<const Target> targets) {
  if (cases.size() > Progress::most_cases) throw std::length_error("too many cases for one batch");
  std::vector<Verdict> verdicts(cases.size());
  judge(cases, verdicts, build, targets);
  return verdicts;
}

}  // namespace kiln::fuzz
