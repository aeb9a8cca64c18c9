// kiln-doctor tells whether kiln works on this machine, and how fast. Its output is what a bug report should hold.
//
// It lists the versions and devices, and then tries a small program for each shape of kernel that kiln generates: first
// against the interpreter, and then against the clock. Each of these steps runs in a process of its own, so the report
// is complete even if a driver hangs or a kernel crashes.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include <kiln/options.hpp>

namespace kiln::doctor {

/// A kernel that is ready to be timed, with its argument and result on the device.
struct Workload {
  std::function<void()> run;  ///< It need not wait for the device.
  std::function<void()> wait;
  double bytes = 0;  ///< The size of the argument and of the result, which is the least that the kernel must move.
};

/// A program that makes kiln generate one shape of kernel. Both functions throw if anything goes wrong.
struct Shape {
  std::string name;
  /// Compares the program with the interpreter on a small argument, and gives the kernel's source.
  std::function<std::string(Target)> check;
  /// Compiles the program for an argument of about so many elements. Calling the result makes that argument.
  std::function<std::function<Workload()>(Target, Index elements)> compile;
};

/// A name such as "fold/columns" ends with the name that the CUDA target gives to that shape.
std::vector<Shape> kernel_shapes();

/// Prints the report, and gives the exit status. The process must not have started a thread or used a GPU yet.
int examine(int argc, char** argv, std::vector<Shape> shapes);

}  // namespace kiln::doctor
