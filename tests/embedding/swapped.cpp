// Calls a generated kernel with a struct whose members are in another order than the generator saw. It succeeds if the
// call is refused, with both orders in the message.
#include <boost/hana/define_struct.hpp>
#include <iostream>
#include <vector>

#include "bodies.kiln.hpp"

struct Body {
  BOOST_HANA_DEFINE_STRUCT(Body, (float, speed), (float, mass));
};

int main() try {
  const float total = bodies::total_mass(std::vector{Body{.speed = 1, .mass = 2}});
  std::cout << "the call was accepted, and gave " << total << '\n';
  return 1;
} catch (const kiln::Error& error) {
  const std::string_view message = error.what();
  std::cout << message << '\n';
  return message.find("{mass, speed}, but is called with {speed, mass}") != std::string_view::npos ? 0 : 1;
}
