// The *entries* between the parentheses of `xs(...)` and `xs.at(...)`: their types, and the rank that they leave.
#pragma once

#include <kiln/detail/operands.hpp>

namespace kiln {

/// The type of `all`.
struct All {};

/// A whole axis, in `xs(all, j)`, `slice` and `replicate`.
inline constexpr All all;

namespace detail {

/// An argument that was left out. Defaults stand in for a parameter pack, which no `Location` could follow.
struct Absent {};

struct NewAxis {};

/// `end - count`.
template <class Count>
struct BeforeEnd {
  Count count;

  template <Liftable More>
  friend constexpr auto operator-(const BeforeEnd& place, const More& more) {
    return BeforeEnd<decltype(place.count + more)>{place.count + more};
  }

  template <Liftable Fewer>
  friend constexpr auto operator+(const BeforeEnd& place, const Fewer& fewer) {
    return BeforeEnd<decltype(place.count - fewer)>{place.count - fewer};
  }
};

struct End {
  template <Liftable Count>
  friend constexpr BeforeEnd<Count> operator-(End /*end*/, const Count& count) {
    return {count};
  }
};

template <class X>
inline constexpr bool is_before_end = false;
template <class Count>
inline constexpr bool is_before_end<BeforeEnd<Count>> = true;

template <class X>
trace::Bound bound(const X& x, Location where) {
  if constexpr (std::is_same_v<X, End>) {
    return {trace::Bound::From::omitted};
  } else if constexpr (is_before_end<X>) {
    return {trace::Bound::From::end, integer(x.count, where)};
  } else if constexpr (Liftable<X>) {
    return {trace::Bound::From::start, integer(x, where)};
  } else {
    static_assert(never<X>, "kiln: an entry is a position, all, range(a, b), newaxis, or an array of positions");
    return {};
  }
}

/// A plain or staged bound of a range. It hides which, so that all ranges have one type and can share a declaration or
/// a container. A staged one lies on the heap, so that a plain one can be `constexpr`.
class AnyBound {
 public:
  template <class X>
  constexpr explicit AnyBound(const X& x) {
    if constexpr (std::is_same_v<X, End>) {
      from_ = trace::Bound::From::omitted;
    } else if constexpr (Integer<X>) {
      plain_ = saturated(x);
    } else if constexpr (requires { requires Integer<decltype(x.count)>; }) {
      from_ = trace::Bound::From::end;
      plain_ = saturated(x.count);
    } else {
      staged_ = new trace::Bound(bound(x, {}));
    }
  }

  constexpr AnyBound(const AnyBound& other)
      : from_(other.from_), plain_(other.plain_), staged_(other.staged_ ? new trace::Bound(*other.staged_) : nullptr) {}

  constexpr AnyBound& operator=(AnyBound other) {
    from_ = other.from_;
    plain_ = other.plain_;
    std::swap(staged_, other.staged_);
    return *this;
  }

  constexpr ~AnyBound() { delete staged_; }

  [[nodiscard]] trace::Bound get() const { return staged_ ? *staged_ : trace::Bound{from_, erased(plain_, {})}; }

 private:
  template <Integer X>
  static constexpr Index saturated(X x) {
    return std::is_unsigned_v<X> && static_cast<Index>(x) < 0 ? std::numeric_limits<Index>::max()
                                                              : static_cast<Index>(x);
  }

  trace::Bound::From from_ = trace::Bound::From::start;
  Index plain_ = 0;
  const trace::Bound* staged_ = nullptr;
};

/// What `range` gives.
struct Stretch {
  AnyBound start;
  AnyBound stop;
  Index step = 1;
};

/// An array of positions, or a mask.
template <class X>
concept ArrayEntry = Liftable<X> && (lifted_rank<X> > 0);

/// The index of one element as a single value, such as `std::tuple{i, j}`.
template <class X>
concept WholeIndex = Liftable<X> && Compound<Lifted<X>>;

/// How many axes of the array an entry stands for, and how many it gives to the result.
struct EntryAxes {
  int taken = 0;
  int given = 0;
};

template <class X>
constexpr EntryAxes axes_of_entry() {
  if constexpr (OneOf<X, Absent, NewAxis>) {
    return {0, std::is_same_v<X, NewAxis> ? 1 : 0};
  } else if constexpr (OneOf<X, All, Stretch>) {
    return {1, 1};
  } else if constexpr (ArrayEntry<X>) {
    return std::is_same_v<LiftedElement<X>, bool> ? EntryAxes{lifted_rank<X>, 1} : EntryAxes{1, lifted_rank<X>};
  } else if constexpr (WholeIndex<X>) {
    return {axis_count<Lifted<X>>(), 0};
  } else {
    return {1, 0};
  }
}

/// The rank of `xs(entries...)`, for an array of this rank.
template <int Rank, class... Xs>
inline constexpr int rank_left = (Rank + ... + (axes_of_entry<Xs>().given - axes_of_entry<Xs>().taken));

template <class X>
void add_entry(trace::Entries& entries, const X& x, Location where) {
  using Kind = trace::Entry::Kind;
  if constexpr (OneOf<X, All, NewAxis>) {
    entries.push_back({std::is_same_v<X, All> ? Kind::all : Kind::new_axis});
  } else if constexpr (std::is_same_v<X, Stretch>) {
    entries.push_back({Kind::range, x.start.get(), x.stop.get(), x.step});
  } else if constexpr (ArrayEntry<X>) {
    static_assert(Integer<LiftedElement<X>> || std::is_same_v<LiftedElement<X>, bool>,
                  "kiln: an array in an index holds integers, or bools as a mask; use kiln::cast<Index>(xs)");
    entries.push_back({Kind::array, {trace::Bound::From::start, erased(x, where)}});
  } else if constexpr (WholeIndex<X>) {
    const Subscript<axis_count<Lifted<X>>()> index(x, where);
    for (int axis = 0; axis < axis_count<Lifted<X>>(); ++axis) {
      entries.push_back({Kind::position, {trace::Bound::From::start, trace::fields(index.staged, axis, 1)}});
    }
  } else if constexpr (!std::is_same_v<X, Absent>) {
    entries.push_back({Kind::position, bound(x, where)});
  }
}

template <int Rank, class... Xs>
trace::Entries entries_of(Location where, const Xs&... xs) {
  static_assert(Rank > 0, "kiln: wrong rank; this takes an array, such as a Code<Vector<T>>, and not an element");
  static_assert(Rank == 0 || (axes_of_entry<Xs>().taken + ...) <= Rank,
                "kiln: wrong rank; give at most one entry for each axis, as in xs(i, j)");
  static_assert((int{ArrayEntry<Xs>} + ...) <= 1,
                "kiln: only one entry may be an array; to pair positions, write gather(xs, zip(is, js))");
  trace::Entries entries;
  (add_entry(entries, xs, where), ...);
  return entries;
}

/// `E`, or an array of it. A rank below 0 has been reported already.
template <class E, int Rank>
using PartOfArray = Code<ArrayOrElement<E, (Rank < 0 ? 0 : Rank)>>;

/// What stands in `xs[...]` for a part of an array, and not for an element by its index.
template <class X, int Rank>
concept PartEntry = OneOf<X, All, NewAxis, End, Stretch> || is_before_end<X> || ArrayEntry<X> ||
                    (Rank > 1 && Liftable<X> && Integer<Lifted<X>>);

/// The entry of `xs[...]` that leaves a part of rank `Left`. Brackets take just one argument, so it is this conversion
/// that learns the caller's line, and it cannot also deduce a type. Hence there is an overload for each rank.
template <int Rank, int Left, bool Wanted = true>
struct Bracketed {
  template <PartEntry<Rank> X>
    requires(Wanted && rank_left<Rank, X> == Left)
  Bracketed(const X& x, Location at = here()) : entries(entries_of<Rank>(at, x)), where(at) {}

  trace::Entries entries;
  Location where;
};

/// The same for an element by its index.
template <int Rank>
struct BracketedIndex : Subscript<Rank> {
  template <Liftable X>
    requires(!PartEntry<X, Rank>)
  BracketedIndex(const X& x, Location at = here()) : Subscript<Rank>(x, at) {}
};

// NOLINTBEGIN(bugprone-macro-parentheses): `assigning` is an operator.
#define KILN_UPDATING(assigning, op)                                \
  template <class X>                                                \
  void operator assigning(const X& x) const {                       \
    require_domain<Domain::number, ElementOf<T>>();                 \
    update(ir::Op::op, Other<T, false>::convert(value(x), where_)); \
  }
// NOLINTEND(bugprone-macro-parentheses)

/// What `xs.at(...)` gives: a part of rank `Rank` of a named array. Assigning to it rebinds the name.
template <class T, int Rank>
class [[nodiscard]] Update {
 public:
  Update(Code<T>& array, trace::Entries entries, Location where)
      : array_(array), entries_(std::move(entries)), where_(where) {}
  Update(const Update&) = delete;
  ~Update() = default;

  template <class X>
  void operator=(const X& x) const {
    update(std::nullopt, operand<ElementOf<T>>(value(x), where_));
  }

  void operator=(const Update& other) const { *this = other.read(); }

  KILN_UPDATING(+=, add)
  KILN_UPDATING(-=, subtract)
  KILN_UPDATING(*=, multiply)
  KILN_UPDATING(/=, divide)

  /// For `xs.at(i) = ys.at(j)`.
  [[nodiscard]] PartOfArray<ElementOf<T>, Rank> read() const {
    return PartOfArray<ElementOf<T>, Rank>(trace::subscript(array_.staged(), entries_, where_));
  }

 private:
  template <Liftable X>
  static X value(const X& x) {
    static_assert(lifted_rank<X> <= Rank || Rank < 0,
                  "kiln: wrong rank; this value has more axes than the part that it goes to, so index or fold it");
    return x;
  }

  template <class U, int OtherRank>
  static auto value(const Update<U, OtherRank>& other) {
    return value(other.read());
  }

  void update(std::optional<ir::Op> op, const Staged& x) const {
    array_ = Code<T>(trace::update(array_.staged(), entries_, op, x, where_));
  }

  Code<T>& array_;
  trace::Entries entries_;
  Location where_;
};

#undef KILN_UPDATING

}  // namespace detail
}  // namespace kiln
