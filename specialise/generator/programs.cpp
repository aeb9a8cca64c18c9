#include "specialise/generator/programs.hpp"

#include <cstring>
#include <utility>

namespace kiln::generator {
namespace {

const char* file_name(const char* path) {
  const char* slash = std::strrchr(path, '/');
  return slash == nullptr ? path : slash + 1;
}

}  // namespace

ir::Program without_folders(const ir::Program& program) {
  ir::Program result = program;
  result.graph = {};
  // Checks that differed only in their folders now merge, so values may move.
  ir::Values moved;
  const auto follow = [&](ir::Values& values) {
    for (ir::Value& value : values) value = moved[index_of(value)];
  };
  for (std::size_t position = 0; position < program.graph.size(); ++position) {
    ir::Node node = program.graph[static_cast<ir::Value>(position)];
    node.location.file = file_name(node.location.file);
    if (auto* check = std::get_if<ir::Check>(&node.kind)) {
      check->site.file = std::string(file_name(check->site.file.c_str()));
    }
    follow(node.operands);
    for (ir::Region& region : node.regions) {
      follow(region.parameters);
      follow(region.results);
    }
    moved.push_back(result.graph.add(std::move(node)));
  }
  for (auto* ports : {&result.parameters, &result.results}) {
    for (ir::PortValues& port : *ports) {
      follow(port.extents);
      follow(port.fields);
    }
  }
  follow(result.requirements);
  return result;
}

ir::Program result_extents(ir::Program program) {
  program.signature.results.clear();
  for (const ir::PortValues& port : std::exchange(program.results, {})) {
    for (const ir::Value extent : port.extents) {
      program.signature.results.push_back({0, sizeof(Index), {{ir::ScalarType::i64, 0}}});
      program.results.push_back({{}, {extent}});
    }
  }
  return program;
}

}  // namespace kiln::generator
