// For each byte of memory: the last unsettled job that writes it, those that read it since, and how many use it at all.
//
// The two ends of every operand cut memory into *pieces*, within which all bytes are alike. One job may cover thousands
// of pieces, so no operation here visits each. The pieces form a balanced search tree, any run of them is made up of a
// few whole subtrees, and a change to a whole subtree is noted at its root. A question is likewise answered from
// summaries at the roots. An operation thus takes time in the logarithm of the count of pieces, plus what it reports.
#pragma once

#include <functional>
#include <memory>
#include <random>

#include "specialise/jobs/regions.hpp"
#include "specialise/jobs/task.hpp"

namespace kiln::jobs {

class Usage {
 public:
  using Visit = std::function<void(Region part)>;

  Usage();
  Usage(const Usage&) = delete;
  Usage& operator=(const Usage&) = delete;
  ~Usage();

  /// Counts one more operand as using the region, and cuts the pieces at its ends.
  void enter(Region region);

  /// Undoes `enter`, and calls `unused` for the parts of the region that nothing uses now.
  void leave(Region region, const Visit& unused);

  /// One of the jobs that write some of the region, if there is any. This alone works on a region that has not entered.
  [[nodiscard]] Task* a_writer_of(Region region);

  /// The last writers of the region's bytes.
  [[nodiscard]] Jobs writers_of(Region region);

  void add_reader(Task& task, Region region);

  /// Makes the job the region's last writer. Gives the jobs that it must follow: the writers and readers until now.
  [[nodiscard]] Jobs add_writer(Task& task, Region region);

  /// Calls `f`, from left to right, for the parts of one of a job's outputs that no later job writes.
  void for_each_lasting_part(const Task& task, Region output, const Visit& f);

  /// The same, and leaves those parts without a writer.
  void remove_writer(const Task& task, Region output, const Visit& f);

  /// How many pieces all operations so far have looked at: a measure of their cost that repeats exactly.
  [[nodiscard]] std::size_t steps() const { return steps_; }

 private:
  struct Piece;
  using Tree = std::unique_ptr<Piece>;

  template <class Enter, class Own>
  void walk(Piece* piece, Region region, std::uintptr_t end, const Enter& enter, const Own& own);
  template <class Enter, class Own>
  void walk(Region region, const Enter& enter, const Own& own);

  Piece* piece_at(std::uintptr_t address);
  void cut(std::uintptr_t address);
  void insert(Tree& tree, Tree added);
  void uncut(std::uintptr_t address);
  void erase(Tree& tree, std::uintptr_t address);
  void add_users(Region region, std::ptrdiff_t count);

  Tree root_;
  std::minstd_rand priorities_;
  std::size_t steps_ = 0;
};

}  // namespace kiln::jobs
