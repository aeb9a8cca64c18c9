// The scalar writer, with what the CPU adds: folds as vectorised algorithms, and the pieces of their calls.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include <kiln/schedule.hpp>

#include "specialise/cpu/queries.hpp"
#include "specialise/embedded_preludes.hpp"
#include "specialise/emit/writer.hpp"
#include "specialise/kernels/backend.hpp"

namespace kiln::cpu {

using emit::call;
using emit::field;
using emit::instance;

/// The name of a team of threads, or nothing for code that is known to need no other thread.
using Threads = std::optional<std::string>;

inline std::string text_of(const Threads& threads) { return threads.value_or("Alone{}"); }

/// Where the code that is being written will run.
struct Context {
  Threads threads = {};  ///< Those that a fold may use.
  /// If set, this is a vectorised loop, which only notes its faults in this variable.
  std::optional<std::string> failed = {};
  bool scalar = false;  ///< Whether this is a loop that is sure not to be vectorised.
};

/// What the kernels of one module share.
struct Common {
  emit::Preludes preludes;
  std::map<std::string, std::string> structs;  ///< For the members of each, its name.
};

class Writer final : public emit::Writer {
 public:
  Writer(kernels::Kernel& kernel, const CpuSchedule& schedule, Common& common)
      : emit::Writer(kernel, {}, common.preludes), schedule_(schedule), common_(common) {}

  [[nodiscard]] const CpuSchedule& schedule() const { return schedule_; }
  [[nodiscard]] const Context& context() const { return context_; }

  /// Asks for memory, which the code knows as `workspace`.
  void need(const kernels::Workspace& memory) { workspaces_ = {memory}; }
  [[nodiscard]] const std::vector<kernels::Workspace>& workspaces() const { return workspaces_; }

  /// Writes `body` for another context.
  void within(Context context, const std::function<void()>& body);

  /// Declares a lambda that copies what it uses and is inlined where it is called, and gives its name. It runs alone.
  std::string lambda(std::string_view stem, std::string_view parameters, const std::function<void()>& body);

  /// Defines a struct outside the kernel, unless the module has an equal one, and gives its name. `members` gets a new
  /// writer for that.
  std::string shared_struct(std::string_view stem, const std::function<void(Writer&)>& members);

  /// Declares the lambda of a `combine` region.
  std::string combine(const ir::Region& region);

  /// The expression of the product of the counters' extents.
  std::string size(Span counters);

  /// The expression of the counters' `Line` or `Grid`.
  std::string space(Span counters);

  /// Defines counters from the expression of their row-major position.
  void unflatten(Span counters, const std::string& position);

  /// The expression of roughly the simple operations that `values` cost once, as an f64. With `variables`, only what
  /// depends on one of them counts.
  std::string work(Span values, Span variables = {});

  /// The expression of how many times `work` is worth a task.
  [[nodiscard]] std::string grain(std::string_view work) const;

  /// The expression of an available condition as an integer with all bits set or none.
  [[nodiscard]] std::string mask(Value condition) const;

  /// Defines a condition from the expression of its mask.
  void define_mask(Value condition, std::string_view expression);

  /// From now on, a value is read from an array at this counter instead of being computed.
  void keep_in(Value value, std::string array, Value counter);
  void forget_kept(Value value) { kept_.erase(value); }
  [[nodiscard]] bool is_kept(Value value) const { return kept_.contains(value); }

 private:
  struct Kept {
    std::string array;
    Value counter = {};
  };

  bool intercept(Value value) override;
  bool write_for_vectors(Value value);
  [[nodiscard]] std::optional<std::string> mask_form(const Node& node) const;
  [[nodiscard]] std::optional<std::string> vector_form(Value value) const;
  void write_fold(Value value);

  CpuSchedule schedule_;
  Common& common_;
  std::vector<kernels::Workspace> workspaces_;
  Context context_;
  std::unordered_map<std::string, std::string> masks_;  ///< By the expression of the condition.
  std::unordered_map<Value, Kept> kept_;
};

}  // namespace kiln::cpu
