// Verifies and times one workload beside its peers, and prints the figures as JSON for run.py.
#include <algorithm>
#include <array>
#include <iostream>
#include <stdexcept>

#include <fmt/format.h>
#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include "tests/benchmarks/results.hpp"
#include "tests/benchmarks/timing.hpp"
#include "tests/benchmarks/trial.hpp"

namespace kiln::bench {
namespace {

using Json = nlohmann::ordered_json;

struct Settings {
  std::string workload;
  int shrink = 0;
  double budget = 0.4;
  bool libraries = true;
  bool peers = true;
  bool describe = false;
};

Target target_of(const Platform& platform) { return platform.target == "cuda" ? Target::cuda : Target::cpu; }

Json describe_type(const Data& data) {
  std::vector<Index> shape = data.operand.extents;
  if (data.words > 1) shape.push_back(static_cast<Index>(data.words));
  const bool is_signed = data.type == ir::ScalarType::i32;
  return {{"type", data.type == ir::ScalarType::f32 ? "float32" : is_signed ? "int32" : "uint32"}, {"shape", shape}};
}

/// The recipes by which arguments.py makes the same arguments.
Json describe_inputs(const Case& chosen, const Trial& trial) {
  constexpr std::array kinds = {"uniform", "below", "constant", "zipf"};
  Json inputs = Json::array();
  Random random = seeds();
  auto recipe = chosen.recipes.begin();
  for (const Data& data : trial.inputs) {
    Json& input = inputs.emplace_back(describe_type(data));
    if (data.operand.extents.empty()) {
      input.update({{"kind", "constant"}, {"number", *data.operand.as<float>()}});
      continue;
    }
    input.update({{"kind", kinds.at(static_cast<std::size_t>(recipe->kind))},
                  {"seed", next_seed(random)},
                  {"low", recipe->low},
                  {"high", recipe->high},
                  {"number", recipe->number},
                  {"rounded_up", recipe->rounded_up}});
    ++recipe;
  }
  return inputs;
}

/// What frameworks.py needs to check its own results.
Json describe_outputs(const Workload& workload, const Trial& trial, Target target) {
  Json outputs = Json::array();
  for (const Data& data : trial.outputs) {
    const Sample sample = sample_of(data, target);
    outputs.emplace_back(describe_type(data))
        .update({{"positions", sample.positions},
                 {"values", sample.values},
                 {"allowed_error", allowed_error(workload, data, target)}});
  }
  return outputs;
}

std::vector<Operand> operands_of(const std::vector<Data>& all) {
  std::vector<Operand> operands(all.size());
  std::ranges::transform(all, operands.begin(), &Data::operand);
  return operands;
}

Contender first_run(const std::function<void()>& run, const Platform& platform) {
  return {run, seconds_of([&] { run(), platform.wait(); })};
}

/// The peers whose results are kiln's, which join the contenders. Each of the others adds a line to the failures.
std::vector<Peer> admit_peers(const Workload& workload, const Trial& trial, Room& room, const Platform& platform,
                              bool libraries, std::vector<Contender>& contenders, Json& failures) {
  std::vector<Peer> admitted;
  for (const Peer& peer :
       platform.peers({std::string(workload.name), operands_of(trial.inputs), operands_of(room.outputs())})) {
    if (peer.library && !libraries) continue;
    room.spoil();
    const Contender contender = first_run(peer.run, platform);
    const std::string wrong =
        peer.verified ? compare(workload, trial.outputs, room.outputs(), target_of(platform)) : "";
    if (wrong.empty()) {
      contenders.push_back(contender);
      admitted.push_back(peer);
    } else {
      failures.push_back(peer.name + ": " + wrong);
    }
  }
  return admitted;
}

Json measure(const Case& chosen, const Platform& platform, const Settings& settings) {
  const Workload& workload = chosen.workload;
  const Options options{.target = target_of(platform)};
  const Trial trial = chosen.prepare(options, true);
  const Trial general = chosen.prepare(options, false);
  std::vector<Contender> contenders = {first_run(trial.run, platform), first_run(general.run, platform)};
  if (const std::string wrong = compare(workload, trial.outputs, general.outputs, options.target); !wrong.empty()) {
    throw std::runtime_error("in the code for all sizes, " + wrong);
  }
  Room room(settings.peers ? trial.outputs : std::vector<Data>(), options.target);
  Json failures = Json::array();
  std::vector<Peer> peers;
  if (settings.peers) peers = admit_peers(workload, trial, room, platform, settings.libraries, contenders, failures);
  const std::vector<double> seconds = race(contenders, platform.wait, settings.budget);

  std::size_t bytes = 0;
  for (const Data& data : trial.inputs) bytes += data.bytes();
  for (const Data& data : trial.outputs) bytes += data.bytes();
  Json result = {{"name", workload.name},
                 {"seconds", seconds[0]},
                 {"all_sizes_seconds", seconds[1]},
                 {"bytes", bytes},
                 {"kernels", trial.report.kernels},
                 {"checks", trial.report.checks},
                 {"scratch_bytes", trial.report.scratch_bytes},
                 {"tolerance", workload.tolerance},
                 {"outliers", workload.outliers},
                 {"failures", failures},
                 {"peers", Json::array()}};
  for (std::size_t k = 0; k < peers.size(); ++k) {
    result["peers"].push_back({{"name", peers[k].name}, {"library", peers[k].library}, {"seconds", seconds[k + 2]}});
  }
  if (settings.describe) {
    result["inputs"] = describe_inputs(chosen, trial);
    result["outputs"] = describe_outputs(workload, trial, options.target);
  }
  return result;
}

Json describe_machine(const Platform& platform, const Scale& scale, const Settings& settings) {
  Random random = seeds();
  const auto from = make_on_device(uniform(0, 1, scale.n), random, target_of(platform));
  const auto to = make_on_device(uniform(0, 1, scale.n), random, target_of(platform));
  const std::size_t bytes = scale.n * sizeof(float);
  const Contender copy{[&] { platform.copy(to.data(), from.data(), bytes); }};
  Json names = Json::array();
  for (const Case& each : cases(scale)) names.push_back(each.workload.name);
  return {{"target", platform.target},
          {"device", platform.device},
          {"elements", scale.n},
          {"copy_bandwidth", 2 * static_cast<double>(bytes) / race({&copy, 1}, platform.wait, settings.budget)[0]},
          {"workloads", names}};
}

Json answer(const Platform& platform, const Settings& settings) {
  const Scale scale = (target_of(platform) == Target::cuda ? gpu_scale : cpu_scale).quartered(settings.shrink);
  if (scale.n < 2 * 4096) throw std::runtime_error("--shrink leaves too few elements");
  if (settings.workload.empty()) return describe_machine(platform, scale, settings);
  for (const Case& each : cases(scale)) {
    if (each.workload.name == settings.workload) return measure(each, platform, settings);
  }
  throw std::runtime_error("there is no workload called " + settings.workload);
}

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) {
  kiln::bench::Settings settings;
  CLI::App app("Verifies and times one workload beside its peers. Without one, it describes the device.");
  app.add_option("workload", settings.workload, "The workload's name");
  app.add_option("--shrink", settings.shrink, "Quarter the sizes this many times")->check(CLI::Range(0, 7));
  app.add_option("--seconds", settings.budget, "The time to spend on each contender")->check(CLI::PositiveNumber);
  app.add_flag("!--no-libraries", settings.libraries, "Run only the hand-written peers");
  app.add_flag("!--no-peers", settings.peers, "Run only kiln");
  app.add_flag("--describe", settings.describe, "Add the arguments' recipes and a sample of the results");
  CLI11_PARSE(app, argc, argv);

  // Meson's status for a skipped test.
  constexpr int no_device = 77;
  int failure = no_device;
  try {
    const kiln::bench::Platform platform = kiln::bench::platform();
    failure = 1;
    // `device_view` finds its device through this.
    setenv("KILN_TARGET", platform.target.c_str(), 1);
    std::cout << kiln::bench::answer(platform, settings).dump() << '\n';
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return failure;
  }
}
