// Host arrays as text: whole and on one line, or as a summary in NumPy's layout.
#include <fmt/format.h>

#include <algorithm>
#include <ostream>
#include <sstream>
#include <string>

#include <kiln/detail/host_memory.hpp>

#include "staging/ir/operations.hpp"

namespace kiln::detail {
namespace {

void print_element(std::ostream& out, const std::byte* element, const Layout& layout) {
  const bool compound = layout.fields.size() != 1;
  if (compound) out << '(';
  const char* separator = "";
  for (const ir::Field& field : layout.fields) {
    out << std::exchange(separator, ", ");
    ir::with_type(field.type, [&]<class T>(T) {
      const T value = ir::from_bits<T>(ir::load_scalar(field.type, element + field.offset));
      if constexpr (std::is_same_v<T, bool>) {
        out << (value ? "true" : "false");
      } else {
        out << +value;
      }
    });
  }
  if (compound) out << ')';
}

void print_axes(std::ostream& out, const std::byte*& next, std::span<const Index> shape, const Layout& layout) {
  if (shape.empty()) {
    print_element(out, std::exchange(next, next + layout.stride), layout);
    return;
  }
  out << '[';
  for (Index i = 0; i < shape.front(); ++i) {
    if (i > 0) out << ", ";
    print_axes(out, next, shape.subspan(1), layout);
  }
  out << ']';
}

/// Lays an array out with a row on each line and an empty line between matrices, its elements padded to one width.
class Summary {
 public:
  Summary(const std::byte* data, std::span<const Index> shape, const Layout& layout)
      : data_(data), shape_(shape), layout_(layout), elides_(count_elements("summary", shape) > most_shown) {}

  std::string text() {
    write(0, 0);  // The first pass only finds the widest element.
    text_.clear();
    write(0, 0);
    return text_;
  }

 private:
  static constexpr Index most_shown = 1000;
  static constexpr Index edge = 3;  ///< The entries that are shown at each end of a long axis.
  static constexpr std::size_t line_width = 80;

  /// Writes the axes from `axis` on. `position` is the row-major position within the axes before them.
  void write(std::size_t axis, Index position) {
    if (axis == shape_.size()) {
      std::ostringstream element;
      print_element(element, data_ + position * layout_.stride, layout_);
      width_ = std::max(width_, element.view().size());
      text_ += fmt::format("{:>{}}", element.view(), width_);
      return;
    }
    const Index extent = shape_[axis];
    text_ += '[';
    for (Index i = 0; i < extent; ++i) {
      if (i > 0) separate(axis);
      if (elides_ && i == edge && extent > 2 * edge) {
        text_ += "...";
        separate(axis);
        i = extent - edge;
      }
      write(axis + 1, position * extent + i);
    }
    text_ += ']';
  }

  void separate(std::size_t axis) {
    const std::size_t inner_axes = shape_.size() - 1 - axis;
    const std::size_t column = text_.size() - (text_.rfind('\n') + 1);
    const bool fits = column + 2 + width_ + shape_.size() <= line_width;
    text_ += ',';
    if (inner_axes == 0 && fits) {
      text_ += ' ';
    } else {
      text_.append(std::max<std::size_t>(inner_axes, 1), '\n').append(axis + 1, ' ');
    }
  }

  const std::byte* data_;
  std::span<const Index> shape_;
  const Layout& layout_;
  bool elides_;
  std::size_t width_ = 0;
  std::string text_;
};

}  // namespace

void print_array(std::ostream& out, const void* data, std::span<const Index> shape, const Layout& layout) {
  const auto* next = static_cast<const std::byte*>(data);
  print_axes(out, next, shape, layout);
}

std::string summarise_array(const void* data, std::span<const Index> shape, const Layout& layout) {
  if (std::ranges::count(shape, 0) > 0) return "[]";  // However many empty rows there are.
  return Summary(static_cast<const std::byte*>(data), shape, layout).text();
}

}  // namespace kiln::detail
