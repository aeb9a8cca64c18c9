// An array result, and the two Python classes that lend its memory: `Tensor` through DLPack, and `_Bytes` to NumPy.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <type_traits>
#include <vector>

#include <kiln/detail/python/objects.hpp>
#include <kiln/dlpack.hpp>

namespace kiln::detail::python {

/// It lives until its last borrower has gone, which may be on any thread.
struct ArrayResult {
  /// The borrower may have left work on the call's stream that still reads the elements.
  ~ArrayResult() {
    if (storage) note_outside_work(*queue);
  }

  [[nodiscard]] void* data() const { return storage ? address_of(*storage) : memory.data(); }

  [[nodiscard]] DLDevice device() const {
    const std::optional<int> gpu = storage ? gpu_of(*storage) : std::nullopt;
    return {gpu ? kDLCUDA : kDLCPU, gpu.value_or(0)};
  }

  std::shared_ptr<PyObject> stream_owner;
  std::shared_ptr<runtime::Queue> queue;
  HostMemory memory;
  SharedStorage storage;  ///< Instead of `memory`, on a GPU.
  std::vector<Index> shape;
  std::size_t item_size = 0;
  DLDataType type = {};  ///< Unless the items are structs.
};

/// An instance of either class.
struct Lender {
  PyObject head;
  std::shared_ptr<ArrayResult> result;

  static Object make(PyObject* type, std::shared_ptr<ArrayResult> result) {
    Object self = own(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type), 0));
    std::construct_at(&of(self.get()), std::move(result));
    return self;
  }

  static std::shared_ptr<ArrayResult>& of(PyObject* self) { return reinterpret_cast<Lender*>(self)->result; }

  static void destroy(PyObject* self) {
    const Object type(reinterpret_cast<PyObject*>(Py_TYPE(self)));
    std::destroy_at(&of(self));
    PyObject_Free(self);
  }
};

template <class Managed>
PyObject* capsule_for(const std::shared_ptr<ArrayResult>& result) {
  static constexpr bool has_version = std::is_same_v<Managed, DLManagedTensorVersioned>;
  static constexpr const char* name = has_version ? "dltensor_versioned" : "dltensor";
  struct Loan {
    std::shared_ptr<ArrayResult> result;
    std::vector<Index> strides;
    Managed tensor = {};
  };
  auto loan = std::make_unique<Loan>(Loan{result, std::vector<Index>(result->shape.size())});
  std::size_t stride = 1;  // Wraps harmlessly in an empty array.
  for (std::size_t axis = result->shape.size(); axis-- > 0; stride *= result->shape[axis]) {
    loan->strides[axis] = static_cast<Index>(stride);
  }
  loan->tensor.dl_tensor = {.data = result->data(),
                            .device = result->device(),
                            .ndim = static_cast<int>(result->shape.size()),
                            .dtype = result->type,
                            .shape = result->shape.data(),
                            .strides = loan->strides.data(),
                            .byte_offset = 0};
  loan->tensor.deleter = [](Managed* self) { delete static_cast<Loan*>(self->manager_ctx); };
  if constexpr (has_version) loan->tensor.version = dlpack::version;
  PyObject* const capsule = PyCapsule_New(&loan->tensor, name, [](PyObject* self) {
    // A consumer renames the capsule, and then it is the one to call the deleter.
    if (PyCapsule_IsValid(self, name) == 0) return;
    auto* const unused = static_cast<Managed*>(PyCapsule_GetPointer(self, name));
    unused->deleter(unused);
  });
  if (capsule == nullptr) return nullptr;
  Loan* const lent = loan.release();
  lent->tensor.manager_ctx = lent;
  return capsule;
}

inline PyObject* dlpack_device(PyObject* self, PyObject* /*nothing*/) {
  const DLDevice device = Lender::of(self)->device();
  return Py_BuildValue("ii", static_cast<int>(device.device_type), device.device_id);
}

/// The call has waited for the elements, so they are ready on whichever stream the consumer names.
inline PyObject* dlpack_capsule(PyObject* self, PyObject* positional, PyObject* keywords) try {
  std::array<const char*, 5> names = {"stream", "max_version", "dl_device", "copy", nullptr};
  PyObject* stream = Py_None;
  PyObject* version = Py_None;
  PyObject* device = Py_None;
  PyObject* copy = Py_None;
  if (PyArg_ParseTupleAndKeywords(positional, keywords, "|$OOOO:__dlpack__", const_cast<char**>(names.data()), &stream,
                                  &version, &device, &copy) == 0) {
    return nullptr;
  }
  const Object here = own(dlpack_device(self, nullptr));
  if (copy == Py_True || (device != Py_None && checked(PyObject_RichCompareBool(device, here.get(), Py_NE)) != 0)) {
    raise(PyExc_BufferError, "a result of kiln can only be shared where it is; take it, and then copy it");
  }
  const Object first_version = own(Py_BuildValue("ii", 1, 0));
  if (version != Py_None && checked(PyObject_RichCompareBool(version, first_version.get(), Py_GE)) != 0) {
    return capsule_for<DLManagedTensorVersioned>(Lender::of(self));
  }
  return capsule_for<DLManagedTensor>(Lender::of(self));
} catch (const Raised&) {
  return nullptr;
} catch (const std::bad_alloc&) {
  return PyErr_NoMemory();
}

inline int lend_bytes(PyObject* self, Py_buffer* view, int flags) {
  const ArrayResult& result = *Lender::of(self);
  std::size_t bytes = result.item_size;
  for (const Index extent : result.shape) bytes *= extent;
  return PyBuffer_FillInfo(view, self, result.data(), static_cast<Py_ssize_t>(bytes), 0, flags);
}

/// Python keeps a function of any signature as a `PyCFunction`, and its flags say which it is.
template <class F>
PyCFunction as_method(F* function) {
  return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function));
}

inline void add_lender_class(PyObject* module, const char* name, PyType_Slot protocol) {
  std::array slots = {PyType_Slot{Py_tp_dealloc, reinterpret_cast<void*>(Lender::destroy)}, protocol, PyType_Slot{}};
  const std::string full_name = text_of(attribute(module, "__name__").get()) + "." + name;
  PyType_Spec spec = {full_name.c_str(), sizeof(Lender), 0, Py_TPFLAGS_DISALLOW_INSTANTIATION, slots.data()};
  checked(PyModule_AddObjectRef(module, name, own(PyType_FromSpec(&spec)).get()));
}

/// It is hidden so that modules from two versions of kiln each keep their own table.
[[gnu::visibility("hidden")]] inline void add_lender_classes(PyObject* module) {
  static std::array methods = {
      PyMethodDef{"__dlpack__", as_method(dlpack_capsule), METH_VARARGS | METH_KEYWORDS, nullptr},
      PyMethodDef{"__dlpack_device__", dlpack_device, METH_NOARGS, nullptr}, PyMethodDef{}};
  add_lender_class(module, "Tensor", {Py_tp_methods, methods.data()});
  add_lender_class(module, "_Bytes", {Py_bf_getbuffer, reinterpret_cast<void*>(lend_bytes)});
}

}  // namespace kiln::detail::python
