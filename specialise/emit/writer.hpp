// Writes a kernel's values as C++ statements, for both targets. A back end writes the frame around them.
//
// The text relies on `prelude/scalars.hpp`, and on two names from the target: `KILN_LAMBDA`, the attributes of a
// lambda, and `report(faults, site, details...)`. Every value is a named constant of its exact type.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "specialise/plan/kernel.hpp"

namespace kiln::emit {

struct Dialect {
  bool narrow_indices = false;  ///< An i64 whose bounds fit in 32 bits is held and computed as an i32.
  bool foreign_calls = false;   ///< Foreign functions are called by name, instead of their fallbacks.
};

class Writer {
 public:
  /// Buffers and inputs are known by their names, and the fault record as `faults`. The back end declares them.
  Writer(const plan::Kernel& kernel, Dialect dialect);
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  virtual ~Writer() = default;

  void line(std::string_view text);

  /// Writes `head {`, what `body` writes, and `}tail`. Values that `body` computes or binds are forgotten after it.
  void block(std::string_view head, const std::function<void()>& body, std::string_view tail = "");

  /// Says that a value, usually a region's parameter, is available as this C++ expression.
  void bind(ir::Value value, std::string expression);

  /// Declares a value as a constant of its type with this initialiser, and binds it.
  void define(ir::Value value, std::string_view expression);

  /// Writes what is still missing for `values`, whose free variables must be bound. `Store`s come last.
  void compute(std::span<const ir::Value> values);

  /// Computes those parts of `values` whose free variables are all bound: what a loop need not repeat.
  void hoist(std::span<const ir::Value> values);

  /// Computes a fold's next element and then its operator, whose counters and left side must be bound. A product that
  /// only the fold reads is added without being rounded.
  void combine_next(const ir::Node& fold);

  /// Computes one value, and gives its name.
  std::string operator()(ir::Value value);

  [[nodiscard]] bool available(ir::Value value) const;

  /// The expression of an available value or a constant.
  [[nodiscard]] std::string name(ir::Value value) const;

  /// The expression of one result of an available node with several.
  [[nodiscard]] std::string result_name(ir::Value node, std::size_t result) const;

  /// Says that the results of a node with several are available as these expressions.
  void bind_results(ir::Value node, std::vector<std::string> expressions);

  /// The C++ type in which a value is held.
  [[nodiscard]] std::string_view type(ir::Value value) const;

  /// An identifier that is new in this kernel.
  std::string fresh(std::string_view stem);

  /// A buffer's address, as a pointer to `type`.
  [[nodiscard]] std::string pointer(std::size_t buffer, ir::ScalarType type) const;

  [[nodiscard]] const std::string& text() const { return text_; }

 protected:
  /// Offers a node, whose operands are available, to the back end before it is written in the plain sequential way.
  /// One that takes it writes it (with `compute` for its regions), binds it, and returns true.
  virtual bool intercept(ir::Value /*value*/) { return false; }

  /// The nodes of one block, offered together before any is written, so that neighbouring loads can be joined.
  /// Those that this makes available are skipped.
  virtual void preview(std::span<const ir::Value> /*nodes*/) {}

  [[nodiscard]] const plan::Kernel& kernel() const { return kernel_; }
  [[nodiscard]] const ir::Graph& graph() const { return kernel_.graph; }

 private:
  void write(ir::Value value);
  void write_fold(ir::Value value);
  void write_loop(ir::Value value);
  void write_cond(ir::Value value);
  void write_function(ir::Value value);
  void write_call(ir::Value value);
  void write_report(ir::Value value);
  void write_fold_axis(const ir::Node& fold, std::size_t axis, std::span<const std::string> state);
  void write_fold_step(const ir::Node& fold, std::span<const std::string> state);
  void write_fold_runs(const ir::Node& fold, std::span<const ir::Bits> identity, std::span<const std::string> state);
  void write_counting(ir::Value counter, ir::Value count, const std::function<void()>& body);
  [[nodiscard]] ir::ScalarType held(ir::Value value) const;
  [[nodiscard]] std::string exact(ir::Value value) const;
  [[nodiscard]] std::string record_of(std::span<const ir::Value> values) const;
  std::vector<std::string> declare_state(std::span<const ir::Value> like, std::span<const ir::Value> initial);
  void assign(std::span<const std::string> targets, std::span<const ir::Value> values);

  const plan::Kernel& kernel_;
  Dialect dialect_;
  std::string text_;
  std::size_t depth_ = 1;
  std::size_t next_name_ = 0;
  std::unordered_map<ir::Value, std::vector<std::string>> names_;
  /// What each binding replaced, so that the end of a block can undo it.
  std::vector<std::pair<ir::Value, std::vector<std::string>>> undo_;
};

/// A constant as C++ text of exactly its type.
std::string literal(ir::ScalarType type, ir::Bits bits);

/// The sources of the foreign functions that a kernel calls, each once.
std::vector<std::string> foreign_sources(const plan::Kernel& kernel);

}  // namespace kiln::emit
