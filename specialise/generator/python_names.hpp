// The names that a manifest's entries, structs and members have in Python.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "specialise/generator/output.hpp"

namespace kiln::generator::python {

/// "_kernels" for "build/_kernels.pyi". Throws an `Error` unless Python could import a module of that name.
std::string module_name(const std::string& stub);

/// A keyword gets an underscore after it, as in `lambda_`.
std::string function_name(const CompiledEntry& entry);

/// A struct's name without its namespaces, or NumPy's name for a number.
std::string type_name(const detail::TypeInfo& type);

/// A named tuple's field, and a structured dtype's. The parts of a tuple are `f0`, `f1` and so on, as in NumPy.
std::string field_name(const detail::TypeInfo& type, std::size_t position);

struct Record {
  const detail::TypeInfo* type = nullptr;
  bool is_in_array = false;
};

/// The structs that the entries mention. Throws an `Error` if two things in the module would have one name.
std::vector<Record> records_of(const CompiledManifest& manifest);

/// As "(float32[:, :], int32) -> float32[:]".
std::string signature_text(const CompiledEntry& entry);

}  // namespace kiln::generator::python
