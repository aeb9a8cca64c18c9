#include "tests/numpy/cases.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <deque>
#include <fstream>
#include <map>
#include <random>

#include <kiln/detail/difference.hpp>
#include <kiln/detail/jit.hpp>
#include <kiln/error.hpp>

#include "staging/ir/program.hpp"
#include "staging/ir/verifier.hpp"
#include "tests/support/companion.hpp"
#include "tests/support/targets.hpp"

namespace kiln::test::oracle {
namespace {

/// Cases that run as one program.
using Pack = std::vector<const Case*>;

std::vector<Data> read_data(const nlohmann::json& list) {
  std::vector<Data> all;
  for (const nlohmann::json& written : list) {
    Data& data = all.emplace_back();
    written.at("shape").get_to(data.extents);
    data.bytes = boost::algorithm::unhex(written.at("bytes").get<std::string>());
    data.plain = written.at("plain");
    data.port.rank = static_cast<int>(data.extents.size());
    const ir::ScalarType type = type_named(written.at("type"));
    for (int field = 0; field < written.at("fields"); ++field) {
      data.port.fields.push_back({type, data.port.stride});
      data.port.stride += ir::size_of(type);
    }
  }
  return all;
}

/// The program of some cases. It has the parameters of each in turn, and likewise the results.
class PackedProgram {
 public:
  PackedProgram(const Pack& pack, Caller caller, bool all_constant) : all_constant_(all_constant) {
    ir::Signature signature;
    for (const Data* data : parameters(pack)) signature.parameters.push_back(data->port);
    const auto body = [&](const trace::List& given) {
      auto next = given.begin();
      trace::List results;
      for (const Case* call : pack) {
        trace::List arguments;
        for (const Data& data : call->arguments) {
          const trace::PortLayout layout = {data.port.rank, data.port.stride, data.port.fields.data(),
                                            data.port.fields.size()};
          arguments.push_back(is_constant(data) ? trace::constant(layout, data.extents, data.bytes.data()) : *next++);
        }
        results.push_back(caller(*call, arguments));
      }
      return trace::join_ports(results, users_line);
    };
    program_ = trace::reify(signature, body, trace::here());
    ir::verify(*program_);
  }

  [[nodiscard]] detail::ErasedKernel interpreted() const { return detail::interpret(program_); }

  [[nodiscard]] detail::ErasedKernel compiled(const Pack& pack, const Build& build) const {
    Sizes sizes;
    for (const Data* data : parameters(pack)) {
      if (data->port.rank > 0) sizes.arrays.push_back(data->extents);
    }
    return detail::make_kernel(program_, build.specialised ? &sizes : nullptr, {.target = build.target}, trace::here());
  }

  /// Calls the kernel on the data of these cases, and compares its results with theirs.
  void check(const detail::ErasedKernel& kernel, const Pack& pack) const {
    std::deque<detail::Layout> layouts;
    const auto operand = [&](const ir::Port& port, std::span<const Index> extents, const void* bytes) {
      detail::Operand made = {.layout = &layouts.emplace_back(detail::Layout{port.stride, port.fields}),
                              .rank = port.rank,
                              .data = static_cast<std::byte*>(const_cast<void*>(bytes))};
      std::ranges::copy(extents, made.extents.begin());
      return made;
    };
    std::vector<detail::Operand> arguments;
    for (const Data* data : parameters(pack))
      arguments.push_back(operand(data->port, data->extents, data->bytes.data()));

    const std::vector<ir::Port>& ports = program_->signature.results;
    std::vector<detail::HostMemory> memory(ports.size());
    std::vector<std::array<Index, max_rank>> extents(ports.size());
    std::vector<detail::Operand> outputs;
    for (std::size_t k = 0; k < ports.size(); ++k) {
      if (ports[k].rank == 0) memory[k] = detail::HostMemory(ports[k].stride);
      outputs.push_back(operand(ports[k], {}, memory[k].data()));
      if (ports[k].rank == 0) continue;
      outputs.back().new_extents = extents[k].data();
      outputs.back().new_memory = &memory[k];
    }
    kernel.call(arguments, outputs);

    std::size_t k = 0;
    for (const Case* call : pack) {
      if (!call->results) return;
      for (const Data& expected : *call->results) {
        std::string found = "the type or the rank is wrong";
        if (ports.at(k) == expected.port) {
          found = detail::difference(std::array{operand(ports[k], extents[k], memory[k].data())},
                                     std::array{operand(expected.port, expected.extents, expected.bytes.data())},
                                     expected.port.fields[0].type == ir::ScalarType::f32 ? 1e-5 : 1e-11);
        }
        BOOST_TEST(found.empty(), *call << ": " << found);
        ++k;
      }
    }
    BOOST_TEST(k == ports.size());
  }

 private:
  [[nodiscard]] bool is_constant(const Data& data) const { return all_constant_ || data.plain; }

  [[nodiscard]] std::vector<const Data*> parameters(const Pack& pack) const {
    std::vector<const Data*> all;
    for (const Case* call : pack) {
      for (const Data& data : call->arguments) {
        if (!is_constant(data)) all.push_back(&data);
      }
    }
    return all;
  }

  bool all_constant_;
  std::shared_ptr<const ir::Program> program_;
};

/// The message of the error with which the interpreter ends, if there is one.
std::optional<std::string> interpret(const Case& call, Caller caller, bool all_constant) {
  try {
    const PackedProgram program({&call}, caller, all_constant);
    program.check(program.interpreted(), {&call});
  } catch (const Error& error) {
    return error.what();
  }
  return std::nullopt;
}

/// Equal for cases that trace to the same program.
std::string program_key(const Case& call) {
  std::string key = call.options.dump();
  for (const Data& data : call.arguments) {
    key += fmt::format(" {} {} {} {}", ir::name_of(data.port.fields[0].type), data.port.stride, data.port.rank,
                       data.plain ? data.bytes : "");
  }
  return key;
}

std::size_t bytes_in_results(const Case* call) {
  std::size_t bytes = 0;
  for (const Data& data : *call->results) bytes += data.bytes.size();
  return bytes;
}

/// For each function, the cases of one of its programs, with the largest first.
std::vector<Pack> sample(const std::vector<Case>& cases, std::size_t choice) {
  std::map<std::string, std::map<std::string, Pack>> programs;
  for (const Case& call : cases) {
    if (call.results) programs[call.function][program_key(call)].push_back(&call);
  }
  std::vector<Pack> chosen;
  std::mt19937 random(choice);
  for (auto& [function, own] : programs) {
    chosen.push_back(std::next(own.begin(), static_cast<std::ptrdiff_t>(random() % own.size()))->second);
    std::ranges::stable_sort(chosen.back(), std::greater{}, bytes_in_results);
  }
  return chosen;
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Case& call) {
  out << call.source << ": " << call.function << " with " << call.options << " of";
  for (const Data& data : call.arguments) {
    out << fmt::format(" {}[{}]", ir::name_of(data.port.fields[0].type), fmt::join(data.extents, ", "));
  }
  return out;
}

ir::ScalarType type_named(const std::string& name) {
  auto type = ir::ScalarType::boolean;
  while (ir::name_of(type) != name) type = static_cast<ir::ScalarType>(static_cast<int>(type) + 1);
  return type;
}

std::vector<Case> read_cases(const std::string& file) {
  std::ifstream lines(companion("numpy/" + file));
  std::vector<Case> cases;
  for (std::string line; std::getline(lines, line);) {
    const auto written = nlohmann::json::parse(line);
    cases.push_back({fmt::format("{}:{}", file, cases.size() + 1), written.at("function"),
                     read_data(written.at("arguments")), written.at("options"),
                     written.contains("results") ? std::optional(read_data(written.at("results"))) : std::nullopt});
  }
  BOOST_TEST_REQUIRE(!cases.empty(), "there are no cases in " << file);
  return cases;
}

void check_on_interpreter(const std::vector<Case>& cases, Caller caller, std::optional<std::string_view> prefix) {
  for (std::size_t k = 0; k < cases.size(); ++k) {
    const Case& call = cases[k];
    const std::string start = fmt::format("{}:{}: {}", users_line.file, users_line.line,
                                          prefix ? fmt::format("{}{}: ", *prefix, call.name()) : "");
    for (const bool all_constant : {false, true}) {
      if (all_constant && k % 7 != 0) continue;
      const std::optional<std::string> error = interpret(call, caller, all_constant);
      const bool is_right = call.results ? !error : error && error->starts_with(start);
      BOOST_TEST(is_right, call << ": " << error.value_or("NumPy raises an error, and kiln does not"));
    }
  }
}

void check_compiled(const std::vector<Case>& cases, Caller caller, const Build& build) {
  const std::vector<Pack> chosen = sample(cases, build.choice);
  for (std::size_t first = 0; first < chosen.size(); first += build.per_program) {
    const auto sharing = std::span(chosen).subspan(first, std::min(build.per_program, chosen.size() - first));
    const auto round = [&](std::size_t k) {
      return each(sharing, [&](const Pack& alike) { return alike[k % alike.size()]; });
    };
    BOOST_TEST_CONTEXT("on " << build.target << ", from " << round(0).front()->function) {
      const PackedProgram program(round(0), caller, false);
      const detail::ErasedKernel kernel = program.compiled(round(0), build);
      const std::size_t rounds = build.specialised ? 1 : std::ranges::max(sharing, {}, &Pack::size).size();
      for (std::size_t k = 0; k < rounds; ++k) program.check(kernel, round(k));
    }
  }
}

}  // namespace kiln::test::oracle
