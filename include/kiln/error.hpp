// Everything that kiln throws. After any of these the library and its kernels remain usable.
#pragma once

#include <stdexcept>

namespace kiln {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A function cannot be traced, as when a `Code` is used outside the function that made it.
class StagingError : public Error {
 public:
  using Error::Error;
};

/// Extents disagree, are negative or overflow.
class ShapeError : public Error {
 public:
  using Error::Error;
};

/// A fault while running: an index out of range, or an integer division by zero.
class EvaluationError : public Error {
 public:
  using Error::Error;
};

/// NVRTC or the host compiler is missing, or fails.
class CompileError : public Error {
 public:
  using Error::Error;
};

/// There is no GPU or driver, or no memory left on the target.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// A library that has no fallback cannot be used on the target.
class LibraryUnavailable : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// kiln broke one of its own invariants. No program and no input should be able to cause this.
class InternalError : public Error {
 public:
  using Error::Error;
};

}  // namespace kiln
