#include "canny.hpp"

#include <algorithm>

#include "support/command_line.hpp"
#include "support/files.hpp"

int main(int argc, char** argv) {
  using namespace examples;
  std::string input;
  std::string output = "edges.png";
  double low = 3;
  double high = 8;

  CommandLine line("Finds the edges in a picture by Canny's method.");
  line.input("picture", input, "A PNG or JPEG file");
  line.output("-o,--output", output, "The PNG file for the edges");
  line.number("--high", high, 0, 255, "An edge starts above this slope, in grey levels per pixel");
  line.number("--low", low, 0, 255, "It goes on while the slope is above this");
  return line.run(argc, argv, [&] {
    if (low > high) fail("--low is {}, but must not be above --high, which is {}", low, high);
    const auto edges = canny::find_edges(read_image(input), low, high);
    write_png(output, edges);
    fmt::print("{} of {} pixels are on edges, in {}\n", std::ranges::count(edges, canny::edge), edges.size(), output);
  });
}
