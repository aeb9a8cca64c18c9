#include "tests/benchmarks/programs/measure.hpp"

#include <fmt/format.h>

#include <cmath>
#include <deque>
#include <future>
#include <optional>
#include <thread>

#include <kiln/detail/jit.hpp>

#include "staging/ir/program.hpp"
#include "tests/benchmarks/timing.hpp"

namespace kiln::bench {
namespace {

/// A kernel with its arguments, and with the results of its first call, which later calls write again.
class BoundKernel {
 public:
  BoundKernel(detail::ErasedKernel kernel, const Request& request, std::vector<AnyArray> arguments)
      : kernel_(std::move(kernel)), arguments_(std::move(arguments)) {
    for (AnyArray& argument : arguments_) inputs_.push_back(operand_of(argument));
    if (request.in_place) {
      results_ = {arguments_.front()};
      outputs_ = {inputs_.front()};
    } else {
      ask_for_new_results(request.program->signature.results);
    }
    first_seconds_ = seconds_per_call(1);
    for (std::size_t k = 0; k < results_.size(); ++k) outputs_[k] = operand_of(results_[k]);
  }

  [[nodiscard]] const std::vector<AnyArray>& results() const { return results_; }

  /// A median, by the same rule as `median_seconds` in program_server.py.
  [[nodiscard]] double median_seconds(double budget) const {
    constexpr double shortest_batch = 1e-3;
    if (first_seconds_ > 10 * budget) return first_seconds_;
    const double warm = seconds_per_call(1);
    if (warm > 2 * budget) return warm;
    const int batch = std::max(1, static_cast<int>(shortest_batch / warm));
    std::vector<double> samples = {batch == 1 ? warm : seconds_per_call(batch)};
    const auto count = static_cast<std::size_t>(std::clamp(budget / samples[0] / batch, 3.0, 31.0));
    while (samples.size() < count) samples.push_back(seconds_per_call(batch));
    return median(samples);
  }

 private:
  detail::Operand operand_of(AnyArray& array) {
    detail::Operand operand = {
        .layout = &layouts_.emplace_back(detail::Layout{array.port.stride, array.port.fields}),
        .rank = array.port.rank,
        .data = array.storage ? detail::address_of(*array.storage) : reinterpret_cast<std::byte*>(&array.number),
        .storage = array.storage.get()};
    std::ranges::copy(array.shape, operand.extents.begin());
    return operand;
  }

  void ask_for_new_results(const std::vector<ir::Port>& ports) {
    for (const ir::Port& port : ports) {
      if (port.rank == 0) throw std::runtime_error("each result of a benchmark's program must be an array");
      results_.push_back({.port = port, .shape = std::vector<Index>(port.rank), .storage = nullptr});
    }
    for (AnyArray& result : results_) {
      detail::Operand& output = outputs_.emplace_back(operand_of(result));
      output.data = nullptr;
      output.new_extents = result.shape.data();
      output.new_storage = &result.storage;
    }
  }

  [[nodiscard]] double seconds_per_call(int calls) const {
    const auto run = [&] {
      for (int done = 0; done < calls; ++done) kernel_.call(inputs_, outputs_);
      for (const AnyArray& result : results_) detail::wait_for(*result.storage);
    };
    return seconds_of(run) / calls;
  }

  detail::ErasedKernel kernel_;
  std::vector<AnyArray> arguments_;
  std::vector<AnyArray> results_;
  std::deque<detail::Layout> layouts_;
  std::vector<detail::Operand> inputs_;
  std::vector<detail::Operand> outputs_;
  double first_seconds_ = 0;
};

SampledResult sample_result(const AnyArray& result, double tolerance, Target target) {
  SampledResult sample = {.shape = result.shape, .positions = sampled_positions(result), .values = {}};
  sample.values = numbers_at(result, sample.positions, target);
  const ir::ScalarType type = result.port.fields[0].type;
  if (type != ir::ScalarType::f32 && type != ir::ScalarType::f64) return sample;
  for (const double value : sample.values) {
    if (!std::isfinite(value)) throw std::runtime_error(fmt::format("a result holds {}", value));
    sample.allowed_error = std::max(sample.allowed_error, tolerance * std::abs(value));
  }
  return sample;
}

bool agrees(const AnyArray& result, const SampledResult& expected, double outliers, Target target) {
  if (result.shape != expected.shape) return false;
  const std::vector<double> values = numbers_at(result, expected.positions, target);
  double wrong = 0;
  for (std::size_t k = 0; k < values.size(); ++k) {
    wrong += std::abs(values[k] - expected.values[k]) <= expected.allowed_error ? 0 : 1;
  }
  return wrong <= outliers * static_cast<double>(values.size());
}

}  // namespace

Measurement measure(const Request& request, Target target, double budget) {
  Sizes sizes;
  for (const ArgumentRecipe& recipe : request.arguments) {
    if (!recipe.shape.empty()) sizes.arrays.push_back(recipe.shape);
  }
  const auto compile_for = [&](const Sizes* known) {
    return detail::make_kernel(request.program, known, {.target = target}, ir::here());
  };
  // With few cores, a second compiler would slow the one that is timed.
  const auto when = std::thread::hardware_concurrency() >= 8 ? std::launch::async : std::launch::deferred;
  auto compiling = std::async(when, compile_for, nullptr);
  std::optional<detail::ErasedKernel> made;
  const double compile_seconds = seconds_of([&] { made = compile_for(&sizes); });
  const detail::ErasedKernel& for_these_sizes = *made;
  const detail::ErasedKernel for_all_sizes = compiling.get();

  std::vector<AnyArray> arguments;
  for (const ArgumentRecipe& recipe : request.arguments) arguments.push_back(make_array(recipe, target));
  const BoundKernel specialised(for_these_sizes, request, arguments);
  if (request.in_place) arguments.front() = make_array(request.arguments.front(), target);
  const BoundKernel general(for_all_sizes, request, arguments);

  Measurement found = {.compile_seconds = compile_seconds, .kernels = for_these_sizes.report().kernels, .results = {}};
  for (std::size_t k = 0; k < specialised.results().size(); ++k) {
    found.results.push_back(sample_result(specialised.results()[k], request.tolerance, target));
    if (!agrees(general.results()[k], found.results[k], request.outliers, target)) {
      throw std::runtime_error(fmt::format("result {} of the code for all sizes is not the specialised code's", k));
    }
  }
  found.seconds = specialised.median_seconds(budget);
  found.all_sizes_seconds = general.median_seconds(budget);
  let_threads_rest();
  return found;
}

}  // namespace kiln::bench
