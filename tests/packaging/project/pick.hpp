#pragma once

#include <kiln/kiln.hpp>

// The index can fault, so the compiled kernel holds this file's name.
constexpr auto pick = [](kiln::Code<kiln::Vector<int>> xs, kiln::Code<kiln::Vector<int>> places) {
  return kiln::sum(kiln::gather(xs, places)) + 100;
};
