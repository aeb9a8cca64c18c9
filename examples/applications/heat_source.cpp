#include "heat_source.hpp"

#include "support/command_line.hpp"

int main(int argc, char** argv) {
  using namespace examples;
  using namespace examples::heat_source;
  std::string input;
  std::string output = "heat_source.png";
  int size = 256;
  int steps = 200;
  int rounds = 300;

  CommandLine line(
      "Lets a hot pattern blur, and then recovers it. The picture has the pattern, the blur and the recovery.");
  line.optional_input("pattern", input, "A PNG or JPEG file, whose brightness is the temperature");
  line.output("-o,--output", output, "A PNG file for the picture");
  line.number("--size", size, 4, 8192, "Without a file, the cells along each side");
  line.number("--steps", steps, 0, 1'000'000, "The steps of the heat equation");
  line.number("--rounds", rounds, 0, 1'000'000, "The rounds of descent");
  return line.run(argc, argv, [&] {
    const auto as_heat = [](Code<Matrix<Grey>> image) { return kiln::cast<float>(image) / 255; };
    const Matrix<float> truth = input.empty() ? kiln::run(pattern, size) : kiln::run(as_heat, read_image(input));
    const Matrix<float> observed = kiln::run(diffuse, truth, steps);
    const Matrix<float> found = recover(observed, steps, rounds);
    write_png(output, kiln::run(picture, truth, observed, found));
    const auto error = kiln::compile([](Plate a, Plate b) { return kiln::np::mean(abs(a - b)); });
    fmt::print("The mean error of the blurred plate is {:.4f}, and of the recovered one {:.4f}; see {}\n",
               error(observed, truth), error(found, truth), output);
  });
}
