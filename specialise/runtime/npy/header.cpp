#include "specialise/runtime/npy/header.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <boost/endian/conversion.hpp>
#include <cerrno>
#include <istream>
#include <system_error>

namespace kiln::runtime::npy {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

/// NumPy pads the text with spaces, so that the elements start at a multiple of this.
constexpr std::size_t header_alignment = 64;

[[noreturn]] void unreadable() { throw BadFile("cannot be read: " + std::generic_category().message(errno)); }

/// What a file that starts with these bytes is, and what to do about it.
std::string_view diagnosis(std::string_view start) {
  if (start.empty()) return "is empty";
  if (magic.starts_with(start)) return "is cut short: it ends within its header";
  if (start.starts_with("PK")) return "is a ZIP archive, such as an .npz file; unzip it, and load a .npy file from it";
  if (start.starts_with("\x1f\x8b")) return "is compressed with gzip; gunzip it first";
  if (start.starts_with("\x80")) return "seems to be a Python pickle, not a .npy file; save the array with numpy.save";
  if (start.starts_with("\x89HDF")) return "is an HDF5 file, not a .npy file; save the array with numpy.save";
  if (start.starts_with("version https://git-lfs")) return "is a Git LFS pointer; fetch the file with `git lfs pull`";
  if (start.find("NUMPY") != std::string_view::npos) {
    return "is a .npy file that has been changed as if it were text; copy it again in binary mode";
  }
  if (std::ranges::none_of(start, [](char c) { return static_cast<unsigned char>(c) < '\t'; })) {
    return "seems to be text, not a .npy file; read it with numpy.loadtxt, and save it with numpy.save";
  }
  return "is not a .npy file: it does not start with \\x93NUMPY";
}

std::string utf8_of_latin1(std::string_view text) {
  std::string result;
  for (const unsigned char c : text) {
    if (c >= 0x80) result += static_cast<char>(0xc0 | c >> 6);
    result += static_cast<char>(c >= 0x80 ? c & 0xbf : c);
  }
  return result;
}

std::string read_text(std::istream& in) {
  const auto read_part = [&](std::size_t count) {
    if (count > bytes_left(in)) throw BadFile("is cut short: it ends within its header");
    std::string part(count, '\0');
    read_bytes(in, part.data(), count);
    return part;
  };
  const std::string version = read_part(2);
  const auto major = static_cast<unsigned char>(version[0]);
  if (major < 1 || major > 3 || version[1] != 0) {
    throw BadFile(fmt::format("has version {}.{} of the .npy format, and kiln reads 1.0, 2.0 and 3.0", major,
                              static_cast<unsigned char>(version[1])));
  }
  std::array<unsigned char, 4> length = {};
  std::ranges::copy(read_part(major == 1 ? 2 : 4), length.begin());
  std::string text = read_part(boost::endian::load_little_u32(length.data()));
  // If a byte has been added or lost, as by a change of line endings, all elements would be misread.
  if (!text.ends_with('\n')) damaged_header("it does not end where its length says; was the file copied as text?");
  return major == 3 ? text : utf8_of_latin1(text);
}

const Literal& entry_of(const Literal& dictionary, std::string_view key) {
  for (std::size_t k = 0; k < dictionary.items.size(); k += 2) {
    if (dictionary.items[k].text == key) return dictionary.items[k + 1];
  }
  damaged_header(fmt::format("it has no '{}'", key));
}

}  // namespace

void read_bytes(std::istream& in, void* to, std::size_t count) {
  if (in.read(static_cast<char*>(to), static_cast<std::streamsize>(count))) return;
  if (in.bad()) unreadable();
  throw BadFile("was cut short while it was being read");
}

std::uint64_t bytes_left(std::istream& in) {
  const std::streampos position = in.tellg();
  const std::streampos end = in.seekg(0, std::ios::end).tellg();
  if (!in.seekg(position)) unreadable();
  return std::max<std::streamoff>(end - position, 0);
}

void read_magic(std::istream& in) {
  std::string start;
  const auto read_more = [&](std::size_t count) {
    std::string more(count, '\0');
    if (in.read(more.data(), std::ssize(more)).bad()) unreadable();
    start.append(more, 0, in.gcount());
  };
  read_more(magic.size());
  if (start == magic) return;
  read_more(64);
  throw BadFile(std::string(diagnosis(start)));
}

Header read_header(std::istream& in) {
  using enum Literal::Kind;
  const Literal entries = parse_literal(read_text(in));
  if (entries.kind != dictionary) damaged_header("it is not a dictionary");
  const Literal& order = entry_of(entries, "fortran_order");
  const Literal& shape = entry_of(entries, "shape");
  Header header = {entry_of(entries, "descr"), order.number != 0, {}};
  if (entries.items.size() != 6) damaged_header("it has entries other than 'descr', 'fortran_order' and 'shape'");
  if (order.kind != boolean) damaged_header(fmt::format("'fortran_order' is {}", shown(order)));
  if (shape.kind != tuple || std::ranges::any_of(shape.items, [](const Literal& x) { return x.kind != number; })) {
    damaged_header(fmt::format("'shape' is {}", shown(shape)));
  }
  for (const Literal& extent : shape.items) header.shape.push_back(extent.number);
  return header;
}

std::string header_bytes(const std::string& dtype, const std::vector<Index>& shape) {
  std::string text = fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': ({}{}), }}", dtype,
                                 fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  // Like NumPy, this takes the oldest version that can hold the text.
  const bool is_ascii = std::ranges::all_of(text, [](char c) { return static_cast<unsigned char>(c) < 0x80; });
  const char major = !is_ascii ? 3 : text.size() + header_alignment > 0xffff ? 2 : 1;
  const std::size_t length_bytes = major == 1 ? 2 : 4;
  const std::size_t unpadded = magic.size() + 2 + length_bytes + text.size() + 1;
  text += std::string((header_alignment - (unpadded % header_alignment)) % header_alignment, ' ') + '\n';
  std::array<unsigned char, 4> length = {};
  boost::endian::store_little_u32(length.data(), static_cast<std::uint32_t>(text.size()));
  return std::string(magic) + major + '\0' + std::string(length.begin(), length.begin() + length_bytes) + text;
}

}  // namespace kiln::runtime::npy
