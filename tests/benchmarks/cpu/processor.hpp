#pragma once

#include <omp.h>

#include <fstream>
#include <string>

namespace kiln::bench {

/// The CPU's name, and how many threads work on it.
inline std::string processor() {
  std::ifstream info("/proc/cpuinfo");
  std::string name = "unnamed processor";
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("model name")) name = line.substr(line.find(':') + 2);
  }
  return name + ", " + std::to_string(omp_get_max_threads()) + " threads";
}

}  // namespace kiln::bench
