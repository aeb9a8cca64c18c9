#include "specialise/generator/programs.hpp"

#include <cstring>
#include <utility>

#include "staging/passes/copy.hpp"

namespace kiln::generator {
namespace {

const char* file_name(const char* path) {
  const char* slash = std::strrchr(path, '/');
  return slash == nullptr ? path : slash + 1;
}

}  // namespace

ir::Program without_folders(const ir::Program& program) {
  ir::Program result;
  const ir::Builder b(result.graph);
  ir::Copier copies(program.graph, b);
  for (const Value value : program.graph.reachable(passes::interface_of(program))) {
    Node node = copies.translate(value);
    node.location.file = file_name(node.location.file);
    if (auto* check = std::get_if<ir::Check>(&node.kind))
      check->site.file = std::string(file_name(check->site.file.c_str()));
    copies[value] = b.add_copy(std::move(node));
  }
  passes::copy_interface(program, result, [&](Value value) { return copies[value]; });
  result.requirements = copies(program.requirements);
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
