// Lesson 7: data that stays on the device, and faults.
#include <cassert>
#include <iostream>
#include <vector>

#include <kiln/kiln.hpp>

using kiln::Code, kiln::Vector;

Code<Vector<int>> jump(Code<Vector<int>> places, Code<Vector<int>> table) { return gather(table, places); }

int main() {
  const auto kernel = kiln::compile(jump);

  // Host arguments cross to the GPU and back in each call, which often costs more than the work. These cross once.
  // Without a GPU the device is the host, and the program is the same.
  const auto ring = kiln::to_device(std::vector{1, 2, 3, 0});
  const auto places = kiln::to_device(std::vector{0, 2});

  // `into` writes to memory that exists, even to an argument. These calls return without waiting for the GPU.
  for (int step = 0; step < 101; ++step) kernel.into(places, places, ring);
  assert(kiln::to_host(places) == Vector<int>({2}, {1, 3}));

  // Work on a stream of its own may overlap with other work. kiln still orders the uses of each array.
  const kiln::Stream stream;
  assert(kiln::to_host(kernel.on(stream)(places, ring)) == Vector<int>({2}, {2, 0}));

  // An index that comes from data is checked, also on a GPU. The fault is thrown at the latest by waiting for a result.
  try {
    kernel(std::vector{9}, ring).wait();
    return 1;
  } catch (const kiln::EvaluationError& error) {
    std::cout << error.what() << '\n';
  }

  // The kernel and the device are none the worse.
  assert(kiln::to_host(kernel(std::vector{3}, ring))[0] == 0);
}
