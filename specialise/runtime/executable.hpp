// What stands behind a `Kernel`: the interpreter, a plan with its module, or a choice among several of these.
#pragma once

#include <span>
#include <string>

#include <kiln/kernel.hpp>

namespace kiln::runtime {

struct Invocation {
  std::span<const detail::Operand> arguments;
  std::span<const detail::Operand> outputs;
  Queue* queue = nullptr;             ///< Null unless the caller named a stream.
  ir::Location origin = {};           ///< Where the kernel was made, for errors about the call's shapes.
  Target target = Target::automatic;  ///< If the caller has chosen: one that the executable `runs_on`.
};

/// Any threads may use one at once.
class Executable {
 public:
  Executable() = default;
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  virtual ~Executable() = default;

  /// The operands' types and ranks are those of the function's signature; their extents are not yet checked.
  virtual void call(const Invocation& invocation) const = 0;

  [[nodiscard]] virtual std::string source() const = 0;
  [[nodiscard]] virtual Target target() const = 0;
  [[nodiscard]] virtual bool runs_on(Target other) const { return other == target(); }
  [[nodiscard]] virtual Report report() const = 0;
};

}  // namespace kiln::runtime
