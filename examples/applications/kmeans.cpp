#include "kmeans.hpp"

#include "support/command_line.hpp"
#include "support/formats.hpp"

int main(int argc, char** argv) {
  using namespace examples;
  std::string input;
  std::string output;
  std::vector<std::string> columns;
  int count = 3;
  int limit = 300;
  int seed = 1;
  DecimalMark mark = DecimalMark::unknown;

  CommandLine line("Sorts points into clusters by k-means, and prints the clusters' centres.");
  line.input("points", input, "A CSV file with a point in each row, below the names of its columns");
  line.output("-o,--output", output, "A CSV file for the cluster of each point, in order, counted from 0");
  line.list("--columns", columns, "The columns to use; else all that have a name");
  line.number("-k,--clusters", count, 1, 100'000, "The clusters to find");
  line.number("--limit", limit, 1, 1'000'000, "Stop after so many steps");
  line.number("--seed", seed, 0, 1'000'000'000, "For the choice of the first centres");
  line.decimal_mark(mark);
  return line.run(argc, argv, [&] {
    const Table table = read_csv(input, columns, mark);
    const auto found = kmeans::cluster(table.cells, kmeans::first_centres(table.cells, count, seed, {}), limit);
    if (!output.empty()) write_csv(output, {"cluster"}, std::vector<double>(found.labels.begin(), found.labels.end()));
    write_csv({}, table.columns, found.centres);
    fmt::print(stderr, "{} points, {} steps; {} moved in the last\n", found.labels.size(), found.steps, found.moved);
  });
}
