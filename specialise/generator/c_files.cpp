// A C function takes each port of its signature in turn, the arguments and then the results. An array is a pointer and
// its extents; a scalar argument is a value; any other element is a pointer.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <set>
#include <typeindex>

#include <kiln/detail/names.hpp>
#include <kiln/error.hpp>

#include "specialise/generator/output.hpp"

namespace kiln::generator {
namespace {

using detail::TypeInfo;
using Kind = TypeInfo::Kind;

/// In the order of `ir::ScalarType`. C has no portable floating type of two bytes, so those pass as their bits.
constexpr std::array<std::string_view, 13> scalar_names = {"bool",
                                                           "int8_t",
                                                           "int16_t",
                                                           "int32_t",
                                                           "int64_t",
                                                           "uint8_t",
                                                           "uint16_t",
                                                           "uint32_t",
                                                           "uint64_t",
                                                           "float",
                                                           "double",
                                                           "uint16_t /* float16 */",
                                                           "uint16_t /* bfloat16 */"};

constexpr std::string_view header_template = R"({banner}#ifndef KILN_EMBEDDED_{name}_{first}
#define KILN_EMBEDDED_{name}_{first}

#include <stdbool.h>
#include <stdint.h>

#ifndef KILN_C_API
#define KILN_C_API __attribute__((visibility("default")))
/* What each function returns. */
enum {{ KILN_OK, KILN_SHAPE_ERROR, KILN_EVALUATION_ERROR, KILN_DEVICE_ERROR, KILN_OTHER_ERROR }};
#endif

#ifdef __cplusplus
extern "C" {{
#endif
{types}
/* Arrays are row-major, in the host's memory. A result's extents must be those that NAME_sizes gives. */
{functions}
/* The message of this thread's last call, which is empty if it succeeded. Valid until its next call. */
KILN_C_API const char* {name}_last_error(void);

#ifdef __cplusplus
}}
#endif
#endif
)";

/// The elements and arrays in a type, from left to right.
void list_ports(const TypeInfo& type, std::vector<const TypeInfo*>& ports) {
  if (type.is_element || type.kind == Kind::array) return ports.push_back(&type);
  for (const TypeInfo::Member& member : type.members) list_ports(*member.type, ports);
}

bool has_scalars(const TypeInfo& type) {
  return type.kind == Kind::scalar ||
         std::ranges::any_of(type.members, [](const TypeInfo::Member& member) { return has_scalars(*member.type); });
}

std::string member_name(const TypeInfo& type, std::size_t position) {
  if (type.kind == Kind::complex) return position == 0 ? "real" : "imag";
  if (type.kind == Kind::pair) return position == 0 ? "first" : "second";
  if (type.kind == Kind::tuple) return fmt::format("part{}", position);
  const std::string_view name = type.members[position].name;
  return fmt::format("{}{}", name, detail::is_reserved(name) ? "_" : "");
}

/// The parameters of a C function, and the list of `CPort`s that it makes of them.
struct Parameters {
  std::vector<std::string> declarations;
  std::vector<std::string> ports;
};

class CWriter {
 public:
  explicit CWriter(std::string_view prefix) : prefix_(prefix), names_{fmt::format("{}_last_error", prefix)} {}

  void add(const CompiledEntry& entry) {
    std::vector<const TypeInfo*> argument_ports;
    std::vector<const TypeInfo*> result_ports;
    for (const TypeInfo* parameter : entry.parameters) list_ports(*parameter, argument_ports);
    list_ports(*entry.result, result_ports);
    const Parameters arguments = parameters(argument_ports, true);
    add_function(entry, "", "load", arguments, parameters(result_ports, false));
    if (entry.extents) add_function(entry, "_sizes", "load_extents", arguments, extent_parameters(result_ports));
  }

  [[nodiscard]] CInterface finish(std::string_view first_entry) const {
    const std::string header =
        fmt::format(header_template, fmt::arg("banner", banner), fmt::arg("name", prefix_),
                    fmt::arg("first", first_entry), fmt::arg("types", types_), fmt::arg("functions", declarations_));
    // Weak, since two manifests may share a name.
    return {header, fmt::format("\n{}{}\n__attribute__((weak)) const char* {}_last_error(void) {{\n"
                                "  return ::kiln::detail::last_c_error();\n}}\n",
                                header, definitions_, prefix_)};
  }

 private:
  std::string claim(std::string_view suffix) {
    std::string name = fmt::format("{}_{}", prefix_, suffix);
    if (!names_.insert(name).second) {
      throw Error(fmt::format("the C name {} would stand for two things: rename an entry or a struct", name));
    }
    return name;
  }

  std::string type_name(const TypeInfo& type) {
    if (type.kind == Kind::scalar) {
      return std::string(*type.identity == typeid(char) ? "char"
                                                        : scalar_names.at(static_cast<std::size_t>(type.scalar)));
    }
    if (const auto known = structs_.find(*type.identity); known != structs_.end()) return known->second;
    const std::string body = struct_body(type);
    const std::string name = claim(identifier(demangled_name(type)) + "_t");
    types_ += fmt::format("\ntypedef struct __attribute__((aligned({}))) {{\n{}}} {};\n", type.alignment, body, name);
    return structs_[*type.identity] = name;
  }

  /// The members in the order in which they lie, which for a tuple is backwards, with every gap filled.
  std::string struct_body(const TypeInfo& type) {
    if (type.kind == Kind::std_array && has_scalars(type)) {
      return fmt::format("  {} items[{}];\n", type_name(*type.members[0].type), type.members.size());
    }
    std::map<std::size_t, std::size_t> by_offset;
    for (std::size_t position = 0; position < type.members.size(); ++position) {
      if (has_scalars(*type.members[position].type)) by_offset[type.members[position].offset] = position;
    }
    std::string body;
    std::size_t end = 0;
    const auto pad_to = [&](std::size_t offset, std::size_t alignment) {
      if (offset >= end + alignment) body += fmt::format("  char padding{}[{}];\n", end, offset - end);
    };
    for (const auto& [offset, position] : by_offset) {
      const TypeInfo& member = *type.members[position].type;
      pad_to(offset, member.alignment);
      body += fmt::format("  {} {};\n", type_name(member), member_name(type, position));
      end = offset + member.size;
    }
    pad_to(type.size, type.alignment);
    return body;
  }

  Parameters parameters(std::span<const TypeInfo* const> ports, bool are_arguments) {
    Parameters result;
    for (const TypeInfo* port : ports) {
      const std::string name = fmt::format("{}{}", are_arguments ? "in" : "out", result.ports.size());
      const std::string element = type_name(port->rank > 0 ? *port->members[0].type : *port);
      const bool by_value = are_arguments && port->kind == Kind::scalar;
      std::string declaration = by_value ? fmt::format("{} {}", element, name)
                                         : fmt::format("{}{}* {}", are_arguments ? "const " : "", element, name);
      std::vector<std::string> extents;
      for (int axis = 0; axis < port->rank; ++axis) {
        extents.push_back(fmt::format("{}_extent{}", name, axis));
        declaration += ", int64_t " + extents.back();
      }
      result.declarations.push_back(declaration);
      result.ports.push_back(fmt::format("{{{}{}, {{{}}}}}", by_value ? "&" : "", name, fmt::join(extents, ", ")));
    }
    return result;
  }

  static Parameters extent_parameters(std::span<const TypeInfo* const> ports) {
    Parameters result;
    for (std::size_t port = 0; port < ports.size(); ++port) {
      for (int axis = 0; axis < ports[port]->rank; ++axis) {
        result.declarations.push_back(fmt::format("int64_t* out{}_extent{}", port, axis));
        result.ports.push_back(fmt::format("{{out{}_extent{}, {{}}}}", port, axis));
      }
    }
    return result;
  }

  void add_function(const CompiledEntry& entry, std::string_view suffix, std::string_view loader,
                    const Parameters& arguments, const Parameters& results) {
    std::vector<std::string> all = arguments.declarations;
    all.insert(all.end(), results.declarations.begin(), results.declarations.end());
    const std::string head =
        fmt::format("int {}(\n    {})", claim(fmt::format("{}{}", entry.name, suffix)), fmt::join(all, ",\n    "));
    declarations_ += fmt::format("\nKILN_C_API {};\n", head);
    definitions_ += fmt::format(
        "\n{} {{\n  return ::kiln::detail::call_from_c(::kiln::embedded::{}::{}::{},\n      {{{}}},\n      "
        "{{{}}});\n}}\n",
        head, prefix_, entry.name, loader, fmt::join(arguments.ports, ", "), fmt::join(results.ports, ", "));
  }

  std::string_view prefix_;
  std::set<std::string> names_;
  std::map<std::type_index, std::string> structs_;
  std::string types_;
  std::string declarations_;
  std::string definitions_;
};

}  // namespace

std::string identifier(std::string_view name) {
  std::string result;
  for (; !name.empty(); name.remove_prefix(1)) {
    if (name.starts_with("std::") && (result.empty() || result.ends_with('_'))) name.remove_prefix(5);
    if (std::isalnum(static_cast<unsigned char>(name[0])) != 0) {
      result += name[0];
    } else if (!result.ends_with('_')) {
      result += '_';
    }
  }
  if (result.ends_with('_')) result.pop_back();
  return result;
}

CInterface c_interface(const CompiledManifest& manifest) {
  CWriter writer(manifest.name);
  for (const CompiledEntry& entry : manifest.entries) writer.add(entry);
  return writer.finish(manifest.entries.empty() ? "" : manifest.entries[0].name);
}

}  // namespace kiln::generator
