// `xs.at(...) = v` and its kin. An update is a `Permute` whose defaults are the old array:
//
//   xs.at(range(2, 5)) += v     is     permute (j < 3) { xs[2 + j] + v[j], to 2 + j } into (i) { xs[i] }
//
// That says "a copy of xs, changed in three places". Where nothing needs the old array afterwards, the interpreter and
// the compiler leave out the copy (see passes/reuse_arrays.cpp).
#include "staging/trace/updates.hpp"

#include "staging/trace/broadcast.hpp"
#include "staging/trace/complex.hpp"
#include "staging/trace/selection.hpp"

namespace kiln::trace {
namespace {

Values keep_fresh(const Values& fresh, const Values& /*old*/) { return fresh; }

/// `xs`, with each element of a region combined into the position that is the region's last result.
PortValues written(const Builder& b, const PortValues& xs, const ir::Region& element, const Operator& op,
                   ir::Permute kind = {}) {
  return b.project(b.permute(element, b.combine(xs.fields, op), b.elements_of(xs), kind), xs.fields, xs.extents);
}

class Updater {
 public:
  Updater(const Builder& b, const PortValues& xs, const Entries& entries, const PortValues& value)
      : b_(b), xs_(xs), value_(value), part_(b, xs, entries), extents_(fitted(b, value, part_.extents())) {
    if (extents_.empty()) extents_ = {b.index(1)};
  }

  [[nodiscard]] PortValues run(std::optional<Op> op) const {
    if (op && part_.has_array_of_positions()) return accumulated(*op);
    const auto element = [&](const Values& at) {
      return op ? apply_to_elements(b_, *op, {read_at(xs_, at), given(at)}) : given(at);
    };
    if (part_.is_whole()) return b_.generate(extents_, element);
    if (part_.has_array_of_positions() || comes_from_data(b_.graph(), part_.positions()))
      return scattered(xs_, element, keep_fresh);

    // The host checks the positions, and if one is out of range there is no element to write. The kernel is then as
    // plain as a map's.
    const IndexCheck& check = part_.check_of_positions();
    Values extents = extents_;
    extents[0] = check.checked(b_.zero_unless(check.in_range(), extents[0]));
    const ir::Region region = b_.region(extents, [&](const Values& at) {
      return joined(element(at), {b_.flatten(part_.place_of(at).indices, xs_.extents)});
    });
    return written(b_, xs_, region, keep_fresh, {.distinct = true});
  }

 private:
  [[nodiscard]] Values given(const Values& at) const { return read_stretched(b_, value_, at); }

  /// The element of an array like `xs` that lies at this index of the part.
  [[nodiscard]] Values read_at(const PortValues& array, const Values& at) const {
    const auto [indices, check] = part_.place_of(at);
    return b_.read(array, indices, check.in_range());
  }

  [[nodiscard]] PortValues scattered(const PortValues& array, const ElementFunction& element,
                                     const Operator& op) const {
    const ir::Region region = b_.region(extents_, [&](const Values& at) {
      const auto [indices, check] = part_.place_of(at);
      const Value position = b_.flatten(indices, xs_.extents);
      return joined(element(at), {b_.select(check.checked(check.in_range()), position, b_.index(-1))});
    });
    return written(b_, array, region, op);
  }

  /// A real value for a complex array gets its imaginary part.
  [[nodiscard]] Values widened(const Values& x) const { return xs_.fields.size() == 2 ? as_complex(b_, x) : x; }

  [[nodiscard]] Operator arithmetic(Op op) const {
    return [this, op](const Values& x, const Values& y) { return apply_to_elements(b_, op, {x, y}); };
  }

  /// Positions may repeat, and each counts.
  [[nodiscard]] PortValues accumulated(Op op) const {
    if (op == Op::divide) return divided();
    const auto term = [&](const Values& at) {
      return widened(op == Op::subtract ? apply_to_elements(b_, Op::negate, {given(at)}) : given(at));
    };
    return scattered(xs_, term, arithmetic(op == Op::multiply ? op : Op::add));
  }

  /// Division is not associative. So each place is set to 1, collects the product of its divisors, and then gets its
  /// old value over that. A product of integers that overflows is held as 0, and is larger than any dividend.
  [[nodiscard]] PortValues divided() const {
    const bool is_integer = xs_.fields.size() == 1 && !ir::is_floating(b_.type_of(xs_.fields[0]));
    const Value zero = b_.number(xs_.fields[0], 0);
    const auto divisor = [&](const Values& at) {
      Values fields = widened(given(at));
      if (is_integer) fields[0] = check_divisor(b_, fields[0], fields[0]);
      return fields;
    };
    const auto product_or_zero = [&](const Values& x, const Values& y) {
      const Value product = b_.times(x[0], y[0]);
      return Values{b_.zero_unless(b_.equal(b_.apply(Op::divide, {product, x[0]}), y[0]), product)};
    };
    const PortValues old = b_.generate(extents_, [&](const Values& at) { return read_at(xs_, at); });
    const auto one = [&](const Values& /*at*/) { return widened({b_.number(zero, 1)}); };
    const PortValues products = scattered(scattered(xs_, one, keep_fresh), divisor,
                                          is_integer ? Operator(product_or_zero) : arithmetic(Op::multiply));
    const auto quotient = [&](const Values& at) {
      const Values dividend = b_.read(old, at);
      const Values whole = read_at(products, at);
      if (!is_integer) return apply_to_elements(b_, Op::divide, {dividend, whole});
      return Values{b_.select(b_.equal(whole[0], zero), zero, b_.apply(Op::divide, {dividend[0], whole[0]}))};
    };
    return scattered(products, quotient, keep_fresh);
  }

  const Builder& b_;
  const PortValues& xs_;
  const PortValues& value_;
  Selection part_;
  Values extents_;  ///< Those of the part, checked against the value's. One element is a part of length 1.
};

}  // namespace

bool comes_from_data(const Graph& graph, Span positions) {
  bool found = false;
  ir::walk(positions, [&](Value value, const auto& visit) {
    found = found || graph[value].is<ir::Read, ir::Project, ir::Variable>();
    if (graph[value].is<ir::Apply, ir::Check>()) graph[value].for_each_use(visit);
  });
  return found;
}

PortValues with_slice(const Builder& b, const PortValues& xs, Value i, const PortValues& slice) {
  const bool is_element = slice.extents.empty();
  const ir::Region element = b.region(is_element ? Values{b.index(1)} : slice.extents, [&](const Values& at) {
    return is_element ? joined(slice.fields, {i}) : joined(b.read(slice, at), {b.flatten(joined({i}, at), xs.extents)});
  });
  return written(b, xs, element, keep_fresh, {.distinct = true});
}

Staged update(const Staged& xs, const Entries& entries, std::optional<Op> op, const Staged& value, Location where) {
  const Builder b("at", where);
  const PortValues old = b.open(xs);
  const PortValues given = b.open(value);
  const auto mask = lone_mask(b, old, entries);
  if (!mask || !given.extents.empty()) return b.wrap(Updater(b, old, entries, given).run(op));

  // One value under a mask needs no positions, and this way it fuses.
  return b.wrap(b.generate(masked_extents(b, old.extents, *mask), [&](const Values& at) {
    const Values kept = b.read(old, at);
    return b.select(b.read(*mask, at)[0], op ? apply_to_elements(b, *op, {kept, given.fields}) : given.fields, kept);
  }));
}

}  // namespace kiln::trace
