// The .pyi file of a Python module, for type checkers and editors. A function that takes arrays has two overloads: one
// for NumPy's, with their dtypes, and one that gives back whichever other kind of array it is given.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include <kiln/detail/python/types.hpp>

#include "specialise/generator/python_names.hpp"
#include "staging/ir/lists.hpp"

namespace kiln::generator::python {
namespace {

using detail::TypeInfo;
using detail::python::Family;
using Kind = TypeInfo::Kind;

/// An entry may be called `tuple` or `np`, but none starts with an underscore. So all that the stub imports does.
constexpr std::string_view stub_opening = R"(# Written by a kiln generator. Change its manifest, not this file.
# mypy: disable-error-code="assignment, overload-overlap"
import builtins as _builtins
import typing as _typing

import numpy as _np
import numpy.typing as _npt

class _DLPack(_typing.Protocol):
    def __dlpack_device__(self) -> _typing.Any: ...

_Array = _typing.TypeVar("_Array", bound=_DLPack)

class Error(_builtins.Exception): ...
class ShapeError(Error, _builtins.ValueError): ...
class EvaluationError(Error): ...
class DeviceError(Error): ...

@_typing.final
class Tensor:
    """A result for an array of a library that kiln does not know. That library's from_dlpack takes it."""

    def __dlpack__(self, /, *args: _typing.Any, **kwargs: _typing.Any) -> _typing.Any: ...
    def __dlpack_device__(self) -> _builtins.tuple[int, int]: ...
)";

struct Spelling {
  std::string_view array = {};  ///< For any array of numbers. If it is empty, each is NumPy's.
  bool is_argument = false;     ///< An argument may be anything that converts to the number, such as NumPy's scalars.
};

std::string scalar_annotation(Family family, bool is_argument) {
  if (family == Family::boolean) return is_argument ? "bool | _np.bool_" : "bool";
  if (family == Family::integer || family == Family::natural) return is_argument ? "_typing.SupportsIndex" : "int";
  return is_argument ? "_typing.SupportsFloat" : "float";
}

std::string dtype_annotation(const TypeInfo& number) {
  const Family family =
      number.kind == Kind::complex ? Family::complex : detail::python::number_of(number.scalar).family;
  if (family == Family::bfloat) return "_typing.Any";  // NumPy has it only through another package.
  return family == Family::boolean ? "_np.bool_" : "_np." + type_name(number);
}

std::string annotation(const TypeInfo& type, Spelling spelling) {
  if (type.kind == Kind::scalar) {
    return scalar_annotation(detail::python::number_of(type.scalar).family, spelling.is_argument);
  }
  if (type.kind == Kind::complex) {
    return spelling.is_argument ? "_builtins.complex | _typing.SupportsComplex" : "_builtins.complex";
  }
  if (type.kind == Kind::record) return type_name(type);
  if (type.kind == Kind::array) {
    const detail::python::Items items(*type.members[0].type);
    if (!items.are_numbers()) return "_npt.NDArray[_np.void]";
    if (!spelling.array.empty()) return std::string(spelling.array);
    return fmt::format("_npt.NDArray[{}]", dtype_annotation(*items.type));
  }
  const auto parts = ir::each(type.members, [&](const auto& member) { return annotation(*member.type, spelling); });
  return parts.empty() ? "_builtins.tuple[()]" : fmt::format("_builtins.tuple[{}]", fmt::join(parts, ", "));
}

bool has_array_of_numbers(const TypeInfo& type, bool within_records) {
  if (type.kind == Kind::array) return detail::python::Items(*type.members[0].type).are_numbers();
  if (type.kind == Kind::record && !within_records) return false;
  return std::ranges::any_of(type.members,
                             [&](const auto& member) { return has_array_of_numbers(*member.type, within_records); });
}

std::string definition(const CompiledEntry& entry, std::string_view array) {
  std::string parameters;
  for (std::size_t k = 0; k < entry.parameters.size(); ++k) {
    parameters += fmt::format("in{}: {}, ", k, annotation(*entry.parameters[k], {array, true}));
  }
  return fmt::format("def {}({}{}*, stream: int | None = None) -> {}:\n    \"\"\"{}\"\"\"\n", function_name(entry),
                     parameters, parameters.empty() ? "" : "/, ", annotation(*entry.result, {array, false}),
                     signature_text(entry));
}

std::string definitions(const CompiledEntry& entry) {
  const auto takes_array = [&](bool within_records) {
    return std::ranges::any_of(entry.parameters,
                               [&](const TypeInfo* type) { return has_array_of_numbers(*type, within_records); });
  };
  if (!takes_array(false)) return definition(entry, takes_array(true) ? "_typing.Any" : "");
  return fmt::format("@_typing.overload\n{}\n@_typing.overload\n{}", definition(entry, ""),
                     definition(entry, "_Array"));
}

std::string named_tuple(const Record& record) {
  std::string text = fmt::format("class {}(_typing.NamedTuple):\n", type_name(*record.type));
  for (std::size_t k = 0; k < record.type->members.size(); ++k) {
    text += fmt::format("    {}: {}\n", field_name(*record.type, k),
                        annotation(*record.type->members[k].type, {.array = "_typing.Any"}));
  }
  // In a named tuple, an annotation would declare a field.
  if (record.is_in_array) text += "    dtype = _np.dtype(_np.void)  # type: ignore[misc, unused-ignore]\n";
  return record.type->members.empty() ? text + "    pass\n" : text;
}

}  // namespace
}  // namespace kiln::generator::python

namespace kiln::generator {

std::string python_stub(const CompiledManifest& manifest) {
  std::string text(python::stub_opening);
  for (const python::Record& record : python::records_of(manifest)) text += "\n" + python::named_tuple(record);
  for (const CompiledEntry& entry : manifest.entries) text += "\n" + python::definitions(entry);
  return text;
}

}  // namespace kiln::generator
