// Medians of the times of several contenders, which take turns so that a disturbance meets them all.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <functional>
#include <span>
#include <string>
#include <thread>
#include <vector>

namespace kiln::bench {

template <class F>
double seconds_of(const F& f) {
  const auto start = std::chrono::steady_clock::now();
  f();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

inline double median(std::vector<double> samples) {
  const auto middle = samples.begin() + std::ssize(samples) / 2;
  std::nth_element(samples.begin(), middle, samples.end());
  return *middle;
}

/// The threads of this process that are running or want to, the caller included.
inline int busy_threads() {
  int count = 0;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string status;
    std::getline(std::ifstream(thread.path() / "stat"), status);
    // The line reads "id (name) state ...".
    if (const std::size_t end = status.rfind(')'); end != std::string::npos && status.substr(end, 3) == ") R") ++count;
  }
  return count;
}

/// The threads of OpenMP, of OpenBLAS and of kiln spin for a while after their work, in case more comes. They would
/// take cores from the next contender, so this waits until they sleep. It gives up on threads that are told to spin for
/// ever.
inline void let_threads_rest() {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(300);
  while (busy_threads() > 1 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

struct Contender {
  std::function<void()> run;
  double first_seconds = 0;  ///< Of a run that it has had already.
};

/// The seconds for one run of each. Each gets about `budget` seconds and at least three samples, but one whose first
/// run took four times the budget is not run again. Short runs are timed in batches, with one `wait` for each.
///
/// Each sample starts with the others' threads asleep. A contender that is quick enough to notice the waking of its own
/// threads first runs once untimed, so that it is measured as in a loop of calls.
inline std::vector<double> race(std::span<const Contender> contenders, const std::function<void()>& wait,
                                double budget) {
  constexpr double shortest_batch = 2e-3;
  constexpr double longest_warmed = 2e-2;
  constexpr int most_rounds = 31;
  struct State {
    std::vector<double> samples;
    double spent = 0;
    std::size_t batch = 1;
  };
  std::vector<State> states(contenders.size());
  for (int round = 0; round < most_rounds; ++round) {
    for (std::size_t k = 0; k < contenders.size(); ++k) {
      State& state = states[k];
      if (contenders[k].first_seconds > 4 * budget || (state.spent > budget && round >= 3)) continue;
      const auto batch = [&] {
        for (std::size_t done = 0; done < state.batch; ++done) contenders[k].run();
        wait();
      };
      let_threads_rest();
      if ((round == 0 ? contenders[k].first_seconds : state.samples.back()) < longest_warmed) {
        contenders[k].run();
        wait();
      }
      double seconds = seconds_of(batch);
      for (; round == 0 && seconds < shortest_batch; seconds = seconds_of(batch)) state.batch *= 2;
      state.spent += seconds;
      state.samples.push_back(seconds / static_cast<double>(state.batch));
    }
  }
  std::vector<double> medians;
  for (std::size_t k = 0; k < contenders.size(); ++k) {
    medians.push_back(states[k].samples.empty() ? contenders[k].first_seconds : median(states[k].samples));
  }
  return medians;
}

}  // namespace kiln::bench
