#include "mandelbrot.hpp"

#include "support/command_line.hpp"

int main(int argc, char** argv) {
  using namespace examples;
  mandelbrot::Scene scene;
  double x = scene.centre.real();
  double y = scene.centre.imag();
  std::string output = "mandelbrot.png";

  CommandLine line("Draws the Mandelbrot set.");
  line.output("-o,--output", output, "The PNG file");
  line.number("-x", x, -4, 4, "The real part of the centre");
  line.number("-y", y, -4, 4, "Its imaginary part");
  line.number("--span", scene.span, 1e-12, 16, "The distance from the left edge to the right");
  line.number("--width", scene.width, 1, 16'384, "In pixels");
  line.number("--height", scene.height, 1, 16'384, "In pixels");
  line.number("--limit", scene.limit, 1, 100'000'000, "A point that stays for so many steps is in the set");
  return line.run(argc, argv, [&] {
    scene.centre = {x, y};
    write_png(output, mandelbrot::render(scene));
    fmt::print("{} × {} pixels, in {}\n", scene.width, scene.height, output);
  });
}
