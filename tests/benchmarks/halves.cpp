// Measures workloads that wait for memory, in `float` and in the two types of two bytes. It prints a table.
#include <fmt/format.h>

#include <iostream>
#include <vector>

#include <CLI/CLI.hpp>
#include <kiln/half.hpp>
#include <kiln/kiln.hpp>

#include "tests/benchmarks/timing.hpp"

namespace kiln::bench {
namespace {

/// Arguments on the device, and the kernels that stream through them.
template <class T>
class Streams {
 public:
  Streams(Index count, Target target)
      : count_(count), options_{.target = target}, xs_(numbers(7)), ys_(numbers(5)), zs_(numbers(1)) {}

  /// `f(xs, ys)`, which gives a vector or a number. Its result is checked against `f` on floats, rounded.
  template <class F>
  Contender contender(F f) const {
    using Xs = Code<Vector<T>>;
    const auto kernel = specialise([&](Xs xs, Xs ys) { return f(xs, ys); }, {count_, count_}, options_);
    const auto agrees = [&](Xs xs, Xs ys) {
      const auto same = f(xs, ys) == cast<T>(f(cast<float>(xs), cast<float>(ys)));
      if constexpr (decltype(same)::rank == 0) {
        return same;
      } else {
        return all_of(same);
      }
    };
    if (!to_host(compile(agrees, options_)(xs_, ys_))) throw Error("a workload gave a wrong result");
    if constexpr (decltype(f(Xs(), Xs()))::rank == 0) {
      return {[this, kernel] { to_host(kernel(xs_, ys_)); }};
    } else {
      return {[this, kernel] { kernel.into(zs_, xs_, ys_); }};
    }
  }

  void wait() const { zs_.wait(); }

 private:
  /// Small whole numbers around 0, so that every workload is exact in every type.
  DeviceVector<T> numbers(Index period) const {
    const Index middle = period / 2;
    Vector<T> values({count_});
    for (Index i = 0; i < count_; ++i) values[i] = static_cast<T>((i % period) - middle);
    return to_device(values, options_.target);
  }

  Index count_;
  Options options_;
  DeviceVector<T> xs_;
  DeviceVector<T> ys_;
  DeviceVector<T> zs_;
};

void measure(Index count, Target target) {
  const Streams<float> floats(count, target);
  const Streams<float16> shorts(count, target);
  const Streams<bfloat16> brains(count, target);
  const auto row = [&](std::string_view name, auto f) {
    const std::vector<Contender> all = {floats.contender(f), shorts.contender(f), brains.contender(f)};
    const std::vector<double> seconds = race(all, [&] { floats.wait(), shorts.wait(), brains.wait(); }, 1);
    fmt::print("{:<14}{:>10.3f}{:>10.2f}{:>10.2f}\n", name, seconds[0] * 1e3, seconds[0] / seconds[1],
               seconds[0] / seconds[2]);
  };
  fmt::print("{} elements; the time in float, and the speed of each other type over that\n", count);
  fmt::print("{:<14}{:>10}{:>10}{:>10}\n", "", "ms", "float16", "bfloat16");
  row("xs + ys", [](auto xs, auto ys) { return xs + ys; });
  row("3 * xs + ys", [](auto xs, auto ys) { return 3 * xs + ys; });
  row("sum(xs)", [](auto xs, auto /*ys*/) { return sum(xs); });
  row("sum(xs * ys)", [](auto xs, auto ys) { return sum(xs * ys); });
}

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) {
  std::string target;
  int power = 26;
  CLI::App app("Measures streaming workloads in float, float16 and bfloat16.");
  app.add_option("target", target)->required()->check(CLI::IsMember({"cpu", "cuda"}));
  app.add_option("--power", power, "Each array has 2 to this power elements")->check(CLI::Range(4, 30));
  CLI11_PARSE(app, argc, argv);
  try {
    kiln::bench::measure(kiln::Index{1} << power, target == "cuda" ? kiln::Target::cuda : kiln::Target::cpu);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
