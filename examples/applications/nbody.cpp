#include "nbody.hpp"

#include "support/command_line.hpp"
#include "support/files.hpp"
#include "support/formats.hpp"
#include "support/progress.hpp"

namespace examples::nbody {
namespace {

const std::vector<std::string> columns = {"mass", "x", "y", "z", "vx", "vy", "vz"};

std::vector<Body> read_bodies(const std::string& path, DecimalMark mark) {
  const Table table = read_csv(path, columns, mark);
  std::vector<Body> bodies;
  for (std::size_t i = 0; i < table.lines.size(); ++i) {
    const auto cell = [&](int k) { return static_cast<float>(table.cells(i, k)); };
    if (cell(0) < 0) fail("{}, line {}: mass is {}, but must not be negative", path, table.lines[i], cell(0));
    bodies.push_back({cell(0), {cell(1), cell(2), cell(3)}, {cell(4), cell(5), cell(6)}});
  }
  return bodies;
}

void write_bodies(const std::string& path, const Vector<Body>& bodies) {
  std::vector<double> cells;
  for (const auto& [mass, p, v] : bodies) cells.insert(cells.end(), {mass, p.x, p.y, p.z, v.x, v.y, v.z});
  write_csv(path, columns, cells);
}

/// A star, and light bodies that circle it, spread out like the seeds of a sunflower.
std::vector<Body> make_disc(int count) {
  std::vector<Body> bodies = {{.mass = 1, .position = {}, .velocity = {}}};
  for (int k = 1; k < count; ++k) {
    const float radius = std::sqrt(0.1F + static_cast<float>(k) / count);
    const std::complex<float> way = std::polar(1.0F, 2.39996F * k);
    const std::complex<float> position = way * radius;
    const std::complex<float> velocity = way * std::complex(0.0F, kiln::rsqrt(radius));
    bodies.push_back({0.05F / count, {position.real(), position.imag(), 0}, {velocity.real(), velocity.imag(), 0}});
  }
  return bodies;
}

}  // namespace
}  // namespace examples::nbody

int main(int argc, char** argv) {
  using namespace examples;
  std::string input;
  std::string output = "bodies.csv";
  int count = 4096;
  int steps = 200;
  double time = 0.005;
  double softening = 0.01;
  DecimalMark mark = DecimalMark::unknown;

  CommandLine line("Moves bodies under each other's gravity, in units where its constant is 1.");
  line.optional_input("bodies", input, "A CSV file with the columns mass, x, y, z, vx, vy and vz");
  line.output("-o,--output", output, "The CSV file for the bodies at the end");
  line.number("--count", count, 1, 10'000'000, "Without a file, the bodies in a made-up disc");
  line.number("--steps", steps, 0, 1'000'000'000, "The steps to take");
  line.number("--time", time, 1e-12, 1e12, "The length of a step");
  line.number("--softening", softening, 1e-9, 1e9, "The distance within which gravity fades");
  line.decimal_mark(mark);
  return line.run(argc, argv, [&] {
    auto bodies = kiln::to_device(input.empty() ? nbody::make_disc(count) : nbody::read_bodies(input, mark));
    const auto step = kiln::specialise(nbody::step, {bodies.size()});
    const auto measure = kiln::specialise(nbody::energy, {bodies.size()});
    const auto energy = [&] {
      const double total = measure(bodies, softening);
      if (!std::isfinite(total)) fail("the bodies have left the range of a float: scale the units towards 1");
      return total;
    };

    const double before = energy();
    {
      Progress progress;
      for (int k = 1; k <= steps; ++k) {
        bodies = step(bodies, time, softening);
        if (k % 8 == 0) bodies.wait();  // A GPU must not fall far behind what the progress says.
        progress.show("step {} of {}", k, steps);
      }
    }
    const double after = energy();
    nbody::write_bodies(output, kiln::to_host(bodies));
    fmt::print("{} bodies, {} steps on {}, energy from {:.6g} to {:.6g}; the bodies are in {}\n", bodies.size(), steps,
               name_of(step.target()), before, after, output);
  });
}
