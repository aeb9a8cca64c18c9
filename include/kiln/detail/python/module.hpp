// What the generator's Python module calls. It is compiled with that module, so that kiln's libraries need no Python.
//
// A call checks and borrows its arguments, runs the kernel without the GIL and waits for it, and then hands the
// results' memory to the library that the arguments came from. The module keeps no state but its own attributes.
#pragma once

// Python's header must come before those of the system.
#include <kiln/detail/python/objects.hpp>

#include <new>
#include <span>
#include <string>

#include <kiln/detail/python/arguments.hpp>
#include <kiln/detail/python/results.hpp>
#include <kiln/kernel.hpp>

namespace kiln::detail::python {

/// The value of the one keyword that a function takes, or null.
inline PyObject* stream_among(const Function& function, PyObject* names, PyObject* const* values) {
  const Py_ssize_t count = names == nullptr ? 0 : PyTuple_Size(names);
  for (Py_ssize_t k = 0; k < count; ++k) {
    if (const std::string name = text_of(PyTuple_GetItem(names, k)); name != "stream") {
      raise(PyExc_TypeError,
            std::string(function.name) + " takes its arguments by position, and has no \"" + name + '"');
    }
  }
  return count == 0 || values[0] == Py_None ? nullptr : values[0];
}

inline void run_to_the_end(const ErasedKernel& kernel, const Arguments& arguments, const Results& results) try {
  kernel.call(arguments.operands(), results.operands());
  results.wait();
} catch (const Error&) {
  // The arguments are about to be given back, and a kernel that has started may still read them.
  for (const Operand& argument : arguments.operands()) {
    if (argument.storage != nullptr) settle(*argument.storage);
  }
  throw;
}

inline Object call_entry(const Function& function, PyObject* module, std::span<PyObject* const> values,
                         PyObject* stream) {
  if (const std::size_t count = function.parameters.size(); values.size() != count) {
    raise(PyExc_TypeError, std::string(function.name) + " takes " + std::to_string(count) +
                               (count == 1 ? " argument, not " : " arguments, not ") + std::to_string(values.size()));
  }
  const Arguments arguments(function, values, stream);
  const Venue& venue = arguments.venue();
  auto* const native = venue.stream == legacy_stream ? nullptr : reinterpret_cast<CUstream_st*>(venue.stream);
  const ErasedKernel kernel = {.executable = function.load().executable, .queue = queue_on(venue.gpu, native)};
  // In C++ such a call would copy to the host and back, which a caller who passes a GPU's arrays does not expect.
  if (venue.gpu && kernel.target() != Target::cuda) {
    throw DeviceError(std::string(function.name) + " has no code for this GPU, or KILN_TARGET rules it out: " +
                      "pass arrays on the host, or give the generator --arch");
  }
  Results results(function, venue, kernel.queue);
  without_gil([&] { run_to_the_end(kernel, arguments, results); });
  return results.take(module);
}

/// Sets the Python exception that stands for the C++ one which is being handled.
inline void translate_exception(PyObject* module) {
  const auto set = [&](const char* name, const std::exception& error) {
    const Object type(PyObject_GetAttrString(module, name));
    if (type) PyErr_Format(type.get(), "%s", error.what());
  };
  try {
    throw;
  } catch (const Raised&) {  // NOLINT(bugprone-empty-catch): it is set already.
  } catch (const ShapeError& error) {
    set("ShapeError", error);
  } catch (const EvaluationError& error) {
    set("EvaluationError", error);
  } catch (const DeviceError& error) {
    set("DeviceError", error);
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    set("Error", error);
  }
}

template <const Function& Entry>
PyObject* entry_point(PyObject* module, PyObject* const* values, Py_ssize_t count, PyObject* keywords) try {
  PyObject* const stream = stream_among(Entry, keywords, values + count);
  return call_entry(Entry, module, {values, static_cast<std::size_t>(count)}, stream).release();
} catch (const std::exception&) {
  translate_exception(module);
  return nullptr;
}

template <const Function& Entry>
PyMethodDef method(const char* documentation) {
  return {Entry.name, as_method(entry_point<Entry>), METH_FASTCALL | METH_KEYWORDS, documentation};
}

/// The classes carry the module's full name, by which `pickle` finds them in another process.
inline void add_exceptions(PyObject* module) {
  const auto add = [&](const char* name, PyObject* bases) {
    const std::string full_name = text_of(attribute(module, "__name__").get()) + "." + name;
    Object type = own(PyErr_NewException(full_name.c_str(), bases, nullptr));
    checked(PyModule_AddObjectRef(module, name, type.get()));
    return type;
  };
  const Object error = add("Error", PyExc_Exception);
  add("ShapeError", own(PyTuple_Pack(2, error.get(), PyExc_ValueError)).get());
  add("EvaluationError", error.get());
  add("DeviceError", error.get());
}

/// A struct, which becomes a named tuple.
struct Record {
  const Type* type;
  bool has_dtype;  ///< Whether it occurs in an array. Only then does the module need NumPy as it is imported.
};

inline void add_record(PyObject* module, const Record& record) {
  const Type& type = *record.type;
  const Object names = tuple_of(type.members, [](auto& member) { return own(PyUnicode_FromString(member.name)); });
  const Object made =
      own(PyObject_CallMethod(import_module("collections").get(), "namedtuple", "sO", type.name, names.get()));
  checked(PyObject_SetAttrString(made.get(), "__module__", attribute(module, "__name__").get()));
  if (record.has_dtype) {
    checked(PyObject_SetAttrString(made.get(), "dtype", numpy_dtype(import_module("numpy").get(), type).get()));
  }
  checked(PyModule_AddObjectRef(module, type.name, made.get()));
}

template <const auto& Records>
int fill_module(PyObject* module) try {
  add_exceptions(module);
  add_lender_classes(module);
  for (const Record& record : Records) add_record(module, record);
  return 0;
} catch (const std::exception&) {
  translate_exception(module);
  return -1;
}

/// The body of `PyInit_NAME`. The methods end with an empty one, and have static storage like the texts.
template <const auto& Records>
PyObject* define_module(const char* name, const char* documentation, PyMethodDef* methods) {
  static std::array slots = {PyModuleDef_Slot{Py_mod_exec, reinterpret_cast<void*>(fill_module<Records>)},
                             PyModuleDef_Slot{}};
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, name,    documentation, 0,      methods,
                                   slots.data(),          nullptr, nullptr,       nullptr};
  return PyModuleDef_Init(&definition);
}

}  // namespace kiln::detail::python
