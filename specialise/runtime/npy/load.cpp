// `load_npy`. No memory is taken for the array until the file is known to hold all of its elements.
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <sstream>

#include <kiln/npy.hpp>

#include "specialise/runtime/npy/dtype.hpp"
#include "specialise/runtime/npy/header.hpp"
#include "specialise/runtime/shapes.hpp"
#include "staging/ir/operations.hpp"

namespace kiln::runtime::npy {
namespace {

/// The row-major positions of a file's elements, in the order in which it has them.
class Positions {
 public:
  explicit Positions(const Header& header) {
    Index stride = 1;
    for (auto extent = header.shape.rbegin(); extent != header.shape.rend(); stride *= *extent++) {
      axes_.push_back({*extent, stride});
    }
    if (header.is_column_major) std::ranges::reverse(axes_);
  }

  Index next() {
    const Index current = position_;
    for (Axis& axis : axes_) {
      position_ += axis.stride;
      if (++axis.index < axis.extent) break;
      position_ -= std::exchange(axis.index, 0) * axis.stride;
    }
    return current;
  }

 private:
  struct Axis {
    Index extent = 0;
    Index stride = 0;
    Index index = 0;
  };

  std::vector<Axis> axes_;  ///< The one that moves fastest comes first.
  Index position_ = 0;
};

/// The layout of the file's elements, if it holds an array of this type and rank.
ElementLayout require_type(const Header& header, const detail::TypeInfo& element, std::size_t rank) {
  std::vector<Index> last_extents;
  const detail::TypeInfo& item = innermost(element, last_extents);
  const std::optional<ElementLayout> layout = match_dtype(header.dtype, item);
  const std::size_t axes = rank + last_extents.size();
  if (layout && header.shape.size() == axes &&
      std::ranges::equal(std::span(header.shape).subspan(rank), last_extents)) {
    return *layout;
  }
  const std::optional<std::string> type = cpp_type_for(header.dtype);
  throw BadFile(fmt::format("holds {} of shape {}, but {} of rank {}{} was asked for; {}", described(header.dtype),
                            shape_text(header.shape), described(parse_literal(dtype_of(item))), axes,
                            last_extents.empty() ? "" : ", whose shape ends in " + shape_text(last_extents) + ",",
                            type && header.shape.size() <= max_rank
                                ? fmt::format("use load_npy<{}, {}>", *type, header.shape.size())
                                : "ask for that type and rank, or convert it in NumPy"));
}

/// The count of elements, if the file has that many.
std::size_t require_elements(std::istream& in, const Header& header, std::size_t element_bytes) {
  const bool is_empty = std::ranges::count(header.shape, 0) > 0;
  std::uint64_t bytes = is_empty ? 0 : element_bytes;
  for (const Index extent : header.shape) {
    if (extent > ir::max_size || __builtin_mul_overflow(bytes, extent, &bytes)) {
      damaged_header(fmt::format("no array can have the shape {}", shape_text(header.shape)));
    }
  }
  if (const std::uint64_t left = bytes_left(in); left < bytes) {
    throw BadFile(fmt::format("is cut short: {} of shape {} takes {} bytes, and only {} follow the header",
                              described(header.dtype), shape_text(header.shape), bytes, left));
  }
  return bytes / element_bytes;
}

void read_array(std::istream& in, const detail::TypeInfo& element, std::size_t rank,
                const detail::MakeRoom& make_room) {
  const Header header = read_header(in);
  const ElementLayout layout = require_type(header, element, rank);
  const std::size_t count = require_elements(in, header, layout.file_bytes);
  auto* const memory = static_cast<std::byte*>(make_room(std::span(header.shape).first(rank)));
  if (count == 0) return;
  if (layout.is_verbatim() && !header.is_column_major) return read_bytes(in, memory, count * layout.file_bytes);

  constexpr std::size_t buffer_bytes = 1 << 16;
  const std::size_t at_once = std::clamp<std::size_t>(buffer_bytes / layout.file_bytes, 1, count);
  std::vector<std::byte> buffer(at_once * layout.file_bytes);
  Positions positions(header);
  for (std::size_t done = 0; done < count; done += at_once) {
    const std::size_t bytes = std::min(at_once, count - done) * layout.file_bytes;
    read_bytes(in, buffer.data(), bytes);
    for (std::size_t at = 0; at < bytes; at += layout.file_bytes) {
      layout.read(&buffer[at], memory + (positions.next() * layout.memory_bytes));
    }
  }
}

}  // namespace
}  // namespace kiln::runtime::npy

namespace kiln::detail {

void load_npy(const std::filesystem::path& path, const TypeInfo& element, int rank, const MakeRoom& make_room) {
  namespace npy = runtime::npy;
  try {
    std::error_code unknown;
    const std::filesystem::file_status status = std::filesystem::status(path, unknown);
    if (is_directory(status)) throw npy::BadFile("is a folder, not a .npy file");
    std::ifstream file(path, std::ios::binary);
    if (!file) throw npy::BadFile("cannot be opened: " + std::generic_category().message(errno));
    npy::read_magic(file);
    if (is_regular_file(status)) return npy::read_array(file, element, rank, make_room);

    // A pipe does not tell its size until it has been read.
    std::istringstream piped(std::string(std::istreambuf_iterator<char>(file), {}));
    npy::read_array(piped, element, rank, make_room);
  } catch (const npy::BadFile& problem) {
    throw Error(fmt::format("load_npy: \"{}\" {}", path.string(), problem.what()));
  } catch (const std::ios::failure& failure) {
    throw Error(fmt::format("load_npy: \"{}\" cannot be read: {}", path.string(), failure.code().message()));
  }
}

}  // namespace kiln::detail
