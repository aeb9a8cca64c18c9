// Lets the programs of the manual share one executable, whose first argument names the one to run.
#pragma once

#include <functional>
#include <iostream>
#include <map>
#include <string>

namespace kiln::manual {

using Main = std::function<int(int, char**)>;

inline Main program(int (*main)(int, char**)) { return main; }

inline Main program(int (*main)()) {
  return [main](int, char**) { return main(); };
}

inline int run(const std::map<std::string, Main>& programs, int count, char** words) {
  if (count > 1 && programs.contains(words[1])) return programs.at(words[1])(count - 1, words + 1);
  std::cerr << "The first argument must be one of these. If yours is new, build again.\n";
  for (const auto& entry : programs) std::cerr << entry.first << '\n';
  return 2;
}

}  // namespace kiln::manual
