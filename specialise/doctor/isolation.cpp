#include "specialise/doctor/isolation.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <list>
#include <memory>
#include <optional>
#include <system_error>
#include <thread>

namespace kiln::doctor {
namespace {

/// A forked process that runs one task. It leaves its text in a nameless file, and tells by its status if it threw.
class Child {
 public:
  Child(const Task& task, std::size_t number) : number_(number), file_(std::tmpfile()) {
    std::fflush(nullptr);  // Or else the child would print the parent's pending output again.
    id_ = file_ == nullptr ? -1 : fork();
    if (id_ < 0) {
      throw std::system_error(errno, std::generic_category(), "cannot start a process with a temporary file");
    }
    if (id_ == 0) work(task);
    setpgid(id_, id_);
  }

  [[nodiscard]] std::size_t number() const { return number_; }

  /// None while it is running within its limits.
  std::optional<Outcome> poll(const Limits& limits) {
    if (int status = 0; waitpid(id_, &status, WNOHANG) == id_) return outcome_of(status);
    const bool hangs = Clock::now() - start_ > limits.each;
    if (!hangs && Clock::now() < limits.deadline) return std::nullopt;
    // Its group includes any compiler that it has started. One that is stuck in a driver may never end, so nothing
    // waits for it.
    kill(-id_, SIGKILL);
    if (!hangs) return Outcome{};
    return Outcome{Outcome::Kind::failed, fmt::format("it gave no answer within {:g} s", limits.each.count())};
  }

 private:
  static constexpr int threw = 3;

  struct CloseFile {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  [[noreturn]] void work(const Task& task) const {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // In a group of its own, it would miss the Ctrl-C that ends the doctor.
    int status = 0;
    try {
      std::fputs(task().c_str(), file_.get());
    } catch (const std::exception& error) {
      std::fputs(error.what(), file_.get());
      status = threw;
    }
    std::_Exit(std::fflush(file_.get()) == 0 ? status : EXIT_FAILURE);
  }

  [[nodiscard]] Outcome outcome_of(int status) const {
    using enum Outcome::Kind;
    if (WIFSIGNALED(status)) return {failed, fmt::format("it crashed ({})", strsignal(WTERMSIG(status)))};
    const int code = WEXITSTATUS(status);
    if (code != 0 && code != threw) return {failed, fmt::format("it ended with status {}", code)};
    std::string text;
    std::fseek(file_.get(), 0, SEEK_SET);
    for (int c = 0; (c = std::fgetc(file_.get())) != EOF;) text += static_cast<char>(c);
    return {code == 0 ? answered : failed, text};
  }

  std::size_t number_;
  std::unique_ptr<std::FILE, CloseFile> file_;
  pid_t id_ = 0;
  Clock::time_point start_ = Clock::now();
};

}  // namespace

std::vector<Outcome> run_isolated(std::span<const Task> tasks, const Limits& limits, std::size_t at_once) {
  std::signal(SIGCHLD, SIG_DFL);  // A process that has inherited "ignore" never learns how its children ended.
  std::vector<Outcome> outcomes(tasks.size());
  std::list<Child> running;
  for (std::size_t next = 0;;) {
    for (; next < tasks.size() && running.size() < at_once && Clock::now() < limits.deadline; ++next) {
      running.emplace_back(tasks[next], next);
    }
    if (running.empty()) return outcomes;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    running.remove_if([&](Child& child) {
      const std::optional<Outcome> outcome = child.poll(limits);
      if (outcome) outcomes[child.number()] = *outcome;
      return outcome.has_value();
    });
  }
}

}  // namespace kiln::doctor
