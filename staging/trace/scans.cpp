// Scans, and the segmented operations that are built on them.
#include <fmt/format.h>

#include "staging/trace/builder.hpp"
#include "staging/trace/shapes.hpp"

namespace kiln::trace {
namespace {

struct Prefixes {
  PortValues array;
  Values total;
};

Prefixes exclusive_scan(const Builder& b, Value extent, const ir::Region& elements, const Values& init,
                        const Operator& op, bool backward = false) {
  const ir::Scan scan = {.axis = 0, .exclusive = true, .backward = backward};
  const Value node = b.scan(scan, elements, init, b.combine(init, op));
  return {b.project(node, init, {extent}), b.project(node, init, {}, init.size()).fields};
}

Staged users_scan(const Builder& b, const Staged& xs, const Staged& init, const Operator& op, bool backward) {
  const PortValues source = b.open(xs);
  const Values first = b.open(init).fields;
  const Prefixes prefixes = exclusive_scan(b, source.extents[0], b.elements_of(source), first, op, backward);
  return b.wrap(Ports{prefixes.array, {{}, prefixes.total}});
}

/// The runs into which a vector of lengths divides `count` elements.
class Segments {
 public:
  Segments(const Builder& b, const Staged& lengths, Value count) : b_(b), lengths_(b.open(lengths)), count_(count) {
    const ir::Region elements = b.region(lengths_.extents, [&](const Values& k) { return Values{length(k)}; });
    const auto plus = [&](const Values& x, const Values& y) { return Values{b.plus(x[0], y[0])}; };
    starts_ = exclusive_scan(b, size(), elements, {b.index(0)}, plus);
  }

  [[nodiscard]] Value size() const { return lengths_.extents[0]; }
  [[nodiscard]] Values start(const Values& k) const { return b_.read(starts_.array, k); }

  /// Bounding each length also keeps their sum from wrapping.
  [[nodiscard]] Value length(const Values& k) const {
    const Value given = b_.to_index(b_.read(lengths_, k).front());
    const Value fits = b_.both(b_.at_most(b_.index(0), given), b_.at_most(given, count_));
    return b_.check(b_.site(ir::Site::Kind::fault, message("a segment has length {}, but there are {} elements")), fits,
                    given, {given, count_});
  }

  /// `value` if the segments cover the elements exactly, else poison.
  [[nodiscard]] Value checked(Value value) const {
    const Value total = starts_.total.front();
    return b_.check(b_.site(ir::Site::Kind::fault, message("the lengths add up to {}, but there are {} elements")),
                    b_.equal(total, count_), value, {total, count_});
  }

  /// For each element, whether a segment starts there.
  [[nodiscard]] PortValues heads() const {
    const Values flag = {b_.boolean(true)};
    const ir::Region elements = b_.region(Values{size()}, [&](const Values& k) {
      const Value has_head = b_.both(checked(flag[0]), b_.less(b_.index(0), length(k)));
      return joined(flag, {b_.select(has_head, start(k).front(), b_.index(-1))});
    });
    const ir::Region overwrite = b_.combine(flag, [](const Values& fresh, const Values&) { return fresh; });
    const ir::Region defaults = b_.region(Values{count_}, [&](const Values&) { return Values{b_.boolean(false)}; });
    return b_.project(b_.permute(elements, overwrite, defaults), flag, {count_});
  }

 private:
  [[nodiscard]] std::string message(std::string_view problem) const {
    return fmt::format("{}: {}", b_.name(), problem);
  }

  const Builder& b_;
  PortValues lengths_;
  Value count_;
  Prefixes starts_;
};

/// The operator on elements that end with a head flag. A head starts afresh, and the user's operator is not reached.
Values combine_within_segment(const Builder& b, Body op, Values left, Values right) {
  const Value left_head = left.back();
  const Value right_head = right.back();
  left.pop_back();
  right.pop_back();
  const Scope neighbours = b.guarded(b.element_scope(), b.negation(right_head));
  const Ports combined = b.run(neighbours, op, {Ports{{{}, left}}, Ports{{{}, right}}});
  const Value head = b.apply(Op::bit_or, {left_head, right_head});
  return joined(b.select(right_head, right, combined.front().fields), {head});
}

}  // namespace

Staged scanl(const Staged& xs, const Staged& init, Body op, Location where) {
  const Builder b("scanl", where);
  return users_scan(b, xs, init, b.users_operator(op), false);
}

Staged scanr(const Staged& xs, const Staged& init, Body op, Location where) {
  const Builder b("scanr", where);
  const auto flipped = [&](const Values& met, const Values& next) { return b.run(op, {next, met}); };
  return users_scan(b, xs, init, flipped, true);
}

Staged inclusive_scan(const Staged& xs, int axis, Body op, Location where) {
  const Builder b("inclusive_scan", where);
  const PortValues source = b.open(xs);
  const ir::Scan scan = {.axis = axis_of(b, source, axis)};
  const ir::Region elements = b.elements_of(source);
  const Value node = b.scan(scan, elements, {}, b.combine(source.fields, b.users_operator(op)));
  return b.wrap(b.project(node, source.fields, source.extents));
}

Staged fold_segments(const Staged& xs, const Staged& lengths, const Staged& init, Body op, Location where) {
  const Builder b("fold_segments", where);
  const PortValues source = b.open(xs);
  const Segments segments(b, lengths, source.extents[0]);
  const Value guard = segments.checked(b.boolean(true));
  const Values initial = b.open(init).fields;
  const ir::Region elements = b.elements_of(source);
  const ir::Region combine = b.combine(source.fields, b.users_operator(op));
  const ir::Region start = b.region(Values{segments.size()}, [&](const Values& k) { return segments.start(k); });
  const Value node = b.segmented_fold(elements, initial, combine, start, guard);
  return b.wrap(b.project(node, source.fields, {segments.size()}));
}

Staged scan_segments(const Staged& xs, const Staged& lengths, Body op, Location where) {
  const Builder b("scan_segments", where);
  const PortValues source = b.open(xs);
  const Segments segments(b, lengths, source.extents[0]);
  const PortValues heads = segments.heads();
  const ir::Region elements = b.region(source.extents, [&](const Values& at) {
    Values fields = b.read(source, at);
    for (Value& field : fields) field = segments.checked(field);
    return joined(fields, b.read(heads, at));
  });
  const ir::Region combine = b.combine(elements.results, [&](const Values& left, const Values& right) {
    return combine_within_segment(b, op, left, right);
  });
  return b.wrap(b.project(b.scan({}, elements, {}, combine), source.fields, source.extents));
}

}  // namespace kiln::trace
