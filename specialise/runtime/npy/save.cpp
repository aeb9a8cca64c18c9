// `save_npy`.
#include <fmt/format.h>

#include <algorithm>

#include <kiln/npy.hpp>

#include "specialise/runtime/npy/dtype.hpp"
#include "specialise/runtime/npy/header.hpp"
#include "specialise/runtime/npy/replacement.hpp"

namespace kiln::runtime::npy {
namespace {

/// A struct's padding holds whatever was in that memory before, so it stays out of the file.
void write_elements(const Replacement& file, const ElementLayout& layout, const std::byte* memory, std::size_t count) {
  if (layout.is_verbatim()) return file.write({memory, count * layout.file_bytes});
  constexpr std::size_t at_once = 1 << 12;
  std::vector<std::byte> buffer;
  for (std::size_t done = 0; done < count; done += at_once) {
    buffer.resize(std::min(at_once, count - done) * layout.file_bytes);
    for (std::size_t at = 0; at < buffer.size(); at += layout.file_bytes, memory += layout.memory_bytes) {
      layout.write(memory, &buffer[at]);
    }
    file.write(buffer);
  }
}

}  // namespace
}  // namespace kiln::runtime::npy

namespace kiln::detail {

void save_npy(const std::filesystem::path& path, const TypeInfo& element, std::span<const Index> shape,
              const void* data) {
  namespace npy = runtime::npy;
  std::vector<Index> extents(shape.begin(), shape.end());
  const TypeInfo& item = npy::innermost(element, extents);
  const std::string dtype = npy::dtype_of(item);
  const npy::ElementLayout layout = npy::match_dtype(npy::parse_literal(dtype), item).value();
  const std::string header = npy::header_bytes(dtype, extents);
  try {
    npy::Replacement file(path);
    file.write(std::as_bytes(std::span(header)));
    npy::write_elements(file, layout, static_cast<const std::byte*>(data), count_elements("save_npy", extents));
    file.commit();
  } catch (const std::system_error& failure) {
    throw Error(fmt::format("save_npy: \"{}\" cannot be written: {}", path.string(), failure.code().message()));
  }
}

}  // namespace kiln::detail
