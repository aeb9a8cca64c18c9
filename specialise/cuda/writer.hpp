// Writes the body of one `__global__` function: the lambdas that an algorithm of the prelude takes, and its call.
#pragma once

#include <fmt/core.h>

#include <map>
#include <set>
#include <unordered_set>

#include "specialise/cuda/joins.hpp"
#include "specialise/cuda/size.hpp"
#include "specialise/emit/writer.hpp"
#include "specialise/plan/analysis.hpp"

namespace kiln::cuda {

class Writer : public emit::Writer {
 public:
  /// A number that the host computes for each launch.
  struct Extra {
    std::string name;
    ir::Value value = {};
  };

  using Body = std::function<void()>;

  Writer(plan::Kernel& kernel, bool narrow_indices);

  template <class... Arguments>
  void print(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    line(fmt::format(format, std::forward<Arguments>(arguments)...));
  }

  /// A size as an expression of this type: a constant if it is known, and else an argument of the kernel.
  std::string pass(std::string_view stem, const Size& size, std::string_view type = "i32");

  /// An argument of the kernel, even for a constant.
  std::string extra(std::string_view stem, const Size& size);

  [[nodiscard]] const std::vector<Extra>& extras() const { return extras_; }

  /// Declares a lambda, and gives its name.
  std::string lambda(std::string_view stem, std::string_view parameters, const Body& body);

  /// The same with a parameter for each counter, and then `more`.
  std::string lambda(std::string_view stem, std::span<const ir::Value> counters, std::string_view more,
                     const Body& body);

  /// Declares a name for the record of these values' types.
  std::string declare_record(std::span<const ir::Value> fields, std::string_view stem = "Element");

  /// The braced list of these values, which it computes.
  std::string record(std::span<const ir::Value> fields);

  /// Binds variables to the fields of a record.
  void open(std::span<const ir::Value> variables, std::string_view record);

  /// Defines counters from their row-major position, a variable that this uses up.
  void split(std::span<const ir::Value> counters, std::string_view position, std::string_view type);

  /// Declares the `Operator` of a combine region, and gives its name.
  std::string declare_operator(const ir::Region& combine, const plan::Algebra& algebra, std::string_view element);

  /// A lambda from a region's counters, and the record of its other parameters, to its stores.
  std::string declare_stores(std::string_view stem, const ir::Region& region, std::string_view element);

  /// Joins neighbouring accesses in what `body` writes. That code is valid only under `take_alignment`.
  void joining(const Body& body);

  /// Adds to the conditions of `take_alignment`.
  void require(const Size& condition);

  /// The condition for all joins since the last call. It is "true" if they are sure to be aligned.
  std::string take_alignment();

 private:
  void preview(std::span<const ir::Value> nodes) override;
  bool intercept(ir::Value value) override;
  bool inline_offset(ir::Value value);
  void write_loads(const Join& join, ir::Value first_met);
  void write_stores(const Join& join);
  [[nodiscard]] std::string address(ir::Value access) const;

  plan::Kernel& growing_kernel_;
  std::vector<Extra> extras_;
  bool joining_ = false;
  std::map<ir::Value, std::shared_ptr<const Join>> pending_joins_;
  std::unordered_set<ir::Value> joined_offsets_;
  std::map<std::size_t, Index> buffer_alignments_;
  std::set<ir::Value> conditions_;
};

std::string join(const std::vector<std::string>& texts, std::string_view separator = ", ");

/// The 32-bit words that the record of these values takes.
Index words_of(const ir::Graph& graph, std::span<const ir::Value> fields);

}  // namespace kiln::cuda
