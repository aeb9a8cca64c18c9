// Lesson 4: your own structs as elements, and several results.
#include <cassert>
#include <iostream>
#include <vector>

#include <kiln/kiln.hpp>

using kiln::Code, kiln::Vector;

// Hana tells kiln the members. It is still a plain struct, and kernels read it where it lies.
struct Particle {
  BOOST_HANA_DEFINE_STRUCT(Particle, (float, position), (float, speed), (int, bounces));
};

Code<Particle> advance(Code<Particle> particle, Code<float> time) {
  // Bindings open any struct, pair or tuple, and braces build one.
  const auto [position, speed, bounces] = particle;
  const auto next = position + time * speed;
  // A Code<bool> has no value yet, so `if` cannot test it. Types never convert by themselves either.
  const auto hits = next < 0;
  return {abs(next), select(hits, -speed, speed), bounces + kiln::cast<int>(hits)};
}

// A pair or a tuple returns several results, here from one pass over the data.
auto advance_all(Code<Vector<Particle>> particles, Code<float> time) {
  const auto moved = map(particles, [&](Code<Particle> particle) { return advance(particle, time); });
  return std::pair(moved, sum(moved[&Particle::bounces]));
}

int main() {
  const std::vector<Particle> particles = {{1, 2, 0}, {1, -8, 4}};
  const auto [moved, bounces] = kiln::run(advance_all, particles, 0.5);
  std::cout << moved << '\n';
  assert(moved == Vector<Particle>({2}, {{2, 2, 0}, {3, 8, 5}}));
  assert(bounces == 5);
}
