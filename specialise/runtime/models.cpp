// The names by which tuning files know devices.
#include <fmt/format.h>

#include <fstream>
#include <map>

#include "specialise/runtime/devices.hpp"

namespace kiln::runtime {
namespace {

// A virtual machine may call every generation "Xeon", so the numbers are needed too.
std::string read_cpu_model() {
  std::map<std::string, std::string> facts;
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line) && !line.empty();) {
    const std::size_t colon = line.find(": ");
    if (colon != std::string::npos) facts[line.substr(0, line.find_first_of("\t:"))] = line.substr(colon + 2);
  }
  return fmt::format("{} (family {}, model {})", facts["model name"], facts["cpu family"], facts["model"]);
}

}  // namespace

std::string model_of(const Device& device) {
  if (!device.is_host()) return fmt::format("{} (sm_{})", device.properties().name, device.properties().capability);
  static const auto* const cpu = new std::string(read_cpu_model());  // Kernels may be compiled during exit.
  return *cpu;
}

}  // namespace kiln::runtime
