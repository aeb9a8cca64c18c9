// Random subscripts and updates, against NumPy. index_cases.py makes them.
#include <map>

#include "tests/numpy/cases.hpp"
#include "tests/support/targets.hpp"

namespace kiln::test::oracle {
namespace {

trace::Bound bound_from(const nlohmann::json& written, const trace::List& arguments) {
  using enum trace::Bound::From;
  if (written.at("from") == "omitted") return {omitted};
  return {written.at("from") == "end" ? end : start, arguments.at(written.at("offset"))};
}

trace::Staged call_indexing(const Case& call, const trace::List& arguments) {
  using enum trace::Entry::Kind;
  static const std::map<std::string, trace::Entry::Kind> kinds = {
      {"all", all}, {"new_axis", new_axis}, {"position", position}, {"range", range}, {"array", array}};
  static const std::map<std::string, std::optional<ir::Op>> operations = {{"=", std::nullopt},
                                                                          {"+=", ir::Op::add},
                                                                          {"-=", ir::Op::subtract},
                                                                          {"*=", ir::Op::multiply},
                                                                          {"/=", ir::Op::divide}};
  trace::Entries entries;
  for (const nlohmann::json& written : call.options.at("entries")) {
    trace::Entry& entry = entries.emplace_back();
    entry.kind = kinds.at(written.at("kind"));
    if (written.contains("first")) entry.first = bound_from(written["first"], arguments);
    if (written.contains("stop")) entry.stop = bound_from(written["stop"], arguments);
    entry.step = written.value("step", 1);
  }
  if (call.name() == "subscript") return trace::subscript(arguments[0], entries, users_line);
  return trace::update(arguments[0], entries, operations.at(call.options.at("operation")), arguments.back(),
                       users_line);
}

BOOST_AUTO_TEST_SUITE(indexing)

BOOST_AUTO_TEST_CASE(on_the_interpreter) { check_on_interpreter(read_cases("index_cases.jsonl"), call_indexing); }

BOOST_AUTO_TEST_CASE(on_the_compilers) {
  const std::vector<Case> cases = read_cases("index_cases.jsonl");
  check_compiled(cases, call_indexing, {.target = Target::cpu});
  check_compiled(cases, call_indexing, {.target = Target::cpu, .specialised = true, .choice = 1});
  check_compiled(cases, call_indexing, {.target = Target::cuda, .choice = 2});
}

BOOST_AUTO_TEST_CASE(more_samples, *needs_large_run()) {
  const std::vector<Case> cases = read_cases("index_cases.jsonl");
  for (std::size_t choice = 3; choice < 19; ++choice) {
    check_compiled(cases, call_indexing,
                   {.target = compiled_targets.at(choice % 2), .specialised = choice % 4 < 2, .choice = choice});
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test::oracle
