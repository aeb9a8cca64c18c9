#include "fluids.hpp"

#include "support/command_line.hpp"
#include "support/progress.hpp"

int main(int argc, char** argv) {
  using namespace examples;
  std::string prefix = "fluid";
  int size = 512;
  int frames = 8;
  int steps = 50;

  CommandLine line("Simulates two layers of fluid that slide past each other and roll up.");
  line.output("-o,--output", prefix, "The frames are PATH-0001.png and so on");
  line.number("--size", size, 4, 8192, "The cells along each side");
  line.number("--frames", frames, 1, 9999, "The pictures to write");
  line.number("--steps", steps, 1, 1'000'000, "The steps from one picture to the next");
  return line.run(argc, argv, [&] {
    auto fluid = kiln::to_device(kiln::run(fluids::shear_layers, size));
    const auto step = kiln::specialise(fluids::step, kiln::sizes_of(fluid));
    const auto picture = kiln::specialise(fluids::picture, {{size, size}});
    Progress progress;
    for (int frame = 1; frame <= frames; ++frame) {
      for (int k = 1; k <= steps; ++k) {
        fluid = step(fluid);
        progress.show("frame {} of {}, step {} of {}", frame, frames, k, steps);
      }
      write_png(fmt::format("{}-{:04}.png", prefix, frame), kiln::to_host(picture(std::get<3>(fluid))));
    }
    fmt::print("{} steps on {}; the last frame is {}-{:04}.png\n", long{frames} * steps, name_of(step.target()), prefix,
               frames);
  });
}
