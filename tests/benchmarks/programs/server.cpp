// kiln's side of the families and of NPBench, which serves run.py.
//
// Its first line of output names the device. Then each line of input is a case of catalogue.py, as JSON, and each line
// of output has that case's times and a sample of its results, or an error.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include <nlohmann/json.hpp>

#include "specialise/runtime/devices.hpp"
#include "staging/ir/program.hpp"
#include "tests/benchmarks/cpu/processor.hpp"
#include "tests/benchmarks/programs/measure.hpp"
#include "tests/simt/emulator.hpp"

namespace kiln::bench {

Programs::Traced Programs::find(const std::string& name, const std::vector<ir::Port>& parameters) const {
  for (auto [each, last] = tracers_.equal_range(name); each != last; ++each) {
    if (Traced traced = each->second(); traced->signature.parameters == parameters) return traced;
  }
  throw std::runtime_error("there is no program called " + name + " with such parameters");
}

namespace {

using Json = nlohmann::json;

ArgumentRecipe read_recipe(const Json& given) {
  static const std::map<std::string, ir::ScalarType> types = {{"int8", ir::ScalarType::i8},
                                                              {"int32", ir::ScalarType::i32},
                                                              {"int64", ir::ScalarType::i64},
                                                              {"float32", ir::ScalarType::f32},
                                                              {"float64", ir::ScalarType::f64}};
  return {.type = types.at(given.at("type")),
          .shape = given.at("shape"),
          .seed = given.at("seed"),
          .low = given.at("low"),
          .width = given.at("width"),
          .slope = given.at("slope"),
          .diagonal = given.at("diagonal")};
}

Request read_request(const Json& given) {
  const Plain plain = {.axis = given.at("plain").value("axis", 0), .k = given.at("plain").value("k", 0)};
  Programs programs;
  add_along(programs, plain);
  add_products(programs, plain);
  add_indexing(programs);
  add_loops(programs);
  add_derivatives(programs);
  add_npbench(programs);

  std::vector<ArgumentRecipe> arguments;
  std::vector<ir::Port> ports;
  for (const Json& argument : given.at("arguments"))
    ports.push_back(arguments.emplace_back(read_recipe(argument)).port());
  return {.program = programs.find(given.at("program"), ports),
          .arguments = arguments,
          .in_place = given.at("in_place"),
          .tolerance = given.at("tolerance"),
          .outliers = given.at("outliers")};
}

Json describe(const Measurement& found) {
  Json outputs = Json::array();
  for (const SampledResult& result : found.results) {
    outputs.push_back({{"shape", result.shape},
                       {"positions", result.positions},
                       {"values", result.values},
                       {"allowed_error", result.allowed_error}});
  }
  return {{"seconds", found.seconds},
          {"all_sizes_seconds", found.all_sizes_seconds},
          {"compile_seconds", found.compile_seconds},
          {"kernels", found.kernels},
          {"outputs", outputs}};
}

Json describe_device(Target target) {
  if (target == Target::cpu) return {{"device", processor()}};
  if (runtime::gpus().empty()) return {{"missing", "there is no such device."}};
  return {{"device", runtime::default_gpu().properties().name}};
}

/// Prints what `f` gives, or the error that it throws.
template <class F>
void reply_with(const F& f) {
  Json reply;
  try {
    reply = f();
  } catch (const std::exception& error) {
    reply = {{"error", error.what()}};
  }
  std::cout << reply.dump(-1, ' ', false, Json::error_handler_t::replace) << '\n' << std::flush;
}

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) {
  using namespace kiln;
  using namespace kiln::bench;
  std::string place;
  double budget = 0;
  CLI::App app("Times the cases that run.py sends, one line of JSON for each.");
  app.add_option("target", place, "Where they run")->required()->check(CLI::IsMember({"cpu", "cuda", "emulator"}));
  app.add_option("seconds", budget, "The time to spend on each kernel")->required()->check(CLI::PositiveNumber);
  CLI11_PARSE(app, argc, argv);

  const Target target = place == "cpu" ? Target::cpu : Target::cuda;
  if (place == "emulator") simt::install();
  reply_with([&] { return describe_device(target); });
  for (std::string line; std::getline(std::cin, line);) {
    reply_with([&] { return describe(measure(read_request(Json::parse(line)), target, budget)); });
  }
}
