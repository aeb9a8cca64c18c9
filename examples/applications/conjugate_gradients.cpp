#include "conjugate_gradients.hpp"

#include "support/command_line.hpp"

int main(int argc, char** argv) {
  using namespace examples;
  std::string input;
  std::string right_side;
  std::string output = "solution.csv";
  double tolerance = 1e-10;
  int limit = 100'000;
  DecimalMark mark = DecimalMark::unknown;

  CommandLine line("Solves A x = b by conjugate gradients. A must be symmetric and positive definite.");
  line.input("matrix", input, "A Matrix Market file. A pattern stands for its graph's Laplacian plus the identity");
  line.optional_input("-b", right_side, "A CSV file with a column named b; else b is all ones");
  line.output("-o,--output", output, "The CSV file for x");
  line.number("--tolerance", tolerance, 1e-16, 1, "Stop when the residual is this share of b");
  line.number("--limit", limit, 1, 1'000'000'000, "Give up after so many steps");
  line.decimal_mark(mark);
  return line.run(argc, argv, [&] {
    SparseMatrix a = read_matrix_market(input);
    if (a.is_pattern) {
      fmt::print("{} has no values, so A is its graph's Laplacian plus the identity\n", input);
      a = conjugate_gradients::shifted_laplacian(a);
    }
    std::vector<double> b(a.lengths.size(), 1);
    if (!right_side.empty()) {
      const Table table = read_csv(right_side, {"b"}, mark);
      b.assign(table.cells.begin(), table.cells.end());
    }
    const auto [x, steps, misfit] = conjugate_gradients::solve(a, b, tolerance, limit);
    write_csv(output, {"x"}, x);
    fmt::print("{} unknowns, {} steps, |b - A x| / |b| = {:.1e}; x is in {}\n", x.size(), steps, misfit, output);
  });
}
