// Which unsettled jobs use each byte, in the order of submission. Dependencies follow from this alone.
#pragma once

#include <memory>

#include "specialise/jobs/regions.hpp"
#include "specialise/jobs/task.hpp"
#include "specialise/jobs/usage.hpp"

namespace kiln::jobs {

class History {
 public:
  /// Null if no job writes any of the region.
  [[nodiscard]] const Task* a_writer_of(Region region) { return usage_.a_writer_of(region); }

  /// The error of a settled job that should have written some of the region, if no wait has thrown it yet.
  [[nodiscard]] std::shared_ptr<Failure> failure_in(Region region) const;

  /// Adds the latest job, which uses its `reads` and `writes`, and makes it follow those that it must.
  void add(Task& task);

  /// The parts of the job's outputs that no later job writes.
  [[nodiscard]] Few<Region, 4> lasting_results(const Task& task);

  /// Takes out a job that is being settled, and calls `unused(part)` for the memory that no job uses now.
  void remove(const Task& task, const Usage::Visit& unused);

  /// For when every error has been thrown.
  void forget_failures() { spoiled_.clear(); }

  /// As `Usage::steps`.
  [[nodiscard]] std::size_t steps() const { return usage_.steps(); }

 private:
  Usage usage_;
  RegionMap<std::shared_ptr<Failure>> spoiled_;
};

}  // namespace kiln::jobs
