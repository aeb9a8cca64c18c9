// `Code<T>`: a value of type `T` that will be computed later. Operations on it are recorded, not run.
#pragma once

#include <kiln/detail/entries.hpp>

namespace kiln {

// NOLINTBEGIN(bugprone-macro-parentheses): `Result` is a type.
// Both orders of a binary operator, for a `Code` and a staged or plain operand.
#define KILN_BINARY(symbol, Result, domain, op)                                    \
  friend Result operator symbol(Own a, Right b) {                                  \
    return apply<Result, Domain::domain>(op, {a.code.staged_, b.staged}, a.where); \
  }                                                                                \
  friend Result operator symbol(Left a, Own b) {                                   \
    return apply<Result, Domain::domain>(op, {a.staged, b.code.staged_}, b.where); \
  }
// NOLINTEND(bugprone-macro-parentheses)

#define KILN_ARITHMETIC(symbol, assigning, domain, op)                                                           \
  KILN_BINARY(symbol, Code, domain, op)                                                                          \
  friend Code& operator assigning(Code & a, Right b) {                                                           \
    return a = apply<Code, Domain::domain>(op, {a.staged_, b.staged}, b.where);                                  \
  }                                                                                                              \
  template <class U>                                                                                             \
    requires(detail::rank_of<U> > detail::rank_of<T>)                                                            \
  friend Code& operator assigning(Code & a, const Code<U>& /*b*/) {                                              \
    static_assert(detail::never<U>, "kiln: wrong rank; the result has more axes, so give it a name of its own"); \
    return a;                                                                                                    \
  }

// These take the `Code` itself, and a plain `bool` as it is: otherwise the built-in operator would match as well.
#define KILN_LOGICAL(symbol, op)                                                                  \
  friend Code operator symbol(const Code& a, Right b) {                                           \
    return apply<Code, Domain::boolean>(op, {a.staged_, b.staged}, b.where);                      \
  }                                                                                               \
  friend Code operator symbol(Left a, const Code& b) {                                            \
    return apply<Code, Domain::boolean>(op, {a.staged, b.staged_}, a.where);                      \
  }                                                                                               \
  friend Code operator symbol(const Code& a, bool b) { return operator symbol(a, Right(b, {})); } \
  friend Code operator symbol(bool a, const Code& b) { return operator symbol(Left(a, {}), b); }

#define KILN_SHIFT(symbol, assigning, op)                                          \
  template <detail::Liftable Count>                                                \
  friend auto operator symbol(Own a, const Count& count) {                         \
    return detail::counted<Domain::integer>(op, a.where, a.code, count);           \
  }                                                                                \
  template <detail::Integer Plain>                                                 \
  friend auto operator symbol(Plain a, Own count) {                                \
    return detail::counted<Domain::integer>(op, count.where, a, count.code);       \
  }                                                                                \
  template <detail::Liftable Count>                                                \
  friend Code& operator assigning(Code & a, const Count & count) {                 \
    return a = detail::counted<Domain::integer>(op, detail::Location{}, a, count); \
  }

// Up to eight entries, and the caller's line.
// clang-format off
#define KILN_ENTRY_TYPES                                                                 \
  class A, class B = detail::Absent, class C = detail::Absent, class D = detail::Absent, \
  class F = detail::Absent, class G = detail::Absent, class H = detail::Absent, class I = detail::Absent
#define KILN_ENTRIES                                             \
  const A& a, const B& b = {}, const C& c = {}, const D& d = {}, \
  const F& f = {}, const G& g = {}, const H& h = {}, const I& i = {}, Location where = detail::here()
// clang-format on

/// `T` is an element, an array, or a pair, tuple or struct of both. Copies share the computation; assignment rebinds
/// the name.
template <class T>
class Code {
  static constexpr bool nests_arrays = detail::rank_of<T> > 0 && detail::StructOfArrays<detail::ElementOf<T>>;
  static_assert(!nests_arrays, "kiln: an array's elements cannot hold arrays; give each member one more axis instead");
  static_assert(detail::Stageable<T> || nests_arrays,
                "kiln: this type cannot be staged; use scalars, std::complex, std::pair, std::tuple, std::array, Hana "
                "structs, and arrays of them up to rank 8");

  using E = detail::ElementOf<T>;
  using Truth = Code<detail::ArrayOrElement<bool, detail::rank_of<T>>>;
  using Domain = detail::Domain;
  using Location = detail::Location;
  using Own = detail::Own<T>;
  using Left = detail::Other<T, true>;
  using Right = detail::Other<T, false>;

 public:
  static constexpr int rank = detail::rank_of<T>;

  /// Zeros, and empty arrays.
  Code() : Code(T{}) {}

  /// A constant, or a pair or tuple of staged and plain values.
  template <detail::Liftable X = T>
    requires(!detail::is_code<X> && detail::Resembles<X, T>)
  Code(const X& x, Location where = detail::here()) : staged_(detail::stage<T>(x, where)) {}

  /// A compound from its parts, as in `return {a, b};`.
  template <detail::Liftable A, detail::Liftable B, detail::Liftable... Rest>
    requires detail::SameCountOfParts<T, std::tuple<A, B, Rest...>>
  Code(const A& a, const B& b, const Rest&... rest) : staged_(detail::stage<T>(std::tie(a, b, rest...), {})) {}

  /// Never compiles: it is here to explain why.
  template <class U>
    requires(detail::Scalar<E> && detail::Scalar<detail::ElementOf<U>>)
  Code(const Code<U>& /*other*/) : staged_(detail::mismatch<T, Code<U>>()) {}

  Code(const Code&) = default;
  Code& operator=(const Code&) & = default;
  ~Code() = default;

  /// Never compiles. `xs[i] = x` would otherwise rebind a temporary, and silently do nothing.
  template <class X>
  Code& operator=(const X& /*x*/) && {
    static_assert(detail::never<X>,
                  "kiln: an element or a part cannot be assigned to; write xs.at(i) = x for an array, and use with or "
                  "make for a compound");
    return *this;
  }

  explicit Code(const trace::Staged& staged) : staged_(staged) {}
  [[nodiscard]] const trace::Staged& staged() const { return staged_; }

  /// `unlift`, where a pair or tuple of `Code`s is expected.
  template <std::same_as<detail::Unlifted<T>> Opened>
    requires detail::is_tuple<T>
  operator Opened() const {
    return detail::with_positions<detail::Parts<T>::count>([&]<class... I>(I...) {
      return Opened{static_cast<std::tuple_element_t<I::value, Opened>>(detail::part_of<I::value>(*this))...};
    });
  }

  explicit operator bool() const {
    static_assert(detail::never<T>,
                  "kiln: a Code has no value while it is traced, so if, while and ?: cannot test it; use kiln::select, "
                  "kiln::cond or kiln::while_loop");
    return false;
  }

  /// Never compiles: it is here to explain why `float(x)` does not.
  template <class Number>
    requires(std::is_arithmetic_v<Number> && !std::is_same_v<Number, bool>)
  explicit operator Number() const {
    static_assert(detail::never<Number>,
                  "kiln: a Code has no value while it is traced, so C++ cannot convert it; use kiln::cast<T>(x)");
    return {};
  }

  /// Never compiles: it is here to explain why `std::cout << x` does not.
  template <class Char, class Traits>
  friend std::basic_ostream<Char, Traits>& operator<<(std::basic_ostream<Char, Traits>& out, Own /*x*/) {
    static_assert(detail::never<Char>,
                  "kiln: a Code has no value while it is traced, so it cannot be printed; use kiln::debug::print "
                  "from <kiln/debug.hpp>, or return it from the function");
    return out;
  }

  // ---- Arrays ----

  [[nodiscard]] Code<Index> extent(detail::Axis axis, Location where = detail::here()) const {
    return Code<Index>(trace::extent_of(array(), axis.number(), where));
  }

  [[nodiscard]] auto shape(Location where = detail::here()) const {
    return Code<std::array<Index, rank>>(trace::shape_of(array(), where));
  }

  /// The count of elements.
  [[nodiscard]] Code<Index> size(Location where = detail::here()) const {
    return Code<Index>(trace::size_of(array(), where));
  }

  /// An element of an array, or a part of a `std::array`.
  auto operator[](const detail::BracketedIndex<rank == 0 ? 1 : rank>& at) const {
    if constexpr (detail::is_std_array<T>) {
      return Code<typename T::value_type>(trace::pick(staged_, std::tuple_size_v<T>, at.staged, at.where));
    } else {
      return Code<E>(trace::element_at(array(), at.staged, at.where));
    }
  }

  /// `xs[entry]` is `xs(entry)`.
  auto operator[](const detail::Bracketed<rank, rank - 1>& at) const { return part<rank - 1>(at.entries, at.where); }
  auto operator[](const detail::Bracketed<rank, rank>& at) const { return part<rank>(at.entries, at.where); }
  auto operator[](const detail::Bracketed<rank, rank + 1>& at) const { return part<rank + 1>(at.entries, at.where); }
  auto operator[](const detail::Bracketed<rank, 1, (rank > 2)>& at) const { return part<1>(at.entries, at.where); }

  template <detail::ArrayEntry X, int Left = detail::rank_left<rank, X>>
    requires(Left > rank + 1 || (Left < rank - 1 && Left != 1))
  auto operator[](const X& entry) const {
    return part<Left>(detail::entries_of<rank>({}, entry), {});
  }

  /// An element or a part of an array. Each entry is a position, an array of positions, a mask, or one of the words in
  /// <kiln/slices.hpp>. Missing last entries are `all`.
  template <KILN_ENTRY_TYPES>
  auto operator()(KILN_ENTRIES) const {
    return part<detail::rank_left<rank, A, B, C, D, F, G, H, I>>(
        detail::entries_of<rank>(where, a, b, c, d, f, g, h, i), where);
  }

  /// For an index in braces, as in `xs({i})`.
  Code<E> operator()(const detail::Subscript<rank>& at) const {
    return Code<E>(trace::element_at(array(), at.staged, at.where));
  }

  /// `xs.at(entries...) = v`, or `+=`, `-=`, `*=` or `/=`, rebinds `xs` to an array that differs in that part.
  template <KILN_ENTRY_TYPES>
  auto at(KILN_ENTRIES) & {
    using Update = detail::Update<T, detail::rank_left<rank, A, B, C, D, F, G, H, I>>;
    return Update(*this, detail::entries_of<rank>(where, a, b, c, d, f, g, h, i), where);
  }

  /// Never compiles: it is here to explain why.
  template <class... Entries>
  detail::Anything at(const Entries&... /*entries*/) const& {
    static_assert(detail::never<Entries...>,
                  "kiln: at updates a variable, and this array is const or has no name; copy it first, as in auto ys = "
                  "xs, or just read it with xs(i)");
    return {};
  }

  /// A member of a struct, or of each struct in an array.
  template <class M, class Owner>
  auto operator[](M Owner::* member) const {
    const std::size_t first = detail::start_of_member<E>(member, {});
    if constexpr (detail::StructOfArrays<T>) {
      return Code<M>(trace::ports(staged_, first, detail::port_count<M>()));
    } else {
      return Code<detail::ArrayOrElement<M, rank>>(trace::fields(staged_, first, detail::field_count<M>()));
    }
  }

  // ---- Operators ----

  KILN_ARITHMETIC(+, +=, number, ir::Op::add)
  KILN_ARITHMETIC(-, -=, number, ir::Op::subtract)
  KILN_ARITHMETIC(*, *=, number, ir::Op::multiply)
  KILN_ARITHMETIC(/, /=, number, ir::Op::divide)
  KILN_ARITHMETIC(%, %=, integer, ir::Op::modulo)
  KILN_ARITHMETIC(&, &=, bits, ir::Op::bit_and)
  KILN_ARITHMETIC(|, |=, bits, ir::Op::bit_or)
  KILN_ARITHMETIC(^, ^=, bits, ir::Op::bit_xor)
  KILN_BINARY(==, Truth, element, ir::Op::equal)
  KILN_BINARY(!=, Truth, element, ir::Op::not_equal)
  KILN_BINARY(<, Truth, scalar, ir::Op::less)
  KILN_BINARY(<=, Truth, scalar, ir::Op::less_equal)
  KILN_BINARY(>, Truth, scalar, trace::Derived::greater)
  KILN_BINARY(>=, Truth, scalar, trace::Derived::greater_equal)
  KILN_LOGICAL(&&, ir::Op::logical_and)
  KILN_LOGICAL(||, ir::Op::logical_or)
  KILN_SHIFT(<<, <<=, ir::Op::shift_left)
  KILN_SHIFT(>>, >>=, ir::Op::shift_right)

  friend Code operator+(Own a) { return a.code; }
  friend Code operator-(Own a) { return apply<Code, Domain::number>(ir::Op::negate, {a.code.staged_}, a.where); }
  friend Code operator~(Own a) { return apply<Code, Domain::integer>(ir::Op::bit_not, {a.code.staged_}, a.where); }
  Code operator!() const { return apply<Code, Domain::boolean>(ir::Op::logical_not, {staged_}, {}); }

  Code& operator++() { return *this += Right(1, {}); }
  Code& operator--() { return *this -= Right(1, {}); }
  Code operator++(int) { return std::exchange(*this, ++Code(*this)); }
  Code operator--(int) { return std::exchange(*this, --Code(*this)); }

 private:
  template <class Result, Domain D, class Op>
  static Result apply(Op op, const trace::List& operands, Location where) {
    detail::require_domain<D, E>();
    return Result(trace::apply(op, operands, where));
  }

  template <int Left>
  [[nodiscard]] auto part(const trace::Entries& entries, Location where) const {
    return detail::PartOfArray<E, Left>(trace::subscript(staged_, entries, where));
  }

  [[nodiscard]] const trace::Staged& array() const {
    static_assert(rank > 0, "kiln: wrong rank; this takes an array, such as a Code<Vector<T>>, and not an element");
    return staged_;
  }

  trace::Staged staged_;
};

template <detail::Liftable X>
Code(const X&) -> Code<detail::Lifted<X>>;

#undef KILN_BINARY
#undef KILN_ARITHMETIC
#undef KILN_LOGICAL
#undef KILN_SHIFT
#undef KILN_ENTRY_TYPES
#undef KILN_ENTRIES

}  // namespace kiln

// Structured bindings.
template <kiln::detail::Compound T>
struct std::tuple_size<kiln::Code<T>> : std::integral_constant<std::size_t, kiln::detail::Parts<T>::count> {};

template <std::size_t I, kiln::detail::Compound T>
struct std::tuple_element<I, kiln::Code<T>> : std::type_identity<kiln::Code<kiln::detail::Part<T, I>>> {};
