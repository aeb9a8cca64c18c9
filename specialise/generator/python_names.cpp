#include "specialise/generator/python_names.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include <kiln/detail/python/types.hpp>
#include <kiln/error.hpp>

#include "staging/ir/lists.hpp"

namespace kiln::generator::python {
namespace {

using detail::TypeInfo;
using Kind = TypeInfo::Kind;

bool is_keyword(std::string_view name) {
  constexpr std::string_view keywords =
      " False None True and as assert async await break class continue def del elif else except finally for from"
      " global if import in is lambda nonlocal not or pass raise return try while with yield ";
  return keywords.find(fmt::format(" {} ", name)) != std::string_view::npos;
}

/// Python keeps names that start with an underscore for itself, and a named tuple refuses them.
std::string public_name(std::string_view name) {
  return fmt::format("{}{}{}", name.starts_with('_') ? "m" : "", name, is_keyword(name) ? "_" : "");
}

void claim(std::set<std::string>& taken, const std::string& name) {
  if (taken.insert(name).second) return;
  throw Error(
      fmt::format("the Python name {} would stand for two things: rename an entry, a struct or a member", name));
}

void find_records(const TypeInfo& type, bool is_in_array, std::vector<Record>& records) {
  for (const TypeInfo::Member& member : type.members) {
    find_records(*member.type, is_in_array || type.kind == Kind::array, records);
  }
  if (type.kind != Kind::record) return;
  const auto is_same = [&](const Record& record) { return *record.type->identity == *type.identity; };
  if (const auto known = std::ranges::find_if(records, is_same); known != records.end()) {
    known->is_in_array = known->is_in_array || is_in_array;
  } else {
    records.push_back({&type, is_in_array});
  }
}

std::string type_text(const TypeInfo& type) {
  if (type.kind == Kind::array) {
    const detail::python::Items items(*type.members[0].type);
    std::vector<std::string> axes(type.rank, ":");
    for (const Index extent : items.shape) axes.push_back(std::to_string(extent));
    return fmt::format("{}[{}]", type_text(*items.type), fmt::join(axes, ", "));
  }
  if (std::string name = type_name(type); !name.empty()) return name;
  const auto parts = ir::each(type.members, [](const TypeInfo::Member& member) { return type_text(*member.type); });
  return fmt::format("({})", fmt::join(parts, ", "));
}

}  // namespace

std::string module_name(const std::string& stub) {
  const std::filesystem::path path = stub;
  std::string name = path.stem();
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto is_allowed = [&](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || is_digit(c);
  };
  if (path.extension() != ".pyi" || !std::ranges::all_of(name, is_allowed) || is_digit(name[0]) || is_keyword(name) ||
      name.starts_with("__")) {
    throw Error(fmt::format(
        "--python names \"{}\", but needs MODULE.pyi, where MODULE is a name that Python can import", stub));
  }
  return name;
}

std::string function_name(const CompiledEntry& entry) { return public_name(entry.name); }

std::string type_name(const TypeInfo& type) {
  if (type.kind == Kind::scalar) return detail::python::number_of(type.scalar).name;
  if (type.kind == Kind::complex) return fmt::format("complex{}", 8 * type.size);
  if (type.kind != Kind::record) return "";
  const std::string name = demangled_name(type);
  const std::size_t scope = name.rfind("::", name.find('<'));
  return public_name(identifier(scope == std::string::npos ? name : name.substr(scope + 2)));
}

std::string field_name(const TypeInfo& type, std::size_t position) {
  if (type.kind != Kind::record) return fmt::format("f{}", position);
  const std::string_view name = type.members[position].name;
  return name == "dtype" ? "dtype_" : public_name(name);
}

std::vector<Record> records_of(const CompiledManifest& manifest) {
  std::set<std::string> taken = {"DeviceError", "Error", "EvaluationError", "ShapeError", "Tensor"};
  std::vector<Record> records;
  for (const CompiledEntry& entry : manifest.entries) {
    claim(taken, function_name(entry));
    for (const TypeInfo* parameter : entry.parameters) find_records(*parameter, false, records);
    find_records(*entry.result, false, records);
  }
  for (const Record& record : records) {
    claim(taken, type_name(*record.type));
    std::set<std::string> fields;
    for (std::size_t k = 0; k < record.type->members.size(); ++k) claim(fields, field_name(*record.type, k));
  }
  return records;
}

std::string signature_text(const CompiledEntry& entry) {
  const auto parameters = ir::each(entry.parameters, [](const TypeInfo* parameter) { return type_text(*parameter); });
  return fmt::format("({}) -> {}", fmt::join(parameters, ", "), type_text(*entry.result));
}

}  // namespace kiln::generator::python
