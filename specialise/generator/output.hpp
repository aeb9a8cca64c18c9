// The text of the generator's files.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <kiln/detail/type_info.hpp>

#include "specialise/runtime/embedded/package.hpp"

namespace kiln::generator {

struct CompiledEntry {
  std::string_view name;
  const detail::TypeInfo* result = nullptr;
  std::span<const detail::TypeInfo* const> parameters;
  std::string_view members;  ///< Of the structs in those.
  runtime::Package call;
  std::optional<runtime::Package> extents = {};  ///< For C, if there are array results: computes their extents.
};

struct CompiledManifest {
  std::string_view name;
  std::vector<CompiledEntry> entries;
};

inline constexpr std::string_view banner = "/* Written by a kiln generator. Change its manifest, not this file. */\n";

/// With no `includes`, the header declares the structs that the entries mention.
std::string cpp_header(const CompiledManifest& manifest, std::span<const std::string> includes);

/// Self-contained: it includes neither generated header, and none of the user's.
std::string cpp_source(const CompiledManifest& manifest);

struct CInterface {
  std::string header;
  std::string definitions;  ///< To follow `cpp_source`.
};

/// Throws an `Error` if two functions would have one name.
CInterface c_interface(const CompiledManifest& manifest);

/// What makes the source a Python extension module: a line to go before `cpp_source`, and definitions to follow it.
/// Like the stub, they throw an `Error` if two things would have one name in Python.
inline constexpr std::string_view python_include = "#include <kiln/detail/python/module.hpp>\n";
std::string python_definitions(const CompiledManifest& manifest, std::string_view module);
std::string python_stub(const CompiledManifest& manifest);

/// "std::pair<float, app::Body>" gives "pair_float_app_Body".
std::string identifier(std::string_view name);

/// The name in C++ of an element's or a record's type, as the compiler spells it.
std::string demangled_name(const detail::TypeInfo& type);

}  // namespace kiln::generator
