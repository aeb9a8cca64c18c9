#include <stb_image.h>
#include <stb_image_write.h>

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

}  // namespace

kiln::Matrix<Grey> read_image(const std::string& path) {
  int width = 0;
  int height = 0;
  int channels = 0;
  const std::unique_ptr<stbi_uc[], void (*)(void*)> pixels(
      stbi_load_from_file(open_file(path, "rb").get(), &width, &height, &channels, STBI_grey_alpha), stbi_image_free);
  if (!pixels) fail("cannot read {} as a PNG or JPEG: {}", path, stbi_failure_reason());
  kiln::Matrix<Grey> image({height, width});
  const stbi_uc* pixel = pixels.get();
  for (Grey& grey : image) {
    grey = 255 - (255 - pixel[0]) * pixel[1] / 255;
    pixel += 2;
  }
  return image;
}

void write_png(const std::string& path, const kiln::Matrix<Grey>& image) { write_pixels(path, image); }
void write_png(const std::string& path, const kiln::Matrix<Rgb>& image) { write_pixels(path, image); }

}  // namespace examples
