// An element's type in the terms of kiln's runtime, of NumPy and of DLPack, and its scalars as Python's numbers.
#pragma once

#include <array>
#include <string>
#include <vector>

#include <kiln/detail/python/objects.hpp>
#include <kiln/detail/python/types.hpp>
#include <kiln/dlpack.hpp>

namespace kiln::detail::python {

/// What an `Operand` points to. It must not move.
class ElementLayout {
 public:
  explicit ElementLayout(const Type& element) {
    add_fields(element, 0);
    layout_ = {element.size, fields_};
  }
  ElementLayout(const ElementLayout&) = delete;
  ElementLayout& operator=(const ElementLayout&) = delete;

  [[nodiscard]] const Layout* get() const { return &layout_; }

 private:
  void add_fields(const Type& type, std::size_t offset) {
    if (type.kind == Kind::scalar) fields_.push_back({type.scalar, offset});
    for (const Type::Member& member : type.members) add_fields(*member.type, offset + member.offset);
  }

  std::vector<ir::Field> fields_;
  Layout layout_;
};

/// For a scalar or a complex number.
inline DLDataType dlpack_type(const Type& type) {
  const Family family = type.kind == Kind::complex ? Family::complex : number_of(type.scalar).family;
  return {static_cast<std::uint8_t>(family), static_cast<std::uint8_t>(8 * type.size), 1};
}

/// A struct or a tuple becomes a structured dtype with the same offsets.
inline Object numpy_dtype(PyObject* numpy, const Type& type) {
  const auto dtype = [&](PyObject* description) {
    return own(PyObject_CallMethod(numpy, "dtype", "(O)", own(description).get()));
  };
  const Items items(type);
  if (!items.shape.empty()) {
    return dtype(PyTuple_Pack(2, numpy_dtype(numpy, *items.type).get(), tuple_of(items.shape, integer).get()));
  }
  if (items.are_numbers()) return dtype(PyUnicode_FromString(type.name));
  const Object names = tuple_of(type.members, [](auto& member) { return own(PyUnicode_FromString(member.name)); });
  const Object formats = tuple_of(type.members, [&](auto& member) { return numpy_dtype(numpy, *member.type); });
  const Object offsets = tuple_of(type.members, [](auto& member) { return integer(member.offset); });
  return dtype(Py_BuildValue("{sOsOsOsO}", "names", names.get(), "formats", formats.get(), "offsets", offsets.get(),
                             "itemsize", integer(type.size).get()));
}

/// One scalar of a call. A narrow integer lies in the first bytes, as the machine is little-endian.
class ScalarSlot {
 public:
  explicit ScalarSlot(const Type& scalar) : number_(number_of(scalar.scalar)), layout_(scalar) {}

  [[nodiscard]] Operand operand() { return {.layout = layout_.get(), .data = reinterpret_cast<std::byte*>(&bits_)}; }

  /// Raises a `TypeError` or an `OverflowError`, to which the caller adds the argument's place.
  void store(PyObject* value) {
    if (number_.family == Family::boolean) return store_truth(value);
    if (number_.family == Family::integer || number_.family == Family::natural) return store_integer(value);
    const double real = PyFloat_AsDouble(value);
    if (PyErr_Occurred() != nullptr) throw Raised();
    number_.store(real, &bits_);
  }

  [[nodiscard]] Object load() const {
    if (number_.family == Family::boolean) return own(PyBool_FromLong(static_cast<long>(bits_)));
    if (number_.family == Family::natural) return own(PyLong_FromUnsignedLongLong(bits_));
    if (number_.family == Family::integer) return integer(static_cast<std::int64_t>(bits_ << spare()) >> spare());
    return own(PyFloat_FromDouble(number_.load(&bits_)));
  }

 private:
  [[nodiscard]] std::size_t spare() const { return 64 - 8 * number_.size; }

  void store_truth(PyObject* value) {
    bits_ = checked(PyObject_RichCompareBool(value, Py_True, Py_EQ));
    if (bits_ == 0 && checked(PyObject_RichCompareBool(value, Py_False, Py_EQ)) == 0) {
      raise(PyExc_TypeError, "must be True or False, not " + text_of(value));
    }
  }

  /// A value fits if it survives the loss of its high bits.
  void store_integer(PyObject* value) {
    const Object whole = own(PyNumber_Index(value));
    bits_ = PyLong_AsUnsignedLongLongMask(whole.get()) << spare() >> spare();
    if (checked(PyObject_RichCompareBool(load().get(), whole.get(), Py_EQ)) == 0) {
      raise(PyExc_OverflowError, text_of(whole.get()) + " does not fit in " + number_.name);
    }
  }

  const Number& number_;
  ElementLayout layout_;
  std::uint64_t bits_ = 0;
};

}  // namespace kiln::detail::python
