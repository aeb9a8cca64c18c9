#include "specialise/runtime/npy/dtype.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

#include <kiln/error.hpp>

#include "staging/ir/operations.hpp"

namespace kiln::runtime::npy {
namespace {

using detail::TypeInfo;

constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';

/// A dtype that is written as a string, such as '<f4'.
struct PlainDtype {
  char letter = 0;
  std::uint32_t bytes = 0;
  bool is_swapped = false;
};

std::optional<PlainDtype> as_plain(const Literal& dtype) {
  std::string_view text = dtype.text;
  const bool is_swapped = text.starts_with(native_order == '<' ? '>' : '<');
  if (text.find_first_of("<>|=") == 0) text.remove_prefix(1);
  if (text.empty()) return std::nullopt;
  PlainDtype plain = {text.front(), 0, is_swapped};
  const auto [end, error] = std::from_chars(text.data() + 1, text.data() + text.size(), plain.bytes);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(plain) : std::nullopt;
}

bool is_number(const TypeInfo& type) {
  return type.kind == TypeInfo::Kind::scalar || type.kind == TypeInfo::Kind::complex;
}

/// Of a number. NumPy has complex numbers only of floating types, so kiln's others are structured like pairs.
std::optional<char> letter_of(const TypeInfo& type) {
  if (!is_number(type)) return std::nullopt;
  if (type.kind == TypeInfo::Kind::complex) {
    return ir::is_floating(type.members.front().type->scalar) ? std::optional('c') : std::nullopt;
  }
  if (type.scalar == ir::ScalarType::bf16) {
    throw Error("a .npy file has no type for bfloat16; convert to float, or keep the bits as std::uint16_t");
  }
  if (type.scalar == ir::ScalarType::boolean) return 'b';
  return ir::is_floating(type.scalar) ? 'f' : ir::is_signed_integer(type.scalar) ? 'i' : 'u';
}

/// Goes through a dtype and a type together, and notes where each scalar lies.
class Matcher {
 public:
  bool match(const Literal& dtype, const TypeInfo& type, std::size_t offset) {
    const std::optional<char> letter = letter_of(type);
    if (!letter) return dtype.kind == Literal::Kind::list && match_fields(dtype.items, type, offset);
    const std::optional<PlainDtype> plain = as_plain(dtype);
    if (!plain || plain->letter != letter || plain->bytes != type.size) return false;
    const TypeInfo& scalar = type.members.empty() ? type : *type.members.front().type;
    for (std::size_t part = 0; part < type.size; part += scalar.size) {
      layout.scalars.push_back({scalar.scalar, layout.file_bytes, offset + part, plain->is_swapped});
      layout.file_bytes += scalar.size;
    }
    return true;
  }

  ElementLayout layout;

 private:
  /// A field is (name, dtype) or (name, dtype, shape). The name may be (title, name). One without a name is padding.
  bool match_fields(const std::vector<Literal>& fields, const TypeInfo& type, std::size_t offset) {
    std::vector<bool> found(type.members.size());
    for (const Literal& field : fields) {
      if (field.kind != Literal::Kind::tuple || field.items.size() < 2 || field.items.size() > 3) return false;
      const std::string& name = (field.items[0].items.empty() ? field.items[0] : field.items[0].items.back()).text;
      const std::optional<PlainDtype> plain = as_plain(field.items[1]);
      if (name.empty() && plain && plain->letter == 'V' && field.items.size() == 2) {
        layout.file_bytes += plain->bytes;
        continue;
      }
      const auto position = static_cast<std::size_t>(
          type.kind == TypeInfo::Kind::record
              ? std::ranges::find(type.members, name, &TypeInfo::Member::name) - type.members.begin()
              : std::ranges::count(found, true));
      if (position == found.size() || found[position]) return false;
      found[position] = true;
      const TypeInfo::Member& member = type.members[position];
      if (!match_field(field, *member.type, offset + member.offset)) return false;
    }
    return std::ranges::count(found, false) == 0;
  }

  bool match_field(const Literal& field, const TypeInfo& type, std::size_t offset) {
    std::vector<Index> extents;
    const TypeInfo& item = innermost(type, extents);
    const Literal& shape = field.items.back();
    const bool has_shape = field.items.size() == 3;
    if (has_shape
            ? shape.kind != Literal::Kind::tuple || !std::ranges::equal(shape.items, extents, {}, &Literal::number)
            : !extents.empty()) {
      return false;
    }
    for (std::size_t at = 0; at < type.size; at += item.size) {
      if (!match(field.items[1], item, offset + at)) return false;
    }
    return true;
  }
};

}  // namespace

bool ElementLayout::is_verbatim() const {
  std::size_t bytes = 0;
  for (const Placed& scalar : scalars) {
    if (scalar.in_file != scalar.in_memory || scalar.is_swapped || scalar.type == ir::ScalarType::boolean) return false;
    bytes += ir::size_of(scalar.type);
  }
  return bytes == file_bytes && bytes == memory_bytes;
}

void ElementLayout::read(const std::byte* from_file, std::byte* to_memory) const {
  for (const Placed& scalar : scalars) {
    const std::span bytes(to_memory + scalar.in_memory, ir::size_of(scalar.type));
    std::memcpy(bytes.data(), from_file + scalar.in_file, bytes.size());
    if (scalar.is_swapped) std::ranges::reverse(bytes);
    if (scalar.type == ir::ScalarType::boolean) bytes[0] = std::min(bytes[0], std::byte{1});
  }
}

void ElementLayout::write(const std::byte* from_memory, std::byte* to_file) const {
  for (const Placed& scalar : scalars) {
    std::memcpy(to_file + scalar.in_file, from_memory + scalar.in_memory, ir::size_of(scalar.type));
  }
}

const TypeInfo& innermost(const TypeInfo& type, std::vector<Index>& extents) {
  const TypeInfo* inner = &type;
  for (; inner->kind == TypeInfo::Kind::std_array && !inner->members.empty(); inner = inner->members.front().type) {
    extents.push_back(std::ssize(inner->members));
  }
  return *inner;
}

std::string dtype_of(const TypeInfo& type) {
  if (const std::optional<char> letter = letter_of(type)) {
    return fmt::format("'{}{}{}'", type.size == 1 ? '|' : native_order, *letter, type.size);
  }
  std::vector<std::string> fields;
  for (const TypeInfo::Member& member : type.members) {
    std::vector<Index> extents;
    const std::string dtype = dtype_of(innermost(*member.type, extents));
    const std::string name = member.name.empty() ? fmt::format("f{}", fields.size()) : std::string(member.name);
    const std::string shape = extents.empty() ? "" : fmt::format(", ({},)", fmt::join(extents, ", "));
    fields.push_back(fmt::format("('{}', {}{})", name, dtype, shape));
  }
  return fmt::format("[{}]", fmt::join(fields, ", "));
}

std::optional<ElementLayout> match_dtype(const Literal& dtype, const TypeInfo& type) {
  Matcher matcher;
  matcher.layout.memory_bytes = type.size;
  return matcher.match(dtype, type, 0) ? std::optional(std::move(matcher.layout)) : std::nullopt;
}

std::string described(const Literal& dtype) {
  const PlainDtype plain = as_plain(dtype).value_or(PlainDtype{});
  const auto sized = [&](std::string_view name) {
    return fmt::format("{}{} ({})", name, std::uint64_t{8} * plain.bytes, shown(dtype));
  };
  // clang-format off
  switch (dtype.text.ends_with('O') ? 'O' : plain.letter) {
    case 'i': return sized("int");
    case 'u': return sized("uint");
    case 'f': return sized("float");
    case 'c': return sized("complex");
    case 'b': return fmt::format("bool ({})", shown(dtype));
    case 'S': case 'U': return fmt::format("strings ({})", shown(dtype));
    case 'O': return fmt::format("pickled Python objects ({})", shown(dtype));
    default: return "the dtype " + shown(dtype);
  }
  // clang-format on
}

std::optional<std::string> cpp_type_for(const Literal& dtype) {
  const auto [letter, bytes, is_swapped] = as_plain(dtype).value_or(PlainDtype{});
  if (letter == 'b' && bytes == 1) return "bool";
  if (letter == 'f' && bytes == 2) return "kiln::float16";
  if (letter == 'f' && (bytes == 4 || bytes == 8)) return bytes == 4 ? "float" : "double";
  if (letter == 'c' && (bytes == 8 || bytes == 16)) return bytes == 8 ? "std::complex<float>" : "std::complex<double>";
  if ((letter != 'i' && letter != 'u') || bytes > 8 || !std::has_single_bit(bytes)) return std::nullopt;
  return fmt::format("std::{}int{}_t", letter == 'u' ? "u" : "", 8 * bytes);
}

}  // namespace kiln::runtime::npy
