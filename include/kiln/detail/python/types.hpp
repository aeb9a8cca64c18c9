// A Python module's functions and types as constant data. The generator writes these tables, and the other headers of
// this folder follow them to convert each call. This one needs no Python.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include <kiln/detail/embedding.hpp>
#include <kiln/detail/type_info.hpp>
#include <kiln/half.hpp>

namespace kiln::detail::python {

/// The numbers are DLPack's type codes.
enum class Family : std::uint8_t { integer = 0, natural = 1, floating = 2, bfloat = 4, complex = 5, boolean = 6 };

struct Number {
  const char* name;  ///< NumPy's.
  Family family;
  std::size_t size;
  void (*store)(double value, void* to);  ///< For the floating families, like `load`.
  double (*load)(const void* from);
};

template <class T>
constexpr Number number(const char* name, Family family) {
  const auto store = [](double value, void* to) {
    const auto converted = static_cast<T>(value);
    std::memcpy(to, &converted, sizeof converted);
  };
  const auto load = [](const void* from) {
    std::array<std::byte, sizeof(T)> bytes = {};
    std::memcpy(bytes.data(), from, bytes.size());
    return static_cast<double>(std::bit_cast<T>(bytes));
  };
  return {name, family, sizeof(T), store, load};
}

/// In the order of `ir::ScalarType`. It is hidden so that modules from two versions of kiln each keep their own.
[[gnu::visibility("hidden")]] inline constexpr std::array numbers = {
    number<bool>("bool", Family::boolean),
    number<std::int8_t>("int8", Family::integer),
    number<std::int16_t>("int16", Family::integer),
    number<std::int32_t>("int32", Family::integer),
    number<std::int64_t>("int64", Family::integer),
    number<std::uint8_t>("uint8", Family::natural),
    number<std::uint16_t>("uint16", Family::natural),
    number<std::uint32_t>("uint32", Family::natural),
    number<std::uint64_t>("uint64", Family::natural),
    number<float>("float32", Family::floating),
    number<double>("float64", Family::floating),
    number<float16>("float16", Family::floating),
    number<bfloat16>("bfloat16", Family::bfloat),
};

inline const Number& number_of(ir::ScalarType type) { return numbers.at(static_cast<std::size_t>(type)); }

using Kind = TypeInfo::Kind;

/// A `TypeInfo` with Python's names, which needs no definition of the user's structs.
struct Type {
  struct Member {
    const Type* type;
    const char* name;
    std::size_t offset;
  };

  Kind kind;
  const char* name;  ///< Of a record's class, or of a number's dtype.
  ir::ScalarType scalar;
  std::size_t size;
  std::size_t alignment;
  int rank;
  std::span<const Member> members;
};

struct Function {
  const char* name;
  EmbeddedLoader load;
  std::span<const Type* const> parameters;
  const Type* result;
};

/// Python sees a `Vector<std::array<float, 3>>` as an array of floats with a last axis of 3. For such an element, this
/// is the float and those axes. `T` is a `Type` or a `TypeInfo`.
template <class T>
struct Items {
  explicit Items(const T& element) : type(&element) {
    for (; type->kind == Kind::std_array && !type->members.empty(); type = type->members[0].type) {
      shape.push_back(static_cast<Index>(type->members.size()));
    }
  }

  /// Otherwise they are structs or tuples, which NumPy can hold but DLPack cannot.
  [[nodiscard]] bool are_numbers() const { return type->kind == Kind::scalar || type->kind == Kind::complex; }

  const T* type;
  std::vector<Index> shape;
};

}  // namespace kiln::detail::python
