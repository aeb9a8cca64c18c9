// Writes a kernel's values as C++ statements, for both targets. A back end writes the frame around them.
//
//   a * xs[i]     becomes     const f32 v3 = argument1[k2];   const f32 v4 = scalar1 * v3;
//
// The writer remembers the name of each value that it has written. Such a value is *available* until the end of the
// C++ block that it was written in, and asking for it again writes nothing.
//
// The text relies on `prelude/scalars.hpp`, and on two names from the target: `KILN_LAMBDA`, the attributes of a
// lambda, and `report(faults, site, details...)`.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "specialise/emit/preludes.hpp"
#include "specialise/emit/text.hpp"
#include "specialise/kernels/kernel.hpp"

namespace kiln::emit {

struct Dialect {
  bool narrow_indices = false;  ///< An i64 whose bounds fit in 32 bits is held and computed as an i32.
  bool foreign_calls = false;   ///< Foreign functions are called by name, instead of their fallbacks.
};

class Writer {
 public:
  /// Buffers and inputs are known by their names, and the fault record as `faults`. The back end declares them.
  Writer(kernels::Kernel& kernel, Dialect dialect, Preludes& preludes);
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  virtual ~Writer() = default;

  [[nodiscard]] kernels::Kernel& kernel() const { return kernel_; }
  [[nodiscard]] Graph& graph() const { return kernel_.graph; }

  /// Adds a file of the prelude to the module.
  void use(const Prelude& file) { preludes_.use(file); }

  void line(std::string_view text);

  template <class... Arguments>
  void print(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    line(fmt::format(format, std::forward<Arguments>(arguments)...));
  }

  /// Writes the statement that calls a function.
  void invoke(std::string_view function, std::initializer_list<Text> arguments) {
    line(call(function, arguments) + ";");
  }

  /// Declares a constant, and gives its name.
  std::string constant(std::string_view type, std::string_view stem, std::string_view initialiser);

  /// Writes `head {`, what `body` writes, and `}tail`. Values that `body` computes or binds are forgotten after it.
  void block(std::string_view head, const std::function<void()>& body, std::string_view tail = "");

  /// Says that a value, usually a region's parameter, is available as this C++ expression.
  void bind(Value value, std::string expression);

  /// Declares a value as a constant of its type with this initialiser, and binds it.
  void define(Value value, std::string_view expression);

  /// Writes what is still missing for `values`, whose free variables must be bound. `Store`s come last.
  void compute(Span values);

  /// Computes those parts of `values` whose free variables are all bound: what a loop need not repeat.
  void hoist(Span values);

  /// Computes a fold's next element and then its operator, whose counters and left side must be bound. A product that
  /// only the fold reads is added without being rounded.
  void combine_next(const Node& fold);

  /// Computes one value, and gives its name.
  std::string operator()(Value value);

  [[nodiscard]] bool available(Value value) const;

  /// The expression of an available value or a constant.
  [[nodiscard]] std::string name(Value value) const;

  /// The expression of one result of an available node with several.
  [[nodiscard]] std::string result_name(Value node, std::size_t result) const;

  /// Says that the results of a node with several are available as these expressions.
  void bind_results(Value node, std::vector<std::string> expressions);

  // ---- Records. A compound element travels as a `kiln::Record` of its fields. ----

  /// The type of a record with fields like these.
  [[nodiscard]] std::string record_type(Span fields) const;

  /// Computes the fields, and gives the expression of their record. Its type may be given a shorter name.
  std::string record(Span fields, std::optional<std::string_view> type = {});

  /// Defines variables as the fields of a record.
  void unpack(Span variables, std::string_view record);

  /// Says that the results of a node with several are the fields of a record.
  void bind_record(Value node, std::string_view record);

  /// Writes the body of a lambda for a `combine` region, whose parameters are the records `left` and `right`.
  void write_combine(const ir::Region& combine, std::optional<std::string_view> type = {});

  // ---- Names ----

  /// The C++ type in which a value is held.
  [[nodiscard]] std::string_view type(Value value) const;

  /// An identifier that is new in this kernel.
  std::string fresh(std::string_view stem);

  /// A buffer's address, as a pointer to `type`.
  [[nodiscard]] std::string pointer(std::size_t buffer, ScalarType type) const;

  [[nodiscard]] const std::string& text() const { return text_; }

 protected:
  /// Offers a node, whose operands are available, to the back end before it is written in the plain sequential way.
  /// One that takes it writes it (with `compute` for its regions), binds it, and returns true.
  virtual bool intercept(Value /*value*/) { return false; }

  /// The nodes of one block, offered together before any is written, so that neighbouring loads can be joined.
  /// Those that this makes available are skipped.
  virtual void preview(Span /*nodes*/) {}

 private:
  void write(Value value);
  void write_fold(Value value);
  void write_loop(Value value);
  void write_cond(Value value);
  void write_function(Value value);
  void write_call(Value value);
  void write_report(Value value);
  void write_fold_axis(const Node& fold, std::size_t axis, std::span<const std::string> state);
  void write_fold_step(const Node& fold, std::span<const std::string> state);
  void write_fold_runs(const Node& fold, std::span<const ir::Bits> identity, std::span<const std::string> state);
  void write_counting(Value counter, Value count, const std::function<void()>& body);
  [[nodiscard]] ScalarType held(Value value) const;
  [[nodiscard]] std::string exact(Value value) const;
  [[nodiscard]] std::vector<std::string> names_of(Span values) const;
  std::vector<std::string> declare_state(Span like, bool initialised);
  void assign(std::span<const std::string> targets, Span values);

  kernels::Kernel& kernel_;
  Dialect dialect_;
  Preludes& preludes_;
  std::string text_;
  std::size_t depth_ = 1;
  std::size_t next_name_ = 0;
  std::unordered_map<Value, std::vector<std::string>> names_;
  /// What each binding replaced, so that the end of a block can undo it.
  std::vector<std::pair<Value, std::vector<std::string>>> undo_;
};

/// A constant as C++ text of exactly its type.
std::string literal(ScalarType type, ir::Bits bits);

}  // namespace kiln::emit
