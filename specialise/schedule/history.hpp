// Which unsettled jobs use each byte, in the order of submission. Dependencies follow from this alone.
#pragma once

#include <algorithm>
#include <memory>
#include <set>

#include "specialise/schedule/regions.hpp"
#include "specialise/schedule/task.hpp"

namespace kiln::schedule {

class History {
 public:
  /// Null if no job writes any of the region.
  [[nodiscard]] const Task* a_writer_of(Region region) const {
    const Task* found = nullptr;
    users_.read(region, [&](Region /*part*/, const Users& users) {
      if (found == nullptr) found = users.writer;
    });
    return found;
  }

  /// The error of a settled job that should have written some of the region, if no wait has thrown it yet.
  [[nodiscard]] std::shared_ptr<Failure> failure_in(Region region) const {
    std::shared_ptr<Failure> found;
    spoiled_.read(region, [&](Region /*part*/, const Spoiled& spoiled) {
      if (!found && spoiled.failure && !spoiled.failure->thrown) found = spoiled.failure;
    });
    return found;
  }

  /// Calls `follow(earlier, needs_its_results)` for each job that a read of the region must follow, perhaps repeatedly.
  template <class F>
  void add_reader(Task& task, Region region, F follow) {
    users_.update(region, [&](Region /*part*/, Users& users) {
      if (users.writer != nullptr) follow(*users.writer, true);
      users.readers.insert(&task);
    });
  }

  /// The same for a write. A job's reads are added first.
  template <class F>
  void add_writer(Task& task, Region region, F follow) {
    users_.read(region, [&](Region /*part*/, const Users& users) {
      if (users.writer != nullptr) follow(*users.writer, false);
      for (Task* reader : users.readers) {
        if (reader != &task) follow(*reader, false);
      }
    });
    users_.assign(region, {.writer = &task});
    spoiled_.clear(region);
  }

  /// The parts of the job's outputs that no later job writes.
  [[nodiscard]] Few<Region, 4> lasting_results(const Task& task) const {
    Few<Region, 4> parts;
    for (const detail::Operand& output : task.outputs()) {
      users_.read(region_of(output), [&](Region part, const Users& users) {
        if (users.writer != &task) return;
        if (parts.empty() || parts.back().end != part.begin) parts.push_back({part.begin, part.begin});
        parts.back().end = part.end;
      });
    }
    return parts;
  }

  /// Takes out a settled job, and calls `unused(part)` for the memory that no job uses now.
  template <class F>
  void remove(Task& task, F unused) {
    for (const detail::Operand& operand : task.operands) {
      users_.update(region_of(operand), [&](Region part, Users& users) {
        if (users.is_blank()) return;
        users.readers.erase(&task);
        if (users.writer == &task) {
          users.writer = nullptr;
          if (task.failure) spoiled_.assign(part, {task.failure});
        }
        if (users.is_blank()) unused(part);
      });
    }
  }

  /// For when every error has been thrown.
  void forget_failures() { spoiled_.clear(); }

 private:
  struct Users {
    Task* writer = nullptr;        ///< The last one.
    std::set<Task*> readers = {};  ///< Those since.

    [[nodiscard]] bool is_blank() const { return writer == nullptr && readers.empty(); }
  };

  struct Spoiled {
    std::shared_ptr<Failure> failure;
  };

  RegionMap<Users> users_;
  RegionMap<Spoiled> spoiled_;
};

}  // namespace kiln::schedule
