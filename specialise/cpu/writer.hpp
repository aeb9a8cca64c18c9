// The scalar writer, with what the CPU adds: folds as vectorised algorithms, and the pieces of their calls.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>

#include <kiln/schedule.hpp>

#include "specialise/cpu/queries.hpp"
#include "specialise/emit/writer.hpp"

namespace kiln::cpu {

/// The prelude's files that not every module needs. Each comes after those that it builds on.
enum class Part : std::uint8_t {
  tile,
  waiting,
  stream,
  transpose,
  fold,
  fold_lanes,
  scan,
  scan_lanes,
  filter,
  segments,
  scatter,
  sort,
};

/// The threads of code that is known to need no others.
inline constexpr std::string_view alone = "Alone{}";

/// Where the code that is being written will run.
struct Context {
  std::string threads{alone};  ///< Those that a fold may use.
  std::string failed = {};     ///< If set, this is a vectorised loop, which only notes its faults in this variable.
  bool scalar = false;         ///< Whether this is a loop that is sure not to be vectorised.
};

class Writer final : public emit::Writer {
 public:
  Writer(plan::Kernel& kernel, const Schedule& schedule, std::set<Part>& parts);

  using emit::Writer::graph;
  using emit::Writer::kernel;
  [[nodiscard]] ir::Graph& growing_graph() { return graph_; }
  [[nodiscard]] const CpuSchedule& schedule() const { return schedule_; }
  [[nodiscard]] const Context& context() const { return context_; }

  void need(Part part);

  /// Writes `body` for another context.
  void within(Context context, const std::function<void()>& body);

  /// Declares a lambda that copies what it uses and is inlined where it is called, and gives its name. It runs alone.
  std::string lambda(std::string_view stem, std::string_view parameters, const std::function<void()>& body);

  /// Declares a constant, and gives its name.
  std::string constant(std::string_view type, std::string_view stem, std::string_view initialiser);

  /// The type of a record with fields like these.
  [[nodiscard]] std::string record_type(Span fields) const;

  /// Computes the fields, and gives the expression of their record.
  std::string record(Span fields);

  /// Defines `fields` from the expression of a record.
  void unpack(Span fields, std::string_view record);

  /// Declares the lambda of a `combine` region.
  std::string combine(const ir::Region& region);

  /// The expression of the product of the counters' extents.
  std::string size(Span counters);

  /// The expression of the counters' `Line` or `Grid`.
  std::string space(Span counters);

  /// Defines counters from the expression of their row-major position.
  void unflatten(Span counters, const std::string& position);

  /// The expression of roughly the simple operations that `values` cost once, as an f64.
  std::string work(Span values);

  /// The expression of how many times `work` is worth a task.
  [[nodiscard]] std::string grain(std::string_view work) const;

  /// The expression of an available condition as an integer with all bits set or none.
  [[nodiscard]] std::string mask(ir::Value condition) const;

  /// Defines a condition from the expression of its mask.
  void define_mask(ir::Value condition, std::string_view expression);

  /// From now on, a value is read from an array at this counter instead of being computed.
  void keep_in(ir::Value value, std::string array, ir::Value counter);
  void forget_kept() { kept_.clear(); }

 private:
  struct Kept {
    std::string array;
    ir::Value counter = {};
  };

  bool intercept(ir::Value value) override;
  bool write_for_vectors(ir::Value value);
  [[nodiscard]] std::optional<std::string> mask_form(const ir::Node& node) const;
  [[nodiscard]] std::optional<std::string> vector_form(ir::Value value) const;
  void write_fold(ir::Value value);
  [[nodiscard]] std::string fold_order(const ir::Region& element, std::size_t fields, bool in_order,
                                       bool repeated) const;

  ir::Graph& graph_;
  CpuSchedule schedule_;
  std::set<Part>& parts_;
  Context context_;
  std::unordered_map<std::string, std::string> masks_;  ///< By the expression of the condition.
  std::unordered_map<ir::Value, Kept> kept_;
};

}  // namespace kiln::cpu
