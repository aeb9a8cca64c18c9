// kiln-doctor with the emulator as its GPU, and with further shapes that go wrong in each possible way.
#include <unistd.h>

#include <csignal>

#include "specialise/doctor/shape.hpp"
#include "tests/simt/emulator.hpp"

namespace kiln::doctor {
namespace {

/// The interpreter takes the library's fallback, which copies. A compiled kernel calls `launch`.
Shape troubled(const std::string& name, const std::function<void(const LibraryLaunch&)>& launch) {
  const Library<Matrix<float>(Matrix<float>)> library(
      {.name = "trouble", .launch = launch, .fallback = reify([](Grid xs) { return xs; })});
  return make_shape("trouble/" + name,
                    reify([&](Grid xs) { return library_call(library, shape(xs.extent(0), xs.extent(1)), xs); }));
}

void write_minus_ones(const LibraryLaunch& call) {
  std::fill_n(call.results[0].as<float>(), call.results[0].shape[0] * call.results[0].shape[1], -1.0F);
}

std::vector<Shape> troubled_shapes() {
  std::vector<Shape> shapes = {troubled("wrong", write_minus_ones),
                               troubled("throws", [](const LibraryLaunch&) { throw Error("out of order"); }),
                               troubled("crashes", [](const LibraryLaunch&) { std::raise(SIGKILL); }),
                               troubled("exits", [](const LibraryLaunch&) { std::_Exit(7); }),
                               troubled("hangs", [](const LibraryLaunch&) { sleep(3600); })};
  for (const Shape& shape : kernel_shapes()) shapes.push_back(shape);
  return shapes;
}

}  // namespace
}  // namespace kiln::doctor

int main(int argc, char** argv) {
  kiln::simt::install();
  return kiln::doctor::examine(argc, argv, kiln::doctor::troubled_shapes());
}
