// Mistakes that must not compile. The compiler's first error is then kiln's sentence, with the remedy.
#include <fmt/core.h>

#include <boost/test/unit_test.hpp>
#include <string>

#include <kiln/error.hpp>

#include "specialise/jit/compilers.hpp"

namespace {

/// The first error in a function with this body; empty if there is none.
std::string first_error(std::string_view body) {
  const std::string source = fmt::format(R"(
    #include <kiln/language.hpp>
    using namespace kiln;
    #pragma pack(push, 1)
    struct Packed {{ BOOST_HANA_DEFINE_STRUCT(Packed, (char, tag), (float, value)); }};
    #pragma pack(pop)
    void f(Code<float> x, Code<int> k, Code<Vector<float>> xs, Code<Matrix<float>> a) {{ {} }}
  )",
                                         body);
  const std::vector<std::string> flags = {"-std=c++20", "-O0", "-c", "-Wfatal-errors", "-I", KILN_HEADERS};
  try {
    std::ignore = kiln::jit::HostCompiler().compile(source, flags);
  } catch (const kiln::CompileError& error) {
    const std::string log = error.what();
    const std::size_t start = log.find("error: ");
    return start == std::string::npos ? log : log.substr(start, log.find('\n', start) - start);
  }
  return {};
}

void refuses(std::string_view body, std::string_view sentence) {
  const std::string error = first_error(body);
  BOOST_TEST(error.find(sentence) != std::string::npos, "for `" << body << "`, the first error is: " << error);
}

BOOST_AUTO_TEST_CASE(a_sound_function_compiles) { BOOST_TEST(first_error("xs += a(k, 0) * x;").empty()); }

BOOST_AUTO_TEST_CASE(mixed_types) {
  constexpr auto sentence = "kiln: mixed types; convert one side with kiln::cast<T>(x)";
  refuses("x + k;", sentence);
  refuses("Code<double> y = x;", sentence);
  refuses("select(x > 0, xs, k);", sentence);
  refuses("k * 0.5;", "kiln: a floating number cannot adopt an integer type; write an integer, or convert");
  refuses("sqrt(k);", "kiln: this function takes float or double; convert with kiln::cast<float>(x)");
  refuses("xs[x];", "kiln: an index, a count or an extent must be an integer; use kiln::cast<Index>(x)");
}

BOOST_AUTO_TEST_CASE(wrong_rank) {
  refuses("xs + a;", "kiln: wrong rank; make the ranks agree with slice, replicate or reshape");
  refuses("a[k];", "kiln: wrong rank; give one index for each axis, as in xs(i, j)");
  refuses("sort(a);", "kiln: wrong rank; this takes a vector, so flatten or slice it");
  refuses("slice(a, 0);", "kiln: wrong rank; give one entry for each axis of the larger array");
  refuses("stencil<3>(a, boundary::clamp, [](auto w) { return w(0); });", "give the stencil one extent for each axis");
}

BOOST_AUTO_TEST_CASE(wrong_arity) {
  constexpr auto sentence =
      "kiln: this function has the wrong number or types of parameters; give it one Code for each";
  refuses("generate(a.shape(), [](Code<Index> i) { return i; });", sentence);
  refuses("fold(xs, 0, [](Code<float> y) { return y; });", sentence);
  refuses("reify([](auto y) { return y; });",
          "kiln: a staged function has fixed parameters; declare each as a Code<T>");
}

BOOST_AUTO_TEST_CASE(assigning_to_an_element) {
  refuses("xs[k] = x;", "kiln: an element or a part cannot be assigned to; make a new value with generate, select");
}

BOOST_AUTO_TEST_CASE(a_packed_struct) {
  refuses("Code<Packed> p;", "kiln: a kernel cannot load a packed struct; remove the packing");
}

BOOST_AUTO_TEST_CASE(if_on_a_staged_condition) {
  refuses("if (x > 0) x = 0;", "so if, while and ?: cannot test it; use kiln::select, kiln::cond or kiln::while_loop");
}

}  // namespace
