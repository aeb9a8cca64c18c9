// The language without its C++ types. The typed headers check types and call these functions, which can also be used
// directly to build programs whose types are chosen at run time. They trust their callers on types and ranks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <kiln/detail/signature.hpp>

namespace kiln::ir {
struct Program;
}

namespace kiln::trace {

// An empty `Location` stands for that of the enclosing operation.
using ir::here;
using ir::Location;

inline constexpr std::size_t max_fields = 1024;
inline constexpr std::size_t max_nesting = 128;
inline constexpr std::size_t max_operations = std::size_t{1} << 22;

/// A staged value: a list of ports, each an element or an array of elements. A constant belongs to no trace; anything
/// else may be used only until the function that made it returns.
class Staged {
 public:
  struct Data;

  /// An element without fields.
  Staged();
  explicit Staged(Data data);
  Staged(const Staged& other);
  Staged& operator=(const Staged& other);
  ~Staged();

  [[nodiscard]] std::size_t port_count() const;
  [[nodiscard]] int rank(std::size_t port = 0) const;
  [[nodiscard]] std::vector<ir::ScalarType> field_types(std::size_t port = 0) const;

  [[nodiscard]] const Data& data() const { return *data_; }

 private:
  std::shared_ptr<const Data> data_;
};

using List = std::vector<Staged>;

/// A function to be traced. It is borrowed, for the length of the call that it is given to.
class Body {
 public:
  template <class F>
  Body(const F& f) : f_(&f), call_([](const void* g, const List& xs) { return (*static_cast<const F*>(g))(xs); }) {}

  Staged operator()(const List& arguments) const { return call_(f_, arguments); }

 private:
  const void* f_;
  Staged (*call_)(const void*, const List&);
};

/// An `ir::Port` that borrows its fields, which spares the user's compiler two kinds of vector.
struct PortLayout {
  int rank = 0;
  std::size_t stride = 0;
  const ir::Field* fields = nullptr;
  std::size_t field_count = 0;
};

/// Throws a `StagingError`.
[[noreturn]] void reject(std::string_view problem, Location where);

// ---- Constants and parts. These need no trace. ----

Staged constant(ir::ScalarType type, ir::Bits bits);

/// A copy of an element or an array in host memory.
Staged constant(const PortLayout& layout, std::span<const Index> extents, const void* data);

/// A plain number as a constant of another type. Rejects an integer that does not fit.
Staged adopt(ir::ScalarType from, const void* number, ir::ScalarType to, Location where);

Staged ports(const Staged& x, std::size_t first, std::size_t count);
Staged fields(const Staged& x, std::size_t first, std::size_t count);
Staged join_ports(const List& parts, Location where);

/// One element with the fields of all `parts`, which are elements.
Staged join_fields(const List& parts, Location where);

// ---- Scalar operations. Any operand may be an array, and arrays broadcast. ----

/// Not for conversions or `select`. Integer division is checked, and counts are of any integer type. Two fields are a
/// complex number to arithmetic, `abs` and `exp`; `equal` and `not_equal` take any elements.
Staged apply(ir::Op op, const List& operands, Location where);

/// The operations that are made of several `ir::Op`s. `frexp`, `modf` and `remquo` give two fields.
// clang-format off
enum class Derived : std::uint8_t {
  greater, greater_equal, clamp, sign, floor_div, floor_mod,
  set_bit, clear_bit, complement_bit, test_bit, shift, rotate_right,
  isnan, isinf, isfinite, signbit, frexp, modf, remquo,
  to_complex, conj, norm, arg,
};
// clang-format on

Staged apply(Derived op, const List& operands, Location where);

/// Converts every field.
Staged cast(const Staged& x, ir::ScalarType to, Location where);
Staged bit_cast(const Staged& x, ir::ScalarType to, Location where);

Staged select(const Staged& condition, const Staged& a, const Staged& b, Location where);

/// `x` with `part` in place of the fields from `first` on.
Staged replace_fields(const Staged& x, std::size_t first, const Staged& part, Location where);

/// One of the `count` equal parts of an element.
Staged pick(const Staged& x, std::size_t count, const Staged& position, Location where);

// ---- Index space. A shape or an index is an element with an integer field, of any type, for each axis. ----

/// The fields as `Index`, saturated.
Staged to_indices(const Staged& x, Location where);

Staged shape_of(const Staged& xs, Location where);
Staged extent_of(const Staged& xs, int axis, Location where);
Staged size_of(const Staged& xs, Location where);
Staged element_at(const Staged& xs, const Staged& index, Location where);

/// `f` takes an `Index` for each axis, here and in `backpermute` and `permute`.
Staged generate(const Staged& shape, Body f, Location where);
Staged fill(const Staged& shape, const Staged& element, Location where);
Staged iota(const Staged& count, Location where);

/// `f` takes an element of each array. The result covers the intersection of their shapes.
Staged zip_with(const List& arrays, Body f, Location where);

/// An entry for each axis of the larger array: an integer, or nothing for the whole axis.
using Axes = std::vector<std::optional<Staged>>;

Staged slice(const Staged& xs, const Axes& positions, Location where);
Staged replicate(const Staged& xs, const Axes& counts, Location where);
Staged reshape(const Staged& xs, const Staged& shape, Location where);
Staged flatten(const Staged& xs, Location where);
Staged backpermute(const Staged& xs, const Staged& shape, Body f, Location where);
Staged gather(const Staged& xs, const Staged& indices, Location where);
Staged transpose(const Staged& matrix, Location where);
Staged reverse(const Staged& xs, int axis, Location where);
Staged take(const Staged& xs, const Staged& count, int axis, Location where);
Staged drop(const Staged& xs, const Staged& count, int axis, Location where);
Staged concat(const Staged& xs, const Staged& ys, int axis, Location where);

/// A position, or one end of a range.
struct Bound {
  enum class From : std::uint8_t {
    start,    ///< `offset`. In a range, a negative one counts from the end.
    end,      ///< The extent less `offset`.
    omitted,  ///< The extent; but as the stop of a falling range, the place before 0.
  };

  From from = From::start;
  Staged offset = {};
};

/// One of the things between the parentheses of `xs(...)`.
struct Entry {
  enum class Kind : std::uint8_t { all, new_axis, position, range, array };

  Kind kind = Kind::all;
  Bound first = {};  ///< The position or the range's start. For `array`, its offset is the positions or the mask.
  Bound stop = {};
  Index step = 1;
};

/// At most one is an array. Missing last entries are `all`.
using Entries = std::vector<Entry>;

Staged subscript(const Staged& xs, const Entries& entries, Location where);

/// `xs` with that part replaced by `value`, or else combined with it by `add`, `subtract`, `multiply` or `divide`.
Staged update(const Staged& xs, const Entries& entries, std::optional<ir::Op> op, const Staged& value, Location where);

enum class Boundary : std::uint8_t { clamp, mirror, wrap, constant };

struct Window {
  Staged array;
  Staged centre;
  std::vector<Index> extents;
  Boundary boundary = Boundary::clamp;
  Staged outside = {};  ///< The element beyond the edge, for `Boundary::constant`.
};

/// `f` takes the index of the centre, which runs over the intersection of the arrays' shapes.
Staged stencil(const List& arrays, Body f, Location where);
Staged read_window(const Window& window, std::span<const Index> offsets, Location where);

// ---- Collectives. `op` takes two elements. Without an axis, a fold covers the whole array. ----

enum class Reduction : std::uint8_t { sum, product, minimum, maximum, all_of, any_of, argmin, argmax };

Staged fold(const Staged& xs, std::optional<int> axis, const Staged& init, Body op, Location where);
Staged reduce(Reduction kind, const Staged& xs, std::optional<int> axis, Location where);
Staged matmul(const Staged& a, const Staged& b, Location where);

/// These two give two ports: the prefixes and the total.
Staged scanl(const Staged& xs, const Staged& init, Body op, Location where);
Staged scanr(const Staged& xs, const Staged& init, Body op, Location where);

Staged inclusive_scan(const Staged& xs, int axis, Body op, Location where);
Staged fold_segments(const Staged& xs, const Staged& lengths, const Staged& init, Body op, Location where);
Staged scan_segments(const Staged& xs, const Staged& lengths, Body op, Location where);

/// An integer that makes `permute` drop an element. Any other use of it is a fault.
Staged ignored(ir::ScalarType type, Location where);

Staged permute(const Staged& defaults, const Staged& xs, Body f, Body op, Location where);
Staged filter(const Staged& xs, Body keep, Location where);
Staged sort(const Staged& xs, Location where);
Staged sort_by(const Staged& xs, Body key, Location where);

// ---- Control and functions ----

Staged cond(const Staged& condition, Body then, Body otherwise, Location where);
Staged while_loop(const Staged& state, Body keep_going, Body step, Location where);

/// `step` takes the counter and the state.
Staged for_loop(const Staged& count, const Staged& state, Body step, Location where);

/// `f` takes one slice of each value, whose ports are all arrays. Each port that it gives is stacked.
Staged vmap(const List& arrays, Body f, Location where);

/// `step` takes the state and a slice of each port of `xs`. It gives the ports of the next state and then those of its
/// outputs, and so does the loop, with the outputs stacked.
Staged scan_loop(const Staged& xs, const Staged& state, Body step, Location where);

/// `debug::print` and `debug::require`. Each value has one port.
void print_line(std::string_view text, const List& values, Location where);
void require(const Staged& condition, std::string_view text, const List& values, Location where);

/// Tells scalar functions apart: within one trace, those with equal keys are traced once.
struct FunctionKey {
  const void* type = nullptr;
  std::uint64_t serial = 0;
  std::string_view state = {};
};

/// A number that is not zero, and is never given again.
std::uint64_t fresh_serial();

Staged call_subroutine(const FunctionKey& key, Body f, const List& arguments, Location where);
Staged call_foreign(const FunctionKey& key, std::string_view name, std::string_view cuda_source, Body fallback,
                    const List& arguments, Location where);

/// Traces `f`, which takes a value for each parameter port. If the signature lists no results, they are laid out as
/// structs of their fields.
std::shared_ptr<const ir::Program> reify(ir::Signature signature, Body f, Location where);

/// The same, from the layouts of the parameter ports and then of the result ports.
std::shared_ptr<const ir::Program> reify(const PortLayout* ports, std::size_t parameter_count, std::size_t result_count,
                                         Body f, Location where);

/// Copies a program into the current trace.
Staged call_program(const ir::Program& program, const List& arguments, Location where);

std::ostream& print(std::ostream& out, const ir::Program& program);

}  // namespace kiln::trace
