// Schedules an embedded kernel with the runtime alone, and prints where each job ran and what it gave.
#include <iostream>
#include <vector>

#include <kiln/scheduler.hpp>

#include "scheduled.kiln.hpp"
#include "tests/simt/emulator.hpp"

int main() {
  // The kernel has no code for the second GPU, which is the faster by its looks.
  kiln::simt::install_driver({.gpus = {{.name = "new"}, {.name = "old", .arch = 75, .multiprocessors = 64}}});
  std::vector<int> xs = {1, 2, 3};
  std::vector<int> totals(4);
  kiln::Scheduler scheduler;
  const std::vector<kiln::Job> jobs = {
      scheduler.on(kiln::Target::cpu).submit(scheduled::scale, kiln::inout(xs), 2, kiln::out(totals[0])),
      scheduler.on(kiln::Target::cuda).submit(scheduled::scale, kiln::inout(xs), 3, kiln::out(totals[1])),
      scheduler.on(kiln::Target::cuda, 0).submit(scheduled::scale, kiln::inout(xs), 5, kiln::out(totals[2])),
  };
  scheduler.wait();
  scheduler.submit(scheduled::scale, kiln::inout(xs), kiln::in(totals[0]), kiln::out(totals[3])).wait();
  for (const kiln::Job& job : jobs) std::cout << job.device() << '\n';
  std::cout << kiln::view(xs, 3) << '\n' << kiln::view(totals, 4) << '\n';
}
