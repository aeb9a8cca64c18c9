// NumPy as the judge. A Python script calls it and writes down each call with its answer (see cases.py); this reads
// them back, builds the same call in kiln through the untyped layer, and compares. So thousands of cases, of any types
// and ranks, cost no time in the C++ compiler.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include <kiln/detail/trace.hpp>
#include <kiln/options.hpp>

namespace kiln::test::oracle {

/// An array or an element.
struct Data {
  ir::Port port;
  std::vector<Index> extents;
  std::string bytes;
  bool plain = false;  ///< Whether it is a constant in the program, and not an argument.
};

struct Case {
  std::string source;    ///< Its file and line.
  std::string function;  ///< What follows a slash only divides one function's cases into kinds.
  std::vector<Data> arguments;
  nlohmann::json options;
  std::optional<std::vector<Data>> results;  ///< None if NumPy raised an error.

  [[nodiscard]] std::string name() const { return function.substr(0, function.find('/')); }
};

std::ostream& operator<<(std::ostream& out, const Case& call);

/// The cases of a file that the build has made.
std::vector<Case> read_cases(const std::string& file);

ir::ScalarType type_named(const std::string& name);

/// The place that every call claims to have, and that its errors must name.
inline constexpr trace::Location users_line("user.cpp", 7);

/// Traces a case's call, on its arguments.
using Caller = trace::Staged (*)(const Case& call, const trace::List& arguments);

/// Runs every case, and some of them again with constants in place of all arguments. An error must name the user's
/// line, and after that `prefix` and the function if a prefix is given.
void check_on_interpreter(const std::vector<Case>& cases, Caller caller, std::optional<std::string_view> prefix = {});

/// How to compile a sample.
struct Build {
  Target target;
  bool specialised = false;
  std::size_t per_program = 16;  ///< How many functions share a program, and so a run of the compiler.
  std::size_t choice = 0;        ///< Each number gives another sample.
};

/// Compiles one call of each function. If that is for all sizes, it runs on every case that differs only in its data.
void check_compiled(const std::vector<Case>& cases, Caller caller, const Build& build);

}  // namespace kiln::test::oracle
