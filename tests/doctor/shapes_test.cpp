// The doctor's programs must be what their names say, or its report would vouch for code that never ran.
#include "specialise/doctor/doctor.hpp"
#include "tests/support/targets.hpp"

namespace kiln::test {

BOOST_AUTO_TEST_CASE(each_of_the_doctors_programs_has_the_shape_that_it_is_named_for) {
  for (const doctor::Shape& shape : doctor::kernel_shapes()) {
    const std::string ending = "_" + shape.name.substr(shape.name.find('/') + 1) + "(\n";
    BOOST_TEST((shape.check(Target::cuda).find(ending) != std::string::npos), shape.name << " has another shape");
  }
}

}  // namespace kiln::test
