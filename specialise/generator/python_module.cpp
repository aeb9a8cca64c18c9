// The C++ of a Python extension module. It is only tables, which <kiln/detail/python/module.hpp> follows.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "specialise/generator/python_names.hpp"
#include "staging/ir/lists.hpp"

namespace kiln::generator {
namespace {

constexpr std::string_view module_template = R"(
namespace kiln::detail::python {{
namespace {{
{types}{functions}
constexpr std::array<Record, {record_count}> records = {{{records}}};
}}
}}

PyMODINIT_FUNC PyInit_{module}();
PyMODINIT_FUNC PyInit_{module}() {{
  using namespace ::kiln::detail::python;
  static PyMethodDef methods[] = {{{methods}
      {{}}}};
  return define_module<records>("{module}", "The kernels of the manifest {manifest}, which kiln compiled.", methods);
}}
)";

/// Defines each type once, after its members.
class TypeTable {
 public:
  std::string address_of(const detail::TypeInfo& type) {
    if (const auto known = addresses_.find(&type); known != addresses_.end()) return known->second;
    std::vector<std::string> members;
    for (const detail::TypeInfo::Member& member : type.members) {
      members.push_back(fmt::format(R"(Type::Member{{{}, "{}", {}}})", address_of(*member.type),
                                    python::field_name(type, members.size()), member.offset));
    }
    const std::size_t k = addresses_.size();
    text_ += fmt::format("constexpr std::array<Type::Member, {}> members{} = {{{}}};\n", members.size(), k,
                         fmt::join(members, ", "));
    text_ += fmt::format(
        "constexpr Type type{0} = {{Kind{{{1}}}, \"{2}\", ir::ScalarType{{{3}}}, {4}, {5}, {6}, members{0}}};\n", k,
        static_cast<int>(type.kind), python::type_name(type), static_cast<int>(type.scalar), type.size, type.alignment,
        type.rank);
    return addresses_[&type] = fmt::format("&type{}", k);
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::map<const detail::TypeInfo*, std::string> addresses_;
  std::string text_;
};

/// Its first line has the form from which `inspect.signature` reads the parameters.
std::string docstring(const CompiledEntry& entry) {
  std::string parameters;
  for (std::size_t k = 0; k < entry.parameters.size(); ++k) parameters += fmt::format("in{}, ", k);
  return fmt::format(R"("{}($module, {}/, *, stream=None)\n--\n\n{}")", python::function_name(entry), parameters,
                     python::signature_text(entry));
}

}  // namespace

std::string python_definitions(const CompiledManifest& manifest, std::string_view module) {
  TypeTable types;
  std::string functions;
  std::string methods;
  for (std::size_t k = 0; k < manifest.entries.size(); ++k) {
    const CompiledEntry& entry = manifest.entries[k];
    const auto parameters = ir::each(entry.parameters, [&](const auto* type) { return types.address_of(*type); });
    functions += fmt::format("\nconstexpr std::array<const Type*, {}> parameters{} = {{{}}};\n", parameters.size(), k,
                             fmt::join(parameters, ", "));
    functions += fmt::format(
        "constexpr Function function{0} = {{\"{1}\", ::kiln::embedded::{2}::{3}::load, parameters{0}, {4}}};\n", k,
        python::function_name(entry), manifest.name, entry.name, types.address_of(*entry.result));
    methods += fmt::format("\n      method<function{}>({}),", k, docstring(entry));
  }
  const auto records = ir::each(python::records_of(manifest), [&](const python::Record& record) {
    return fmt::format("Record{{{}, {}}}", types.address_of(*record.type), record.is_in_array);
  });
  return fmt::format(module_template, fmt::arg("types", types.text()), fmt::arg("functions", functions),
                     fmt::arg("record_count", records.size()),
                     fmt::arg("records", fmt::format("{}", fmt::join(records, ", "))), fmt::arg("module", module),
                     fmt::arg("methods", methods), fmt::arg("manifest", manifest.name));
}

}  // namespace kiln::generator
