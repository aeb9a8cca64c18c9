// Verifies and times one workload beside its peers, and prints the figures as JSON for run.py.
#include <algorithm>
#include <bit>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <stdexcept>

#include <fmt/core.h>
#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include "tests/benchmarks/timing.hpp"
#include "tests/benchmarks/trial.hpp"

namespace kiln::bench {
namespace {

using Json = nlohmann::ordered_json;
using Words = Vector<std::uint32_t>;

struct Settings {
  std::string workload;
  int shrink = 0;
  double budget = 0.4;
  bool libraries = true;
  std::filesystem::path folder;
};

Target target_of(const Platform& platform) { return platform.target == "cuda" ? Target::cuda : Target::cpu; }

Words read(const Data& data) {
  const auto count = static_cast<Index>(data.bytes() / 4);
  auto* const words = data.operand.as<std::uint32_t>();
  return data.on_host ? Words({count}, view(words, count)) : to_host(device_view(words, count));
}

/// Room for the peers' results, as large as kiln's and a little more.
class Room {
 public:
  Room(const std::vector<Data>& like, Target target) : outputs_(like) {
    constexpr std::size_t spare_words = 1024;
    std::size_t most = 0;
    for (Data& output : outputs_) {
      const std::size_t words = output.bytes() / 4 + spare_words;
      most = std::max(most, words);
      output.operand.data = output.on_host ? host_.emplace_back(words).data()
                                           : device_.emplace_back(std::array{static_cast<Index>(words)}, target).data();
    }
    garbage_ = to_device(std::vector(most, nan), target);
    garbage_.wait();
  }

  /// Fills it with NaNs, so that what a peer leaves unwritten cannot pass.
  void spoil(const Platform& platform) {
    for (std::vector<std::uint32_t>& words : host_) std::ranges::fill(words, nan);
    for (const auto& words : device_) platform.copy(words.data(), garbage_.data(), words.size() * 4);
    platform.wait();
  }

  [[nodiscard]] const std::vector<Data>& outputs() const { return outputs_; }

 private:
  static constexpr std::uint32_t nan = 0xffffffffU;

  std::vector<Data> outputs_;
  std::vector<std::vector<std::uint32_t>> host_;
  std::vector<DeviceVector<std::uint32_t>> device_;
  DeviceVector<std::uint32_t> garbage_;
};

void verify(const Workload& workload, std::string_view who, const std::vector<Words>& expected,
            const std::vector<Data>& outputs) {
  for (std::size_t k = 0; k < outputs.size(); ++k) {
    const Words got = read(outputs[k]);
    const bool floating = outputs[k].type == ir::ScalarType::f32;
    float largest = 0;
    for (const std::uint32_t word : expected[k]) largest = std::max(largest, std::abs(std::bit_cast<float>(word)));
    const auto allowed = static_cast<float>(workload.tolerance) * largest;
    Index wrong = 0;
    for (Index i = 0, count = got.size(); i < count; ++i) {
      const float error = std::abs(std::bit_cast<float>(got[i]) - std::bit_cast<float>(expected[k][i]));
      wrong += (floating ? error <= allowed : got[i] == expected[k][i]) ? 0 : 1;
    }
    if (static_cast<double>(wrong) > workload.outliers * static_cast<double>(got.size())) {
      throw std::runtime_error(fmt::format("{}: kiln and {} differ in {} of the {} numbers of result {}", workload.name,
                                           who, wrong, got.size(), k));
    }
  }
}

/// Writes arrays for the peers in Python, and describes them.
Json save(const std::vector<Data>& all, const std::filesystem::path& stem) {
  Json files = Json::array();
  for (const Data& data : all) {
    const std::string path = stem.string() + std::to_string(files.size());
    std::ofstream file(path, std::ios::binary);
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file.write(reinterpret_cast<const char*>(read(data).data()), static_cast<std::streamsize>(data.bytes()));
    std::vector<Index> shape = data.operand.extents;
    if (data.words > 1) shape.push_back(static_cast<Index>(data.words));
    const char* const type = data.type == ir::ScalarType::f32   ? "float32"
                             : data.type == ir::ScalarType::i32 ? "int32"
                                                                : "uint32";
    files.push_back({{"path", path}, {"type", type}, {"shape", shape}});
  }
  return files;
}

std::vector<Operand> operands_of(const std::vector<Data>& all) {
  std::vector<Operand> operands(all.size());
  std::ranges::transform(all, operands.begin(), &Data::operand);
  return operands;
}

Json measure(const Case& chosen, const Platform& platform, const Settings& settings) {
  const Workload& workload = chosen.workload;
  const Options options{.target = target_of(platform)};
  const Trial trial = chosen.prepare(options, true);
  const Trial general = chosen.prepare(options, false);
  const auto first_run = [&](const std::function<void()>& run) {
    return Contender{run, seconds_of([&] { run(), platform.wait(); })};
  };
  std::vector<Contender> contenders = {first_run(trial.run), first_run(general.run)};
  std::vector<Words> expected(trial.outputs.size());
  std::ranges::transform(trial.outputs, expected.begin(), read);
  verify(workload, "its code for all sizes", expected, general.outputs);

  Room room(trial.outputs, options.target);
  std::vector<Peer> peers =
      platform.peers({std::string(workload.name), operands_of(trial.inputs), operands_of(room.outputs())});
  std::erase_if(peers, [&](const Peer& peer) { return peer.library && !settings.libraries; });
  for (const Peer& peer : peers) {
    room.spoil(platform);
    contenders.push_back(first_run(peer.run));
    if (peer.verified) verify(workload, peer.name, expected, room.outputs());
  }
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
                 {"peers", Json::array()}};
  for (std::size_t k = 0; k < peers.size(); ++k) {
    result["peers"].push_back({{"name", peers[k].name}, {"library", peers[k].library}, {"seconds", seconds[k + 2]}});
  }
  if (!settings.folder.empty()) {
    result["inputs"] = save(trial.inputs, settings.folder / "input");
    result["outputs"] = save(trial.outputs, settings.folder / "output");
  }
  return result;
}

Json describe_machine(const Platform& platform, const Scale& scale, const Settings& settings) {
  const auto from = to_device(std::vector<float>(scale.n, 1.0F), target_of(platform));
  const auto to = to_device(std::vector<float>(scale.n), target_of(platform));
  to.wait();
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
  app.add_option("--shrink", settings.shrink, "Quarter the sizes this many times")->check(CLI::Range(0, 6));
  app.add_option("--seconds", settings.budget, "The time to spend on each contender")->check(CLI::PositiveNumber);
  app.add_flag("!--no-libraries", settings.libraries, "Run only the hand-written peers");
  app.add_option("--save", settings.folder, "Write the arguments and results here")->check(CLI::ExistingDirectory);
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
