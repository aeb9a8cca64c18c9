// Times embedded kernels beside the same from `specialise`, and prints JSON for run.py. This file and the generated one
// are built at -O0, as Meson builds a user's by default.
#include "tests/benchmarks/embedded.hpp"

#include <link.h>
#include <sys/resource.h>

#include <iostream>
#include <nlohmann/json.hpp>
#include <string_view>
#include <vector>

#include <kiln/detail/difference.hpp>

#include "embedded_kernels.kiln.hpp"
#include "tests/benchmarks/timing.hpp"

namespace kiln::bench {
namespace {

using Json = nlohmann::ordered_json;

/// Whether this process has had a child, as the host compiler would be, or has loaded NVRTC.
bool has_compiled() {
  rusage children = {};
  getrusage(RUSAGE_CHILDREN, &children);
  const auto is_nvrtc = [](dl_phdr_info* library, std::size_t /*size*/, void* /*data*/) {
    return std::string_view(library->dlpi_name).find("libnvrtc") != std::string_view::npos ? 1 : 0;
  };
  return children.ru_maxrss != 0 || dl_iterate_phdr(is_nvrtc, nullptr) != 0;
}

/// How many times faster the embedded kernel is.
template <class Signature, class F, class... Arguments>
double speed_ratio(const Embedded<Signature>& embedded, const F& f, const Stream& stream, Target target,
                   const Arguments&... arguments) {
  const auto shipped = embedded.on(stream);
  const auto specialised = specialise(f, sizes_of(arguments...), {target}).on(stream);
  auto results = shipped(arguments...);
  if (!detail::difference(to_host(results), to_host(specialised(arguments...)), 1e-4).empty()) {
    throw InternalError("an embedded kernel and a specialised one disagree");
  }
  const std::vector<Contender> both = {{[&] { shipped.into(results, arguments...); }},
                                       {[&] { specialised.into(results, arguments...); }}};
  const std::vector<double> seconds = race(both, [&] { stream.wait(); }, 0.4);
  return seconds[1] / seconds[0];
}

Json measure(Target target) {
  std::vector<float> values(embedded_length);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = 1 + static_cast<float>(i % 97) / 16;
  const Stream stream(target);
  const auto xs = to_device(values, stream);
  const auto ys = to_device(xs, stream);
  const auto zs = to_device(xs, stream);
  const auto image = to_device(view(values, embedded_side, embedded_side), stream);
  stream.wait();

  const auto call = [&] { shipped::dot.on(stream)(xs, ys); };
  const double first = seconds_of(call);
  const double second = seconds_of(call);
  Json figures = {{"first", first}, {"second", second}, {"compiled", has_compiled()}};
  figures["ratios"] = {
      {"dot", speed_ratio(shipped::dot, dot, stream, target, xs, ys)},
      {"black_scholes", speed_ratio(shipped::black_scholes, black_scholes, stream, target, xs, ys, zs)},
      {"blur", speed_ratio(shipped::blur, blur, stream, target, image)}};
  if (!has_compiled()) throw Error("no compiler was noticed even for specialise; the disk cache must be empty");
  return figures;
}

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) try {
  const std::string_view target = argc == 2 ? argv[1] : "";
  if (target != "cpu" && target != "cuda") throw kiln::Error("usage: bench-embedded cpu|cuda");
  std::cout << kiln::bench::measure(target == "cuda" ? kiln::Target::cuda : kiln::Target::cpu).dump() << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
