// Damaged files, and saves that fail.
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <future>
#include <random>

#include <kiln/npy.hpp>

#include "specialise/jit/files.hpp"
#include "tests/runtime/fixtures.hpp"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;

/// A file of version 2 with this header, and then as many zeros as 16 floats have.
std::string file_with_header(const std::string& text) {
  const std::size_t length = text.size() + 1;
  const auto byte = [&](int k) { return static_cast<char>(length >> (8 * k)); };
  return std::string("\x93NUMPY\x02") + '\0' + byte(0) + byte(1) + byte(2) + byte(3) + text + '\n' +
         std::string(64, '\0');
}

std::string floats_of_shape(std::string_view shape) {
  return file_with_header(fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': {}}}", shape));
}

struct Scratch {
  /// The path of a file that now has these bytes.
  const fs::path& holding(std::string_view bytes) const {
    fs::remove(file);  // Some file systems wait for the disk when a file is emptied and written again.
    BOOST_REQUIRE(jit::write_file(file, bytes));
    return file;
  }

  void refuses(std::string_view bytes, const std::string& words) const {
    BOOST_CHECK_EXCEPTION((load_npy<float, 2>(holding(bytes))), Error, says({"xs.npy", words}));
  }

  Folder folder;
  fs::path file = folder.path() / "xs.npy";
  Matrix<float> matrix = Matrix<float>({2, 3}, {1, 2, 3, 4, 5, 6});
};

BOOST_FIXTURE_TEST_SUITE(bad_files, Scratch)

BOOST_AUTO_TEST_CASE(a_file_may_be_cut_anywhere) {
  save_npy(file, matrix);
  const std::string whole = jit::read_file(file);
  refuses("", "is empty");
  for (std::size_t size = 1; size < whole.size(); ++size) refuses(whole.substr(0, size), "is cut short");
  refuses(whole.substr(0, whole.size() - 4), "of shape [2, 3] takes 24 bytes, and only 20 follow the header");
}

BOOST_AUTO_TEST_CASE(what_is_no_npy_file_is_named) {
  BOOST_CHECK_EXCEPTION((load_npy<float, 2>(file)), Error, says({"xs.npy", "No such file or directory"}));
  BOOST_CHECK_EXCEPTION((load_npy<float, 2>(folder.path())), Error, says({"is a folder"}));
  refuses("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "git lfs pull");

  save_npy(file, matrix);
  const std::string whole = jit::read_file(file);
  refuses(std::string(whole).insert(whole.find('\n'), "\r"), "was the file copied as text?");
  refuses("\xef\xbf\xbd" + whole.substr(1), "changed as if it were text");
  refuses(std::string(whole).replace(6, 1, "\x04"), "has version 4.0");
}

BOOST_AUTO_TEST_CASE(headers_of_other_writers_load) {
  for (const char* text : {"{u'descr': u'<f4', u'fortran_order': False, u'shape': (4L, 4L)}",
                           R"( { "shape" : ( 4 , 4 , ) , "fortran_order":True,"descr":"=f4",}  )"}) {
    BOOST_TEST((load_npy<float, 2>(holding(file_with_header(text))) == Matrix<float>({4, 4})));
  }
}

BOOST_AUTO_TEST_CASE(a_header_cannot_claim_more_than_the_file_holds) {
  refuses(floats_of_shape("(1000000, 1000000)"), "takes 4000000000000 bytes, and only 64 follow");
  refuses(floats_of_shape("(4294967296, 4294967296)"), "no array can have the shape");
  refuses(floats_of_shape("(0, 9000000000000000000)"), "no array can have the shape");
  refuses(floats_of_shape("(99999999999999999999, 1)"), "a number from 0 up to 2^63");
  refuses(floats_of_shape("(-4, -4)"), "a number from 0 up to 2^63");
  refuses(floats_of_shape("('4', 4)"), "'shape' is ('4', 4)");
  refuses(floats_of_shape(std::string(100'000, '(')), "too many parts");
  refuses(floats_of_shape("(4, 4), 'shape': (1, 1)"), "entries other than");
  refuses(floats_of_shape("__import__('os')"), "a value was expected");
  refuses(floats_of_shape("(4, 4)").replace(8, 4, "\xff\xff\xff\xff"), "ends within its header");
  refuses(file_with_header("{'descr': '<f4', 'shape': (4, 4)}"), "it has no 'fortran_order'");
}

// Each trial changes a few pieces of a good header, or a byte anywhere. It must load or give a `kiln::Error`.
BOOST_AUTO_TEST_CASE(fuzzed_files_never_take_more_memory_than_they_hold) {
  using Element = std::pair<std::array<std::int16_t, 2>, float>;
  const std::vector<std::string> good = {"{", "'descr'", ":", "[",       "(", "'a'", ",", "'>i2'",
                                         ",", "(",       "2", ",",       ")", ")",   ",", "('', '|V0'),",
                                         "(", "'b'",     ",", "'<f4'",   ")", "]",   ",", "'fortran_order'",
                                         ":", "True",    ",", "'shape'", ":", "(",   "2", ",",
                                         "4", ")",       "}"};
  const std::vector<std::string> strange = {
      "",   "0", "1",    "9",     "72057594037927936",     "4294967295",  "-", "'", "\\", "L", "()",
      "[]", " ", "\xff", "False", "('', '|V4294967295'),", "('', '|V3'),"};
  std::mt19937 random(1);
  const auto any_of = [&](auto& items) -> auto& { return items[random() % items.size()]; };
  int loaded = 0;
  int refused = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    std::vector<std::string> pieces = good;
    for (auto changes = random() % 3; changes-- > 0;) any_of(pieces) = any_of(random() % 2 == 0 ? good : strange);
    std::string bytes = file_with_header(std::accumulate(pieces.begin(), pieces.end(), std::string()));
    if (random() % 4 == 0) any_of(bytes) = static_cast<char>(random());
    std::vector<Element> memory;
    try {
      detail::load_npy(holding(bytes), *detail::type_info_of<Element>, 2, [&](std::span<const Index> shape) {
        const std::size_t size = detail::count_bytes("fuzz", shape, sizeof(Element));
        BOOST_REQUIRE_LE(size, bytes.size());
        memory.resize(size / sizeof(Element));
        return memory.data();
      });
      ++loaded;
    } catch (const Error& error) {
      BOOST_REQUIRE_MESSAGE(std::string_view(error.what()).starts_with("load_npy: "), error.what());
      ++refused;
    }
  }
  BOOST_TEST(loaded > 1000);
  BOOST_TEST(refused > 1000);
}

BOOST_AUTO_TEST_CASE(a_failed_save_keeps_the_old_file_and_leaves_no_other) {
  save_npy(file, matrix);
  rlimit before = {};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small = {1000, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  std::string message;
  try {
    save_npy(file, std::vector<float>(1000));
  } catch (const Error& error) {
    message = error.what();
  }
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  BOOST_TEST(message.ends_with("xs.npy\" cannot be written: File too large"), message);
  BOOST_TEST((load_npy<float, 2>(file) == matrix));

  BOOST_CHECK_EXCEPTION(save_npy(folder.path() / "no/xs.npy", matrix), Error, says({"No such file or directory"}));
  BOOST_CHECK_EXCEPTION(save_npy(folder.path(), matrix), Error, says({"Is a directory"}));
  BOOST_TEST(folder.files().size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_save_follows_links_and_keeps_permissions) {
  const fs::path link = folder.path() / "link";
  fs::create_symlink("xs.npy", link);
  save_npy(link, 1);
  constexpr fs::perms chosen = fs::perms::owner_read | fs::perms::owner_write | fs::perms::group_read;
  fs::permissions(file, chosen);
  save_npy(link, matrix);
  BOOST_TEST(fs::is_symlink(link));
  BOOST_TEST((fs::status(file).permissions() == chosen));
  BOOST_TEST((load_npy<float, 2>(file) == matrix));
}

BOOST_AUTO_TEST_CASE(an_array_goes_through_a_pipe) {
  BOOST_REQUIRE(mkfifo(file.c_str(), 0600) == 0);
  auto writer = std::async(std::launch::async, [&] { save_npy(file, matrix); });
  BOOST_TEST((load_npy<float, 2>(file) == matrix));
  writer.get();
  BOOST_TEST(fs::is_fifo(file));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
