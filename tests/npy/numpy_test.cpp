// Files that the real NumPy has written, and files that it must read.
#include <fmt/format.h>

#include <cstdint>
#include <cstdio>
#include <list>

#include <kiln/half.hpp>
#include <kiln/npy.hpp>

#include "tests/runtime/fixtures.hpp"

namespace kiln::test {
namespace {

/// Runs Python in a folder, with NumPy as `np`. False if it fails, as it does on a false assertion.
bool run_numpy(const std::filesystem::path& folder, std::string_view script) {
  const Setting place("KILN_TEST_FOLDER", folder);
  std::FILE* const python = popen(KILN_PYTHON " -", "w");
  if (python == nullptr) return false;
  fmt::print(python, "import os\nimport numpy as np\nos.chdir(os.environ['KILN_TEST_FOLDER'])\n{}", script);
  return pclose(python) == 0;
}

boost::test_tools::assertion_result has_numpy(boost::unit_test::test_unit_id /*test*/) {
  static const bool found = std::system(KILN_PYTHON " -c 'import numpy' 2>/dev/null") == 0;
  boost::test_tools::assertion_result result(found);
  result.message() << KILN_PYTHON " has no NumPy";
  return result;
}

/// Like `(np.arange(size) * 37 % 101 * (1 + 2j if complex else 1)).reshape(shape).astype(T)`.
template <class T, int N>
Array<T, N> scrambled_array(const std::array<Index, N>& shape) {
  Array<T, N> xs(shape);
  for (int k = 0; T & x : xs) {
    x = static_cast<T>(k++ * 37 % 101);
    if constexpr (detail::is_complex<T>) x *= T(1, 2);
  }
  return xs;
}

template <class T>
void exchange_with_numpy(const Folder& folder, const std::string& dtype) {
  BOOST_TEST_CONTEXT(dtype) {
    const auto expected = scrambled_array<T, 3>({2, 3, 4});
    for (const char* form : {"C<1", "C>1", "F<1", "F>1", "C<2", "F>2", "C>3", "F<3"}) {
      BOOST_TEST((load_npy<T, 3>(folder.path() / (dtype + form)) == expected), form);
    }
    save_npy(folder.path() / (dtype + "-kiln"), expected);
  }
}

struct Probe {
  BOOST_HANA_DEFINE_STRUCT(Probe, (bool, live), (std::array<float, 2>, at), (std::pair<std::int16_t, double>, tag));
};

BOOST_AUTO_TEST_SUITE(with_numpy, *boost::unit_test::precondition(has_numpy))

BOOST_AUTO_TEST_CASE(every_type_in_both_orders_both_byte_orders_and_each_version) {
  const Folder folder;
  BOOST_REQUIRE(run_numpy(folder.path(), R"(
for name in 'b1 i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16'.split():
    xs = (np.arange(24) * 37 % 101 * (1 + 2j if name[0] == 'c' else 1)).reshape(2, 3, 4)
    np.save(name + '-numpy', xs.astype(name))
    for order, ending, version in 'C<1 C>1 F<1 F>1 C<2 F>2 C>3 F<3'.split():
        with open(name + order + ending + version, 'wb') as file:
            np.lib.format.write_array(file, xs.astype(ending + name, order=order), (int(version), 0))
)"));
  exchange_with_numpy<bool>(folder, "b1");
  exchange_with_numpy<std::int8_t>(folder, "i1");
  exchange_with_numpy<std::int16_t>(folder, "i2");
  exchange_with_numpy<std::int32_t>(folder, "i4");
  exchange_with_numpy<std::int64_t>(folder, "i8");
  exchange_with_numpy<std::uint8_t>(folder, "u1");
  exchange_with_numpy<std::uint16_t>(folder, "u2");
  exchange_with_numpy<std::uint32_t>(folder, "u4");
  exchange_with_numpy<std::uint64_t>(folder, "u8");
  exchange_with_numpy<float16>(folder, "f2");
  exchange_with_numpy<float>(folder, "f4");
  exchange_with_numpy<double>(folder, "f8");
  exchange_with_numpy<std::complex<float>>(folder, "c8");
  exchange_with_numpy<std::complex<double>>(folder, "c16");
  BOOST_TEST(run_numpy(folder.path(), R"(
for name in 'b1 i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16'.split():
    ours, theirs = np.load(name + '-kiln', mmap_mode='r'), np.load(name + '-numpy.npy')
    assert ours.dtype == theirs.dtype and np.array_equal(ours, theirs) and ours.offset % 64 == 0, name
)"));
}

BOOST_AUTO_TEST_CASE(shapes_at_the_edges) {
  const Folder folder;
  const std::filesystem::path& in = folder.path();
  BOOST_REQUIRE(run_numpy(in, R"(
np.save('one', np.float64(2.5))
np.save('empty', np.zeros((3, 0), '>i4', order='F'))
np.save('long', np.asfortranarray((np.arange(60300) * 37 % 101).reshape(201, 300).astype('i4')))
np.save('truths', np.array([0, 1, 2, 255], 'u1').view(bool))
with open('two.npy', 'wb') as file:
    np.save(file, np.array([1, 2], 'i4'))
    np.save(file, np.array([3], 'i4'))
)"));
  BOOST_TEST((load_npy<double, 0>(in / "one.npy") == 2.5));
  BOOST_TEST((load_npy<int, 2>(in / "empty.npy") == Matrix<int>({3, 0})));
  BOOST_TEST((load_npy<int, 2>(in / "long.npy") == scrambled_array<int, 2>({201, 300})));
  BOOST_TEST((load_npy<bool, 1>(in / "truths.npy") == vector_of({false, true, true, true})));
  BOOST_TEST((load_npy<int, 1>(in / "two.npy") == vector_of({1, 2})));

  const std::vector numbers = {1, 2, 3, 4, 5, 6};
  save_npy(in / "element", 2.5F);
  save_npy(in / "nothing", Matrix<double>({0, 4}));
  save_npy(in / "vector", numbers);
  save_npy(in / "view", view(numbers, 2, 3));
  save_npy(in / "device", to_device(view(numbers, 3, 2), Target::cuda));
  save_npy(in / "list", std::list{7, 8});
  save_npy(in / "bits", std::vector<bool>(5000, true));
  BOOST_TEST(run_numpy(in, R"(
assert np.load('element').shape == () and np.load('element') == 2.5
assert np.load('nothing').shape == (0, 4)
assert np.load('vector').tolist() == [1, 2, 3, 4, 5, 6]
assert np.load('view').tolist() == [[1, 2, 3], [4, 5, 6]]
assert np.load('device').tolist() == [[1, 2], [3, 4], [5, 6]]
assert np.load('list').tolist() == [7, 8]
assert np.load('bits').tolist() == [True] * 5000
)"));
}

BOOST_AUTO_TEST_CASE(structs_tuples_and_fixed_arrays) {
  const Folder folder;
  const std::filesystem::path& in = folder.path();
  BOOST_REQUIRE(run_numpy(in, R"(
fields = [('live', '?'), ('at', '<f4', (2,)), ('tag', [('kind', '<i2'), ('weight', '>f8')])]
probes = np.array([(True, (1, 2), (3, 4.5)), (False, (5, 6), (-7, 8.5))], fields)
np.save('packed', probes)
np.save('aligned', probes.astype(np.dtype(fields, align=True)))
np.save('reordered', np.array([(tag, live, at) for live, at, tag in probes], [fields[2], fields[0], fields[1]]))
np.save('misnamed', np.zeros(2, [('alive', '?')] + fields[1:]))
np.save('titled', np.array([(1, 2.5)], [(("it's \"a\" title", 'größe'), 'i4'), ('b', 'f4')]))
np.save('points', np.asfortranarray(np.arange(6, dtype='f4').reshape(3, 2)))
)"));
  const Vector<Probe> probes = vector_of<Probe>({{true, {1, 2}, {3, 4.5}}, {false, {5, 6}, {-7, 8.5}}});
  for (const char* name : {"packed.npy", "aligned.npy", "reordered.npy"}) {
    BOOST_TEST((load_npy<Probe, 1>(in / name) == probes), name);
  }
  BOOST_CHECK_EXCEPTION((load_npy<Probe, 1>(in / "misnamed.npy")), Error,
                        says({"[('alive', '|b1')", "[('live', '|b1')"}));
  using Row = std::tuple<int, float>;
  BOOST_TEST((load_npy<Row, 1>(in / "titled.npy") == vector_of<Row>({{1, 2.5F}})));
  using Point = std::array<float, 2>;
  const Vector<Point> points = vector_of<Point>({{0, 1}, {2, 3}, {4, 5}});
  BOOST_TEST((load_npy<Point, 1>(in / "points.npy") == points));
  BOOST_CHECK_EXCEPTION((load_npy<std::array<float, 3>, 1>(in / "points.npy")), Error, says({"ends in [3]"}));

  save_npy(in / "probes", probes);
  save_npy(in / "rows", vector_of<Row>({{1, 2.5F}}));
  save_npy(in / "points", points);
  BOOST_TEST(run_numpy(in, R"(
probes = np.load('probes')
assert probes['live'].tolist() == [True, False] and probes['at'].tolist() == [[1, 2], [5, 6]]
assert probes['tag'].tolist() == [(3, 4.5), (-7, 8.5)]
assert np.load('rows').dtype == np.dtype('i4,f4') and np.load('rows').tolist() == [(1, 2.5)]
assert np.array_equal(np.load('points'), np.load('points.npy'))
)"));
}

BOOST_AUTO_TEST_CASE(an_error_says_what_the_file_holds) {
  const Folder folder;
  BOOST_REQUIRE(run_numpy(folder.path(), R"(
import gzip, pickle
xs = np.ones((3, 4))
np.save('doubles', xs)
np.save('vector', np.ones(5, 'f4'))
np.save('halves', xs.astype('f2'))
np.save('words', np.array(['one', 'three']))
np.save('objects', np.array([{}, []], object))
np.save('dates', np.zeros(2, 'M8[s]'))
np.savez('archive', xs)
np.savetxt('table.csv', xs, delimiter=',')
xs.tofile('raw')
with open('pickle', 'wb') as file:
    pickle.dump(xs, file)
with gzip.open('zipped', 'wb') as file:
    np.save(file, xs)
)"));
  const std::vector<std::pair<std::string, std::string>> files = {
      {"doubles.npy",
       "holds float64 ('<f8') of shape [3, 4], but float32 ('<f4') of rank 2 was asked for; use load_npy<double, 2>"},
      {"vector.npy", "of shape [5], but float32 ('<f4') of rank 2 was asked for; use load_npy<float, 1>"},
      {"halves.npy", "holds float16 ('<f2') of shape [3, 4]"},
      {"words.npy", "holds strings ('<U5') of shape [2]"},
      {"objects.npy", "holds pickled Python objects ('|O') of shape [2]"},
      {"dates.npy", "holds the dtype '<M8[s]' of shape [2]"},
      {"archive.npz", "such as an .npz file"},
      {"table.csv", "seems to be text"},
      {"raw", "is not a .npy file"},
      {"pickle", "Python pickle"},
      {"zipped", "gunzip it"}};
  for (const auto& [name, words] : files) {
    BOOST_CHECK_EXCEPTION((load_npy<float, 2>(folder.path() / name)), Error, says({name, words}));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
