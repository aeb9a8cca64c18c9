#include <libexif/exif-data.h>
#include <stb_image.h>
#include <stb_image_write.h>

#include <algorithm>
#include <limits>

#include "support/files.hpp"
#include "support/formats.hpp"

namespace examples {
namespace {

template <class Pixel>
void write_pixels(const std::string& path, const kiln::Matrix<Pixel>& image) {
  const auto append = [](void* file, void* bytes, int count) {
    std::fwrite(bytes, 1, count, static_cast<std::FILE*>(file));
  };
  write_file(path, [&](std::FILE* file) {
    const auto [height, width] = image.shape();
    if (!stbi_write_png_to_func(append, file, width, height, sizeof(Pixel), image.data(), 0)) {
      fail("cannot write {}: there is too little memory to compress it", path);
    }
  });
}

/// How a camera was held, as EXIF's number from 1 to 8. It stores its pixels as they fell on the sensor.
int orientation_of(std::span<const stbi_uc> bytes) {
  const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(exif_data_new_from_data(bytes.data(), bytes.size()),
                                                            exif_data_unref);
  const ExifEntry* entry = exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
  return exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
}

}  // namespace

kiln::Matrix<Grey> read_image(const std::string& path) {
  const std::string file = read_file(path);
  if (file.size() > std::numeric_limits<int>::max()) fail("cannot read {}: a picture must be under 2 GiB", path);
  const std::span bytes(reinterpret_cast<const stbi_uc*>(file.data()), file.size());
  int width = 0;
  int height = 0;
  int channels = 0;
  const std::unique_ptr<stbi_uc[], void (*)(void*)> pixels(
      stbi_load_from_memory(bytes.data(), bytes.size(), &width, &height, &channels, STBI_grey_alpha), stbi_image_free);
  if (!pixels) fail("cannot read {} as a PNG or JPEG: {}", path, stbi_failure_reason());

  const int orientation = orientation_of(bytes);
  const auto is_one_of = [&](std::initializer_list<int> some) { return std::ranges::count(some, orientation) > 0; };
  const bool rows_are_reversed = is_one_of({3, 4, 6, 7});
  const bool columns_are_reversed = is_one_of({2, 3, 7, 8});
  const bool is_transposed = is_one_of({5, 6, 7, 8});
  kiln::Matrix<Grey> image({is_transposed ? width : height, is_transposed ? height : width});
  const stbi_uc* pixel = pixels.get();
  for (int row = 0; row < height; ++row) {
    for (int column = 0; column < width; ++column, pixel += 2) {
      const int i = rows_are_reversed ? height - 1 - row : row;
      const int j = columns_are_reversed ? width - 1 - column : column;
      (is_transposed ? image(j, i) : image(i, j)) = 255 - (255 - pixel[0]) * pixel[1] / 255;
    }
  }
  return image;
}

void write_png(const std::string& path, const kiln::Matrix<Grey>& image) { write_pixels(path, image); }
void write_png(const std::string& path, const kiln::Matrix<Rgb>& image) { write_pixels(path, image); }

}  // namespace examples
