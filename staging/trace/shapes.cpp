#include "staging/trace/shapes.hpp"

#include <fmt/args.h>
#include <fmt/format.h>

namespace kiln::trace {
namespace {

/// Such as "[{}, {}]".
std::string placeholders(std::size_t rank) {
  std::string text = "[";
  for (std::size_t k = 0; k < rank; ++k) text += k == 0 ? "{}" : ", {}";
  return text + "]";
}

/// Checks each of `extents`, and notes that it then equals its entry in `equals` too.
Values add_checks(const Builder& b, Value condition, Values extents, const Values& equals, std::string_view problem,
                  const std::vector<Values>& shapes, std::string_view remedy = {}) {
  if (b.graph().known(condition) == 1) return extents;
  fmt::dynamic_format_arg_store<fmt::format_context> shown;
  Values details;
  for (const Values& shape : shapes) {
    shown.push_back(placeholders(shape.size()));
    details = joined(std::move(details), shape);
  }
  ir::Site site = b.site(ir::Site::Kind::shape, fmt::format("{}: {}", b.name(), fmt::vformat(problem, shown)));
  site.remedy = remedy;
  for (std::size_t k = 0; k < extents.size(); ++k) {
    const Value checked = b.check(site, condition, extents[k], details);
    const bool required = b.tracer().require(checked);
    b.tracer().extents.note_checked(checked, extents[k], required);
    b.tracer().extents.note_checked(checked, equals[k], required);
    extents[k] = checked;
  }
  return extents;
}

/// Two constants speak for themselves: an earlier check would only hide them.
std::optional<Value> common_extent(const Builder& b, Value left, Value right) {
  if (left != right && b.graph().known(left) && b.graph().known(right)) return std::nullopt;
  return b.tracer().extents.common(left, right);
}

}  // namespace

Values constrain(const Builder& b, Value condition, Values extents, std::string_view problem,
                 const std::vector<Values>& shapes) {
  return add_checks(b, condition, extents, extents, problem, shapes);
}

Values equate(const Builder& b, const Values& left, const Values& right, std::string_view problem,
              const std::vector<Values>& shapes, std::string_view remedy) {
  Values result = left;
  std::vector<std::size_t> open_axes;
  Values kept;
  Values dropped;
  Value condition = b.boolean(true);
  for (std::size_t k = 0; k < left.size(); ++k) {
    if (const auto common = common_extent(b, left[k], right[k])) {
      result[k] = *common;
      continue;
    }
    const bool keep_right = b.graph().known(right[k]).has_value();
    open_axes.push_back(k);
    kept.push_back(keep_right ? right[k] : left[k]);
    dropped.push_back(keep_right ? left[k] : right[k]);
    condition = b.both(condition, b.equal(left[k], right[k]));
  }
  const Values checked = add_checks(b, condition, kept, dropped, problem, shapes, remedy);
  for (std::size_t k = 0; k < checked.size(); ++k) result[open_axes[k]] = checked[k];
  return result;
}

Value unchecked(const Builder& b, Value extent) {
  while (b.graph()[extent].is<ir::Check>()) extent = as_check(b.graph()[extent]).value;
  return extent;
}

Value is_within(const Builder& b, const Values& at, const Values& extents) {
  Value within = b.boolean(true);
  for (std::size_t axis = 0; axis < at.size(); ++axis) {
    const bool is_its_counter = b.graph()[at[axis]].is<ir::Counter>() && b.graph().extent_of(at[axis]) == extents[axis];
    if (!is_its_counter) within = b.both(within, b.less(at[axis], extents[axis]));
  }
  return within;
}

Values validate(const Builder& b, const Values& extents) {
  if (b.tracer().extents.is_valid(extents)) return extents;
  if (extents.size() == 1 && b.graph().bounds(extents[0]).within({0, ir::max_size})) return extents;
  return constrain(b, b.at_most(b.index(0), checked_size(b, extents)), extents,
                   "shape {} has a negative extent, or its size overflows", {extents});
}

Values intersect(const Builder& b, const Ports& arrays) {
  Values extents = arrays.front().extents;
  for (const PortValues& array : arrays) {
    for (std::size_t k = 0; k < extents.size(); ++k) {
      const auto common = common_extent(b, extents[k], array.extents[k]);
      extents[k] = common ? *common : b.min(extents[k], array.extents[k]);
    }
  }
  return extents;
}

Value checked_size(const Builder& b, const Values& extents) {
  Value size = extents.front();
  for (const Value extent : std::span(extents).subspan(1)) size = b.apply(Op::size_product, {size, extent});
  return extents.size() == 1 ? b.apply(Op::size_product, {size, b.index(1)}) : size;
}

std::size_t axis_of(const Builder& b, const PortValues& xs, int axis) {
  if (axis < -std::ssize(xs.extents) || axis >= std::ssize(xs.extents)) {
    b.reject(fmt::format("there is no axis {} in an array of rank {}", axis, xs.extents.size()));
  }
  return static_cast<std::size_t>(axis < 0 ? axis + std::ssize(xs.extents) : axis);
}

Value IndexCheck::add(Value index, const Values& extents, std::size_t axis) {
  // An unsigned index that wraps is negative, and so is still out of range.
  const Value i = b_.cast(ScalarType::i64, index);
  const Value in_range = b_.both(b_.at_most(b_.index(0), i), b_.less(i, extents[axis]));
  std::string message = "index {} is out of range for extent {}";
  if (extents.size() > 1) message += fmt::format(" (axis {})", axis);
  axes_.push_back({in_range, {i, extents[axis]}, std::move(message)});
  in_range_ = b_.both(in_range_, in_range);
  return i;
}

Values IndexCheck::add_all(Values indices, const Values& extents) {
  for (std::size_t axis = 0; axis < indices.size(); ++axis) indices[axis] = add(indices[axis], extents, axis);
  return indices;
}

Value IndexCheck::checked(Value value) const {
  for (const Axis& axis : axes_) {
    value = b_.check(b_.site(ir::Site::Kind::fault, axis.message), axis.in_range, value, axis.details);
  }
  return value;
}

Values IndexCheck::read(const PortValues& xs, const Values& indices) const {
  Values fields = b_.read(xs, indices, in_range_);
  for (Value& field : fields) field = checked(field);
  return fields;
}

}  // namespace kiln::trace
