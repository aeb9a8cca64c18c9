#include "classifier.hpp"

#include <kiln/npy.hpp>

#include "support/command_line.hpp"
#include "support/files.hpp"
#include "support/plot.hpp"

namespace {

using kiln::Index, kiln::Matrix, kiln::Vector;

/// A file's numbers as `double`s, if they have one of these types. Otherwise the error is that for the last type.
template <int Rank, class Type, class... Others>
kiln::Array<double, Rank> load_any(const std::string& path) {
  try {
    const auto stored = kiln::load_npy<Type, Rank>(path);
    kiln::Array<double, Rank> numbers(stored.shape());
    std::ranges::transform(stored, numbers.begin(), [](Type x) { return static_cast<double>(x); });
    return numbers;
  } catch (const kiln::Error&) {
    if constexpr (sizeof...(Others) > 0) return load_any<Rank, Others...>(path);
    throw;
  }
}

template <int Rank>
kiln::Array<double, Rank> load_numbers(const std::string& path) {
  return load_any<Rank, double, std::int64_t, std::int32_t, std::int16_t, std::int8_t, std::uint16_t, std::uint8_t,
                  bool, float>(path);
}

std::pair<Matrix<float>, Vector<Index>> load(const std::string& points_path, const std::string& labels_path) {
  constexpr double most_classes = 10'000;
  const Matrix<double> cells = load_numbers<2>(points_path);
  if (labels_path.empty()) examples::fail("{} needs its labels, as a second file", points_path);
  const Vector<double> numbers = load_numbers<1>(labels_path);
  const auto [rows, columns] = cells.shape();
  if (rows == 0 || columns == 0) examples::fail("{} has no numbers", points_path);
  if (numbers.extent(0) != rows)
    examples::fail("{} has {} rows, but {} has {} labels", points_path, rows, labels_path, numbers.size());
  std::pair data = {Matrix<float>(cells.shape()), Vector<Index>({rows})};
  for (Index i = 0; i < rows; ++i) {
    if (numbers[i] != std::floor(numbers[i]) || numbers[i] < 0 || numbers[i] >= most_classes)
      examples::fail("{}: row {} has the label {}, which is no whole number from 0 to {}", labels_path, i, numbers[i],
                     most_classes - 1);
    data.second[i] = static_cast<Index>(numbers[i]);
    for (Index j = 0; j < columns; ++j) {
      data.first(i, j) = static_cast<float>(cells(i, j));
      if (!std::isfinite(data.first(i, j))) examples::fail("{}: row {} holds {}", points_path, i, cells(i, j));
    }
  }
  return data;
}

}  // namespace

int main(int argc, char** argv) {
  using namespace examples;
  std::string points_path;
  std::string labels_path;
  std::string output = "loss.png";
  classifier::Settings settings;

  CommandLine line("Trains a small network with Adam, on your points or on three spirals, and draws its loss.");
  line.optional_input("points", points_path, "A .npy file with a row of numbers for each point");
  line.optional_input("labels", labels_path, "A .npy file with each point's class, counted from 0");
  line.output("-o,--output", output, "A PNG file for the chart");
  line.number("--hidden", settings.hidden, 1, 10'000, "The units of the hidden layer");
  line.number("--steps", settings.steps, 1, 10'000'000, "The steps of training");
  line.number("--batch", settings.batch, 1, 100'000, "The points in each step");
  line.number("--rate", settings.rate, 1e-9, 10, "About how far a step moves each weight");
  return line.run(argc, argv, [&] {
    const auto [points, labels] =
        points_path.empty() ? kiln::run(classifier::spirals, 3000, settings.classes) : load(points_path, labels_path);
    settings.classes = static_cast<int>(std::ranges::max(labels)) + 1;
    const auto [losses, accuracy] = classifier::train(points, labels, settings);
    write_png(output, plot({{"loss at each step", 1, static_cast<double>(settings.steps), losses}}));
    fmt::print("The loss went from {:.3f} to {:.3f}, and {:.1f}% of {} points are classed right; see {}\n",
               losses.front(), losses.back(), 100 * accuracy, labels.size(), output);
  });
}
