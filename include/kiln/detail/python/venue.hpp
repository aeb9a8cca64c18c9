// Where a call runs, and whose arrays it returns. The first array among its arguments decides both.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include <kiln/detail/python/objects.hpp>
#include <kiln/dlpack.hpp>

namespace kiln::detail::python {

/// What DLPack and CUDA both call the legacy default stream. CUDA also takes 0, but DLPack does not.
inline constexpr std::uintptr_t legacy_stream = 1;

/// A library that has a current stream, which is `module.cuda.getter(device).handle`.
struct StreamLibrary {
  const char* module;
  const char* array_class;
  const char* getter;
  const char* handle;
};

inline constexpr std::array stream_libraries = {
    StreamLibrary{"torch", "Tensor", "current_stream", "cuda_stream"},
    StreamLibrary{"cupy", "ndarray", "get_current_stream", "ptr"},
};

inline std::uintptr_t stream_handle(PyObject* number) {
  if (PyLong_Check(number) == 0) {
    raise(PyExc_TypeError, "stream must be a CUDA stream's handle, as an int, not " + class_name_of(number));
  }
  const std::uintptr_t handle = PyLong_AsUnsignedLongLong(number);
  if (PyErr_Occurred() != nullptr) throw Raised();
  return handle == 0 ? legacy_stream : handle;
}

/// The GPU that holds a DLPack producer's elements; none for the host.
inline std::optional<int> gpu_holding(PyObject* array) {
  const Object device = own(PySequence_Tuple(own(PyObject_CallMethod(array, "__dlpack_device__", nullptr)).get()));
  int type = 0;
  int id = 0;
  if (PyArg_ParseTuple(device.get(), "ii:__dlpack_device__", &type, &id) == 0) throw Raised();
  return dlpack::claimed_gpu({static_cast<DLDeviceType>(type), id});
}

/// As constructed, it is the host and NumPy.
struct Venue {
  Venue() = default;

  /// For an array that is not NumPy's. `named_stream` may be null.
  Venue(PyObject* array, std::optional<int> its_gpu, PyObject* named_stream) : is_numpy(false), gpu(its_gpu) {
    if (gpu && named_stream != nullptr) stream = stream_handle(named_stream);
    for (const StreamLibrary& known : stream_libraries) {
      library = module_if_instance(array, known.module, known.array_class);
      if (!library) continue;
      if (gpu && named_stream == nullptr) take_current_stream(known);
      return;
    }
    if (PyObject_HasAttrString(array, "__array_namespace__") != 0) {
      library = own(PyObject_CallMethod(array, "__array_namespace__", nullptr));
    }
  }

  bool is_numpy = true;
  Object library;  ///< The module whose `from_dlpack` takes the results, if one is known.
  std::optional<int> gpu;
  std::uintptr_t stream = legacy_stream;
  std::shared_ptr<PyObject> stream_owner;  ///< CuPy destroys a stream with its object.

 private:
  void take_current_stream(const StreamLibrary& known) {
    Object current = own(PyObject_CallMethod(attribute(library.get(), "cuda").get(), known.getter, "i", *gpu));
    stream = stream_handle(attribute(current.get(), known.handle).get());
    if (stream != legacy_stream) stream_owner = for_any_thread(std::move(current));
  }
};

}  // namespace kiln::detail::python
