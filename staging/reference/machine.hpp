// Runs a listing, one instruction after another, with every array in memory.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "staging/reference/interpreter.hpp"
#include "staging/reference/listing.hpp"
#include "staging/reference/values.hpp"

namespace kiln::reference {

/// A program may fail a check for millions of elements that it then throws away, so failures keep no message: poison is
/// just the failure's number. If one reaches a result, the program is run again, and told to throw at that `fatal` one.
class Machine {
 public:
  Machine(const ir::Program& program, const Listing& listing, std::span<const Input> inputs, Poison fatal = 0);

  /// The poison that has reached a result, if any. A requirement that fails throws at once.
  Poison run();

  [[nodiscard]] const Scalar& scalar(Value value) const { return scalars_[index_of(value)]; }
  [[nodiscard]] const Column& column(Value value) const { return columns_[index_of(value)]; }
  [[nodiscard]] Index index(Value value) const { return static_cast<Index>(scalar(value).bits); }

 private:
  using Fields = std::vector<Scalar>;
  using Combine = std::function<void(const Scalar* left, const Scalar* right, Scalar* result)>;

  struct Shape {
    std::vector<Index> extents;
    Poison poison = 0;
  };

  // machine.cpp
  void run_block(std::size_t block, std::size_t first = 0);
  void free_arrays(std::span<const std::size_t> registers);
  void execute(const Instruction& step);
  [[nodiscard]] Scalar choose(const Instruction& step) const;
  [[nodiscard]] Scalar read(const Node& node) const;
  Scalar check(const Instruction& step);
  [[nodiscard]] Scalar print(const Node& node) const;
  void copy(std::size_t to, std::size_t from, bool is_array);
  void give_results(const Instruction& step, Span values, Poison spoiled);
  void assign(Span variables, Span values, const Instruction& through, std::span<const std::size_t> dead);
  void branch(const Instruction& step);
  void loop(const Instruction& step);
  void call(const Instruction& step);

  // collectives.cpp
  [[nodiscard]] Shape shape_of(Span extents) const;
  void copy_fields(Span values, Fields& fields) const;
  Span run_region(const Instruction& step, const ir::Region& region);
  Span run_element(const Instruction& step, const ir::Region& region, std::span<const Index> extents, Index position);
  Combine combiner(const Instruction& step, const ir::Region& op);
  std::span<Column> make_columns(const Instruction& step, std::span<const Index> extents);
  void fold_range(const Instruction& step, const auto& fold, std::span<const Index> extents, Index begin, Index end,
                  Fields& stack);
  void generate(const Instruction& step);
  void fold(const Instruction& step);
  void scan(const Instruction& step);
  void fold_segments(const Instruction& step);
  [[nodiscard]] bool may_overwrite(const Instruction& step) const;
  void write_defaults(const Instruction& step, std::span<const Index> extents, bool overwrites);
  void permute(const Instruction& step);
  void filter(const Instruction& step);
  void sort(const Instruction& step);
  void contract(const Instruction& step);

  const ir::Program& program_;
  const Listing& listing_;
  std::vector<Scalar> scalars_;
  std::vector<Column> columns_;
  std::vector<bool> has_run_;  ///< For each block, whether it has run since its node began.
  Poison failures_ = 0;
  Poison fatal_;
};

}  // namespace kiln::reference
