#include "pagerank.hpp"

#include "support/command_line.hpp"

int main(int argc, char** argv) {
  using namespace examples;
  std::string input;
  std::string output;
  double damping = 0.85;
  double tolerance = 1e-9;
  int top = 10;

  CommandLine line("Ranks the pages of a graph. An entry in row i and column j that is not 0 is a link from i to j.");
  line.input("graph", input, "A Matrix Market file: general, symmetric or pattern");
  line.output("-o,--output", output, "A CSV file for the rank of each page, in order");
  line.number("--damping", damping, 0, 0.9999, "The chance that a surfer follows a link");
  line.number("--tolerance", tolerance, 1e-14, 1, "The most that the ranks' errors may add up to");
  line.number("--top", top, 0, 1'000'000'000, "The pages to print");
  return line.run(argc, argv, [&] {
    const SparseMatrix links = read_matrix_market(input);
    const auto ranks = pagerank::rank(links, damping, tolerance);
    if (!output.empty()) write_csv(output, {"rank"}, ranks);

    const auto best = [&](kiln::Code<kiln::Vector<double>> all) {
      return take(sort_by(iota(all.size()), [&](kiln::Code<kiln::Index> page) { return -all[page]; }), top);
    };
    fmt::print("{} pages, {} links\n{:>10}  rank\n", ranks.size(), links.rows.size(), "page");
    for (const kiln::Index page : kiln::run(best, ranks)) fmt::print("{:>10}  {:.6g}\n", page + 1, ranks[page]);
  });
}
