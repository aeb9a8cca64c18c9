#include <ostream>

#include "specialise/runtime/executable.hpp"
#include "specialise/runtime/shapes.hpp"

namespace kiln {
namespace {

const runtime::Executable& executable_of(const detail::ErasedKernel& kernel) {
  if (!kernel.executable) throw Error("this Kernel is empty; assign it the result of specialise or compile");
  return *kernel.executable;
}

}  // namespace

void detail::ErasedKernel::call(std::span<const Operand> arguments, std::span<const Operand> outputs) const try {
  executable_of(*this).call({arguments, outputs, queue.get(), origin});
} catch (const std::bad_alloc&) {
  runtime::throw_out_of_memory();
}

std::string detail::ErasedKernel::source() const { return executable_of(*this).source(); }

Target detail::ErasedKernel::target() const { return executable_of(*this).target(); }

Report detail::ErasedKernel::report() const {
  Report report = executable_of(*this).report();
  report.from_cache = report.from_cache || from_cache;
  return report;
}

std::ostream& operator<<(std::ostream& out, const Report& report) {
  out << "kernels: " << report.kernels << "\nscratch bytes: ";
  if (!report.scratch_varies) {
    out << report.scratch_bytes;
  } else if (report.scratch_bytes == 0) {
    out << "depends on the sizes";
  } else {
    out << report.scratch_bytes << ", and more that depends on the sizes";
  }
  out << "\nresult shapes:";
  for (const auto& shape : report.result_shapes) out << ' ' << runtime::shape_text(shape, true);
  if (report.result_shapes.empty()) out << " none";
  out << "\nchecks: " << report.checks << "\nfrom cache: " << (report.from_cache ? "yes" : "no") << '\n';
  for (const std::string& shape : report.shapes) out << "shape: " << shape << '\n';
  for (const std::string& reason : report.stored) out << "stored: " << reason << '\n';
  for (const std::string& note : report.tuning) out << "tuning: " << note << '\n';
  return out;
}

}  // namespace kiln
