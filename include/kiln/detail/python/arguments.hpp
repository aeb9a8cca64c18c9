// From Python's values to the operands of a call. An array is checked and then borrowed where it lies, never copied.
//
// NumPy's arrays come through the buffer protocol, and all others through DLPack. DLPack has no type for a struct, and
// NumPy 1 refuses to send a read-only array through it.
#pragma once

#include <algorithm>
#include <list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <kiln/detail/python/elements.hpp>
#include <kiln/detail/python/venue.hpp>

namespace kiln::detail::python {

class Arguments {
 public:
  /// `stream` may be null.
  Arguments(const Function& function, std::span<PyObject* const> values, PyObject* stream) : named_stream_(stream) {
    for (std::size_t k = 0; k < values.size(); ++k) {
      place_ = std::string(function.name) + ", argument " + std::to_string(k + 1);
      add(*function.parameters[k], values[k]);
    }
    if (stream != nullptr && !venue_.gpu) {
      raise(PyExc_ValueError, std::string(function.name) + ": a stream is given, but no array is on a GPU");
    }
  }

  [[nodiscard]] std::span<const Operand> operands() const { return operands_; }
  [[nodiscard]] const Venue& venue() const { return venue_; }

 private:
  /// Keeps the elements of one array in their place.
  struct Loan {
    explicit Loan(const Type& element) : layout(element) {}
    ~Loan() { PyBuffer_Release(&buffer); }

    ElementLayout layout;
    Py_buffer buffer = {};
    Object capsule;  ///< It is never marked as used, so its own destructor gives the tensor back.
    SharedStorage storage;
  };

  [[noreturn]] void refuse_type(const std::string& message) const { raise(PyExc_TypeError, place_ + ": " + message); }

  void add(const Type& type, PyObject* value) {
    if (type.kind == Kind::array) return add_array(type, value);
    if (type.kind == Kind::scalar || type.kind == Kind::complex) return add_number(type, value);
    const auto count = static_cast<Py_ssize_t>(type.members.size());
    const bool is_sequence = PySequence_Check(value) != 0;
    const Object parts = is_sequence ? own(PySequence_Tuple(value)) : nullptr;
    if (!parts || PyTuple_Size(parts.get()) != count) {
      refuse_type("it must be a tuple of " + std::to_string(count) + ", not " + class_name_of(value) +
                  (parts ? " of " + std::to_string(PyTuple_Size(parts.get())) : ""));
    }
    for (Py_ssize_t k = 0; k < count; ++k) add(*type.members[k].type, PyTuple_GetItem(parts.get(), k));
  }

  void add_number(const Type& type, PyObject* value) try {
    if (type.kind == Kind::scalar) return add_scalar(type, value);
    if (PyUnicode_Check(value) != 0) raise(PyExc_TypeError, "must be a number, not str");  // `complex` would parse it.
    const Object whole =
        own(PyObject_CallFunctionObjArgs(reinterpret_cast<PyObject*>(&PyComplex_Type), value, nullptr));
    add_scalar(*type.members[0].type, attribute(whole.get(), "real").get());
    add_scalar(*type.members[1].type, attribute(whole.get(), "imag").get());
  } catch (const Raised&) {
    for (PyObject* kind : {PyExc_TypeError, PyExc_OverflowError}) {
      if (PyErr_ExceptionMatches(kind) != 0) raise(kind, place_ + ": " + take_error_message());
    }
    throw;
  }

  void add_scalar(const Type& type, PyObject* value) {
    ScalarSlot& slot = scalars_.emplace_back(type);
    slot.store(value);
    operands_.push_back(slot.operand());
  }

  void add_array(const Type& type, PyObject* value) {
    Loan& loan = loans_.emplace_back(*type.members[0].type);
    if (const Object numpy = module_if_instance(value, "numpy", "ndarray")) {
      return add_buffer(type, value, numpy.get(), loan);
    }
    if (PyObject_HasAttrString(value, "__dlpack_device__") == 0) {
      refuse_type("it must be an array, of NumPy or any library that has DLPack, not " + class_name_of(value));
    }
    add_tensor(type, value, loan);
  }

  void add_buffer(const Type& type, PyObject* array, PyObject* numpy, Loan& loan) {
    require_same_device(std::nullopt);
    const Items items(*type.members[0].type);
    const Object given = attribute(array, "dtype");
    // NumPy knows this type only once another package has added it, so it cannot be asked for it first.
    const bool is_bfloat = items.type->kind == Kind::scalar && number_of(items.type->scalar).family == Family::bfloat;
    if (is_bfloat && text_of(given.get()) != items.type->name) refuse_elements(text_of(given.get()), items.type->name);
    const Object wanted = numpy_dtype(numpy, *items.type);
    if (checked(PyObject_RichCompareBool(given.get(), wanted.get(), Py_EQ)) == 0) {
      refuse_elements(text_of(given.get()), text_of(wanted.get()));
    }
    checked(PyObject_GetBuffer(array, &loan.buffer, PyBUF_STRIDES));
    add_operand(type, loan, loan.buffer.buf, {loan.buffer.shape, static_cast<std::size_t>(loan.buffer.ndim)});
    if (PyBuffer_IsContiguous(&loan.buffer, 'C') == 0) {
      throw ShapeError(place_ +
                       ": the array is not row-major; pass a contiguous copy, as numpy.ascontiguousarray gives");
    }
  }

  void add_tensor(const Type& type, PyObject* array, Loan& loan) {
    const Items items(*type.members[0].type);
    if (!items.are_numbers())
      refuse_type("an array of structs or tuples must be NumPy's, since DLPack cannot hold one");
    const std::optional<int> gpu = gpu_holding(array);
    if (loans_.size() == 1) venue_ = Venue(array, gpu, named_stream_);
    require_same_device(gpu);
    loan.capsule = capsule_of(array);
    const DLTensor& tensor = tensor_in(loan.capsule.get());
    const DLDataType wanted = dlpack_type(*items.type);
    if (tensor.dtype.code != wanted.code || tensor.dtype.bits != wanted.bits || tensor.dtype.lanes != wanted.lanes) {
      refuse_elements(dlpack::name_of(tensor.dtype), items.type->name);
    }
    require_same_device(dlpack::claimed_gpu(tensor.device));
    const std::span<const Index> shape(tensor.shape, tensor.ndim);
    void* const first = reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(tensor.data) + tensor.byte_offset);
    add_operand(type, loan, first, shape);
    if (tensor.strides != nullptr) require_row_major(place_.c_str(), shape, {tensor.strides, shape.size()});
    loan.storage = dlpack::borrow_checked(tensor, first, items.type->size, items.type->alignment, false);
    if (gpu_of(*loan.storage)) operands_.back().storage = loan.storage.get();
  }

  /// On a GPU, the producer makes the call's stream wait for its own work.
  [[nodiscard]] Object capsule_of(PyObject* array) const {
    const Object method = attribute(array, "__dlpack__");
    const Object stream = venue_.gpu ? own(PyLong_FromUnsignedLongLong(venue_.stream)) : share(Py_None);
    const Object none = own(PyTuple_New(0));
    const Object options = own(Py_BuildValue("{sOs(II)}", "stream", stream.get(), "max_version", dlpack::version.major,
                                             dlpack::version.minor));
    if (PyObject* const capsule = PyObject_Call(method.get(), none.get(), options.get())) return own(capsule);
    // The standard says to ask again without a version, for a producer from before DLPack 1.
    if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw Raised();
    PyErr_Clear();
    checked(PyDict_DelItemString(options.get(), "max_version"));
    return own(PyObject_Call(method.get(), none.get(), options.get()));
  }

  [[nodiscard]] const DLTensor& tensor_in(PyObject* capsule) const {
    if (PyCapsule_IsValid(capsule, "dltensor") != 0) {
      return static_cast<DLManagedTensor*>(PyCapsule_GetPointer(capsule, "dltensor"))->dl_tensor;
    }
    if (PyCapsule_IsValid(capsule, "dltensor_versioned") == 0) refuse_type("its __dlpack__ gives no DLPack tensor");
    const auto* managed = static_cast<DLManagedTensorVersioned*>(PyCapsule_GetPointer(capsule, "dltensor_versioned"));
    if (managed->version.major != dlpack::version.major) {
      refuse_type("the tensor is of DLPack " + std::to_string(managed->version.major) + ", but kiln reads DLPack 1");
    }
    return managed->dl_tensor;
  }

  [[noreturn]] void refuse_elements(const std::string& given, const std::string& wanted) const {
    refuse_type("the array holds " + given + ", not " + wanted + "; convert it");
  }

  void require_same_device(std::optional<int> gpu) const {
    if (gpu == venue_.gpu) return;
    throw DeviceError(place_ + ": the array is on " + dlpack::name_of(gpu) + ", but the first is on " +
                      dlpack::name_of(venue_.gpu) + "; move them to one device");
  }

  void add_operand(const Type& type, const Loan& loan, void* first, std::span<const Index> shape) {
    const Type& element = *type.members[0].type;
    const std::vector<Index> last = Items(element).shape;
    if (shape.size() != type.rank + last.size()) {
      throw ShapeError(place_ + ": the array has rank " + std::to_string(shape.size()) + ", not " +
                       std::to_string(type.rank + last.size()));
    }
    if (!std::ranges::equal(shape.last(last.size()), last)) {
      throw ShapeError(place_ + ": the array's shape is " + text_of(tuple_of(shape, integer).get()) +
                       ", but must end in " + text_of(tuple_of(last, integer).get()));
    }
    if (count_elements(place_.c_str(), shape) > 0 && reinterpret_cast<std::uintptr_t>(first) % element.alignment != 0) {
      throw Error(place_ + ": the elements are not aligned to " + std::to_string(element.alignment) +
                  " bytes; pass a copy");
    }
    Operand operand = {.layout = loan.layout.get(), .rank = type.rank, .data = static_cast<std::byte*>(first)};
    std::ranges::copy(shape.first(type.rank), operand.extents.begin());
    operands_.push_back(operand);
  }

  PyObject* named_stream_;
  std::string place_;  ///< Of the argument at hand, for messages.
  Venue venue_;
  std::list<ScalarSlot> scalars_;
  std::list<Loan> loans_;
  std::vector<Operand> operands_;
};

}  // namespace kiln::detail::python
