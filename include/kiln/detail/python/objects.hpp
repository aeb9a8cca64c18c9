// Python's objects, errors and lock in C++'s terms. Only the stable ABI of Python 3.11 is used.
#pragma once

#include <Python.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <exception>
#include <memory>
#include <string>

namespace kiln::detail::python {

/// Unwinds to the module's function, which then returns the Python exception that has been set.
struct Raised : std::exception {};

[[noreturn]] inline void raise(PyObject* type, const std::string& message) {
  // A message may quote a file's name, which need not be UTF-8.
  PyErr_Format(type, "%s", message.c_str());
  throw Raised();
}

inline int checked(int status) {
  if (status < 0) throw Raised();
  return status;
}

struct Release {
  void operator()(PyObject* object) const { Py_DecRef(object); }
};

using Object = std::unique_ptr<PyObject, Release>;

/// Takes a new reference from a function of Python's, for which null means failure.
inline Object own(PyObject* object) {
  if (object == nullptr) throw Raised();
  return Object(object);
}

inline Object share(PyObject* object) { return Object(Py_NewRef(object)); }

inline Object attribute(PyObject* object, const char* name) { return own(PyObject_GetAttrString(object, name)); }

inline Object import_module(const char* name) { return own(PyImport_ImportModule(name)); }

inline std::string text_of(PyObject* object) {
  const Object text = own(PyObject_Str(object));
  const char* const bytes = PyUnicode_AsUTF8AndSize(text.get(), nullptr);
  if (bytes == nullptr) throw Raised();
  return bytes;
}

inline std::string class_name_of(PyObject* object) { return text_of(own(PyType_GetName(Py_TYPE(object))).get()); }

/// Clears the exception that has been set, and gives its text.
inline std::string take_error_message() {
  PyObject* type = nullptr;
  PyObject* value = nullptr;
  PyObject* traceback = nullptr;
  PyErr_Fetch(&type, &value, &traceback);
  PyErr_NormalizeException(&type, &value, &traceback);
  const std::array held = {Object(type), Object(value), Object(traceback)};
  return text_of(value);
}

/// The tuple of `f(item)`, which is an `Object`, for each item.
template <class Range, class F>
Object tuple_of(const Range& items, F f) {
  Object tuple = own(PyTuple_New(static_cast<Py_ssize_t>(items.size())));
  Py_ssize_t position = 0;
  for (const auto& item : items) checked(PyTuple_SetItem(tuple.get(), position++, f(item).release()));
  return tuple;
}

inline Object integer(long long value) { return own(PyLong_FromLongLong(value)); }

/// The module if the object is an instance of that class of it, else null. It imports nothing: a module that is not
/// loaded has no instances.
inline Object module_if_instance(PyObject* object, const char* module_name, const char* class_name) {
  PyObject* const module = PyDict_GetItemString(PyImport_GetModuleDict(), module_name);
  if (module == nullptr || module == Py_None) return nullptr;
  Object held = share(module);
  if (checked(PyObject_IsInstance(object, attribute(module, class_name).get())) == 0) return nullptr;
  return held;
}

/// Runs `f` while other Python threads run too.
template <class F>
void without_gil(F f) {
  PyThreadState* const thread = PyEval_SaveThread();
  std::exception_ptr error;
  try {
    f();
  } catch (...) {
    error = std::current_exception();
  }
  try {
    PyEval_RestoreThread(thread);
  } catch (...) {
    // Python is exiting, and ends this daemon thread by unwinding it. That would release objects without the lock.
    while (true) pause();
  }
  if (error) std::rethrow_exception(error);
}

/// A reference that any thread may drop, with or without the lock.
inline std::shared_ptr<PyObject> for_any_thread(Object object) {
  return {object.release(), [](PyObject* held) {
            if (Py_IsInitialized() == 0) return;
            const PyGILState_STATE state = PyGILState_Ensure();
            Py_DecRef(held);
            PyGILState_Release(state);
          }};
}

}  // namespace kiln::detail::python
