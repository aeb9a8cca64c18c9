#include "normalise.hpp"

#include <kiln/kiln.hpp>

void normalise(float* values, std::size_t count, CUstream_st* stream) {
  static const auto kernel =
      kiln::compile([](kiln::Code<kiln::Vector<float>> xs) { return xs / sum(xs); }, {.target = kiln::Target::cuda});
  const auto borrowed = kiln::device_view(values, count);
  kernel.on(kiln::Stream(stream)).into(borrowed, borrowed);
}
