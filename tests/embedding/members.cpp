// Structs that have changed since the generator saw them. Each has the layout of the original, or one scalar type
// throughout, so that only the names of its members can tell.
#include <kiln/embedded.hpp>

#include "covered.kiln.hpp"
#include "tests/embedding/fixture.hpp"

namespace kiln::test {
namespace {

struct Body {
  BOOST_HANA_DEFINE_STRUCT(Body, (float, mass), (float, speed));
};
struct Swapped {
  BOOST_HANA_DEFINE_STRUCT(Swapped, (float, speed), (float, mass));
};
struct Renamed {
  BOOST_HANA_DEFINE_STRUCT(Renamed, (float, mass), (float, charge));
};

template <class First, class Second>
struct Holder {
  BOOST_HANA_DEFINE_STRUCT(Holder, (First, first), (Second, second));
};

template <class Signature>
std::string members() {
  return detail::StructMembers::of(std::type_identity<Signature>{});
}

/// Whether a kernel that was generated for one signature refuses a caller who sees another.
template <class Generated, class Called>
bool is_refused() {
  const std::string generated = members<Generated>();
  try {
    static_cast<void>(Embedded<Called>(embedded::covered::pick::load, covered::pick.variants, "f", generated).erased());
    return false;
  } catch (const Error& error) {
    return says("run the generator again")(error);
  }
}

template <class T>
using Nested = int(std::pair<int, Matrix<Holder<int, std::array<std::tuple<T, char>, 2>>>>);

BOOST_FIXTURE_TEST_SUITE(members_of_structs, Emulated)

BOOST_AUTO_TEST_CASE(a_member_that_moved_or_was_renamed_is_refused_wherever_its_struct_is) {
  using Two = std::array<float, 2>;
  BOOST_TEST((!is_refused<float(Vector<Body>), float(Vector<Body>)>()));
  BOOST_TEST((is_refused<float(Vector<Body>), float(Vector<Swapped>)>()));
  BOOST_TEST((is_refused<float(Body), float(Renamed)>()));
  BOOST_TEST((is_refused<Vector<Body>(int), Vector<Swapped>(int)>()));
  BOOST_TEST((is_refused<Nested<Body>, Nested<Swapped>>()));
  BOOST_TEST((is_refused<int(Holder<Vector<Body>, int>), int(Holder<Vector<Swapped>, int>)>()));
  BOOST_TEST((is_refused<int(Holder<Two, float>), int(Holder<float, Two>)>()));
}

// This file never sees the definitions of `physics::Particle` and `physics::Beam`.
BOOST_AUTO_TEST_CASE(a_struct_that_is_only_declared_does_not_stop_questions_about_its_kernel) {
  BOOST_TEST(covered::drift.report().kernels > 0U);
  BOOST_TEST(covered::turn.report().kernels > 0U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
