// Mistakes that must not compile. The compiler's first error is then kiln's sentence, with the remedy.
#include <fmt/format.h>

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <sstream>
#include <string>

#include <kiln/error.hpp>

#include "specialise/jit/compilers.hpp"

namespace {

/// The lines with an error, for a function with this body.
std::vector<std::string> errors(std::string_view body, std::string_view header = "language.hpp") {
  const std::string source = fmt::format(R"(
    #include <iostream>
    #include <kiln/{}>
    #include <kiln/half.hpp>
    #include <kiln/slices.hpp>
    using namespace kiln;
    #pragma pack(push, 1)
    struct Packed {{ BOOST_HANA_DEFINE_STRUCT(Packed, (char, tag), (float, value)); }};
    #pragma pack(pop)
    void f(Code<float> x, Code<int> k, Code<Vector<float>> xs, Code<Matrix<float>> a) {{ {} }}
  )",
                                         header, body);
  const std::vector<std::string> flags = {"-std=c++20", "-O0", "-c", "-w", "-I", KILN_HEADERS};
  try {
    std::ignore = kiln::jit::HostCompiler().compile(source, flags);
  } catch (const kiln::CompileError& error) {
    std::vector<std::string> found;
    std::istringstream log(error.what());
    for (std::string line; std::getline(log, line);) {
      if (line.find("error: ") != std::string::npos) found.push_back(line);
    }
    if (found.empty()) found.emplace_back(error.what());
    return found;
  }
  return {};
}

std::string first_error(std::string_view body) {
  const std::vector<std::string> all = errors(body);
  return all.empty() ? "" : all.front();
}

void refuses(std::string_view body, std::string_view sentence) {
  const std::string error = first_error(body);
  BOOST_TEST(error.find(sentence) != std::string::npos, "for `" << body << "`, the first error is: " << error);
}

/// Several mistakes share a compilation. Each must give one error with its sentence, and there must be no other.
void refuses_each(const std::vector<std::pair<std::string_view, std::string_view>>& mistakes,
                  std::string_view header = "language.hpp") {
  std::string body;
  for (const auto& [statement, sentence] : mistakes) body += statement;
  std::vector<std::string> left = errors(body, header);
  for (const auto& [statement, sentence] : mistakes) {
    const auto found = std::ranges::find_if(
        left, [wanted = sentence](const std::string& error) { return error.find(wanted) != std::string::npos; });
    BOOST_TEST((found != left.end()), "`" << statement << "` does not give: " << sentence);
    if (found != left.end()) left.erase(found);
  }
  for (const std::string& error : left) BOOST_ERROR("one error more: " << error);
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

BOOST_AUTO_TEST_CASE(what_two_byte_floats_cannot_do) {
  refuses("cast<float16>(x) + cast<bfloat16>(x);", "kiln: mixed types; convert one side with kiln::cast<T>(x)");
  refuses("Code<std::complex<float16>> z;", "kiln: this type cannot be staged");
  refuses(R"(foreign("f", "", [](Code<float16> h) { return h; })(cast<float16>(x));)",
          "kiln: a foreign function cannot take or give float16 or bfloat16");
}

BOOST_AUTO_TEST_CASE(mixed_types_are_named) {
  refuses_each({{"x + k;", "as float meets int"},
                {"xs * cast<double>(xs);", "as float meets double"},
                {"k < xs.size();", "as int meets long"}});
}

BOOST_AUTO_TEST_CASE(maximum_for_max) {
  for (const char* body : {"maximum(xs, 0.0f);", "minimum(a, 1.5f);", "maximum(0, xs);", "maximum(x, 0);"}) {
    refuses(body, "element by element, use kiln::min or kiln::max");
  }
}

// A compiler reports each instantiation once, so each mistake here has a type of its own.
BOOST_AUTO_TEST_CASE(an_axis_that_is_no_integer) {
  constexpr auto sentence = "kiln: this argument is an axis; give a plain integer";
  refuses_each({{"inclusive_scan(xs, 0.0f, std::plus{});", sentence},
                {"fold(a, 0.0, 1, std::plus{});", sentence},
                {"sum(a, true);", sentence},
                {"sum(a, {0, 1});", "kiln: an operation takes one axis, and not a list"},
                {"struct A { operator float() const; }; reverse(a, A{});", sentence},
                {"struct B { operator float() const; }; take(a, 1, B{});", sentence},
                {"struct C { operator float() const; }; drop(a, 1, C{});", sentence},
                {"struct D { operator float() const; }; concat(a, a, D{});", sentence},
                {"struct E { operator float() const; }; a.extent(E{});", sentence},
                {"Matrix<int>().extent(1.0L);", sentence}});
}

BOOST_AUTO_TEST_CASE(wrong_rank) {
  refuses("zip(xs, a);", "kiln: wrong rank; make the ranks agree with slice, replicate or reshape");
  refuses("a[std::tuple{k, k, k}];", "kiln: wrong rank; give one index for each axis, as in xs(i, j)");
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
  refuses("xs[k] = x;", "kiln: an element or a part cannot be assigned to; write xs.at(i) = x");
}

BOOST_AUTO_TEST_CASE(parts_updates_and_batches) {
  refuses_each({{"xs(k, k);", "kiln: wrong rank; give at most one entry for each axis"},
                {"a(iota(2), iota(2));", "kiln: only one entry may be an array; to pair positions, write gather"},
                {"a(xs);", "kiln: an array in an index holds integers, or bools as a mask"},
                {"xs(nullptr);", "kiln: an entry is a position, all, range(a, b), newaxis"},
                {"slices::range(0, 4, k);", "kiln: a range's step is a plain integer"},
                {"xs += a;", "kiln: wrong rank; the result has more axes"},
                {"xs.at(k) = xs;", "kiln: wrong rank; this value has more axes than the part"},
                {"a.at(k) += k;", "as float meets int"},
                {"std::as_const(xs).at(k) = x;", "kiln: at updates a variable, and this array is const"},
                {"scan_loop(xs, x, [](auto s, auto y) { return s + y; });", "return std::pair{state, output}"}});
  refuses("vmap(x, [](auto y) { return y; });", "kiln: wrong rank; this goes along an array");
}

BOOST_AUTO_TEST_CASE(an_array_of_structs_of_arrays) {
  refuses("struct S { BOOST_HANA_DEFINE_STRUCT(S, (Vector<int>, a)); }; sizeof(Code<Vector<S>>);",
          "kiln: an array's elements cannot hold arrays; give each member one more axis instead");
}

BOOST_AUTO_TEST_CASE(products_that_cannot_be) {
  refuses_each({{R"(np::einsum<"i+j">(a);)", "kiln: einsum cannot read these subscripts"},
                {R"(np::einsum<"i,i">(xs);)", "kiln: wrong number of operands; give einsum one for each"},
                {R"(np::einsum<"ij">(xs);)", "kiln: wrong rank; give einsum one letter for each axis"},
                {R"(np::einsum<"i->ii">(xs);)", "kiln: einsum cannot make this result"},
                {R"(np::einsum<"...i->i">(a);)", "kiln: einsum does not sum over the axes of ..."},
                {R"(np::einsum<"ab,cd,ef,gh,i">(a, a, a, a, xs);)", "kiln: this result has more than 8 axes"},
                {"np::matmul(a, x);", "kiln: wrong rank; matmul takes two arrays"},
                {"np::dot(xs, cast<int>(xs));", "as float meets int"}},
               "numpy.hpp");
}

BOOST_AUTO_TEST_CASE(numpy_functions) {
  refuses_each({{"np::max(xs, 0.0f);", "to compare two values element by element, use np::minimum or np::maximum"},
                {"np::min(xs, xs);", "kiln: np::min and np::max reduce one array"},
                {"np::maximum(xs);", "kiln: np::minimum and np::maximum compare two values; to reduce one array"},
                {"np::sum(a, {0, 1});", "kiln: braces do not list axes; write np::axes(0, 1)"},
                {"np::sum(a, 0, true);", "kiln: a reduction takes an axis or np::axes(0, 1), and then np::keepdims"},
                {"np::mean(a, np::ddof(1));", "np::var and np::std also take np::ddof(1)"},
                {"np::sum(a, k);", "kiln: this argument is an axis; give a plain integer"},
                {"np::sum(xs, np::axes(0, 1));", "kiln: wrong rank; the array has fewer axes than this takes away"},
                {"np::mean(iota(3));", "kiln: this function takes float or double; convert with kiln::cast<float>(x)"},
                {"np::where(xs, x, 0);", "kiln: a condition must be a Code<bool>"},
                {"np::maximum(xs, k);", "as float meets int"},
                {"np::isclose(xs, xs, 1e-3);", "kiln: a tolerance is named; write np::rtol(1e-5)"},
                {"np::zeros({2, x});", "kiln: an index, a count or an extent must be an integer"},
                {"np::arange(xs);", "kiln: a bound or a step is one integer or floating number"},
                {"np::squeeze(a);", "kiln: np::squeeze needs its axis"},
                {"np::transpose(a, 1);", "kiln: np::transpose takes each axis once"},
                {"np::moveaxis(a, np::axes(0, 1), 0);", "kiln: np::moveaxis takes one new place for each axis"},
                {"np::broadcast_to(a, 3);", "kiln: wrong rank; np::broadcast_to takes no axis away"},
                {"np::take_along_axis(a, iota(2), 1);", "np::take_along_axis takes positions with the array's rank"},
                {"np::tril(xs);", "kiln: wrong rank; this takes an array with two axes or more"},
                {"np::stack(x, 1, x);", "kiln: a plain number here is the axis, which comes last"},
                {"np::concatenate(x, x);", "kiln: wrong rank; np::concatenate takes arrays"},
                {"np::split(xs, 2);", "kiln: the count of parts is part of the result's type; write np::split<2>(xs)"},
                {"np::pad(xs, 1, 7);", "kiln: np::pad takes np::constant_values(v), np::edge"},
                {"np::repeat(xs, x);", "kiln: np::repeat takes one integer, or a vector"},
                {"np::bincount(iota(3), 10);", "name a least length, as in np::minlength(10)"},
                {"for_in(3, [&](auto) {});", "kiln: for_in takes the variables that its body assigns to"},
                {"for_in(3, std::as_const(x), [&](auto) {});", "kiln: for_in assigns to its variables"},
                {"for_in(3, x, [&](auto) { return x; });", "kiln: the body of for_in takes the counter and returns"}},
               "numpy.hpp");
}

BOOST_AUTO_TEST_CASE(a_packed_struct) {
  refuses("Code<Packed> p;", "kiln: a kernel cannot load a packed struct; remove the packing");
}

BOOST_AUTO_TEST_CASE(braces_are_no_location) {
  const std::vector<std::string> found = errors(R"(
    static_assert(!std::is_constructible_v<ir::Location, int, int>);
    [](auto m, auto y) {
      static_assert(requires { transpose(m, ir::here()); sqrt(y, ir::Location("a.cpp", 1)); });
      static_assert(!requires { transpose(m, {0, 1}); } && !requires { flatten(m, {0}); });
      static_assert(!requires { m.size({nullptr, 1}); } && !requires { decltype(y)(1.0f, {0, 1}); });
    }(a, x);)");
  for (const std::string& error : found) BOOST_ERROR(error);
  BOOST_TEST(errors(R"(flatten(a, {"a.cpp", 1}); sum(a, 0, {0, 1}); reify([] { return 1; }, {0, 1});)").size() == 3U);
}

BOOST_AUTO_TEST_CASE(a_code_as_a_plain_number) {
  refuses_each({{"std::cout << x << '\\n';", "kiln: a Code has no value while it is traced, so it cannot be printed"},
                {"std::sqrt(x);", "kiln: std::sqrt takes no Code; write kiln::sqrt instead"},
                {"std::abs(xs);", "write kiln::abs instead"},
                {"std::pow(2.0f, x);", "write kiln::pow instead"},
                {"std::max(x, 0.0f);", "write kiln::max instead"},
                {"std::isnan(x);", "write kiln::isnan instead"},
                {"static_cast<float>(k);", "so C++ cannot convert it; use kiln::cast<T>(x)"}});
}

// The overloads that explain those mistakes must not get in the way of what is lawful.
BOOST_AUTO_TEST_CASE(lawful_neighbours_of_mistakes) {
  const std::string error = first_error(R"(
    using std::abs, std::max, std::pow, std::sqrt;
    sqrt(x) + pow(x, 2) + pow(2, x) + max(x, x) + max(x, 1) + abs(x) + std::sqrt(2.0f);
    double (*root)(double) = std::sqrt;
    const int& (*larger)(const int&, const int&) = std::max<int>;
    enum { rows };
    sum(a, rows) + sum(a, 1UL) + sum(a, {1}) + maximum(a, std::integral_constant<int, 1>{});
    fold(a, 0, {}, std::plus{});
    xs({k}) + xs[{1}] + a(std::pair{k, 0}) + a[shape(0, 1)];
    (k << 2) + (2 << k) + (k << k);
  }
  namespace own {
    Code<float> maximum(Code<float> a, Code<float> b) { return max(a, b); }
    template <class T> std::ostream& operator<<(std::ostream& out, const Code<T>&) { return out; }
    void g(Code<float> x) { std::cout << maximum(0.0f, x) << maximum(x, x); })");
  BOOST_TEST(error == "");
}

// This ends the function, to include more headers after it. Until then, `random` is POSIX's function.
BOOST_AUTO_TEST_CASE(random_numbers) {
  refuses_each({{R"(random(); }
                    #include <kiln/random.hpp>
                    void g(Code<random::Key> key, Code<Vector<float>> xs) { random::uniform(42, 3);)",
                 "kiln: this takes one key first; make it with random::key(seed)"},
                {"random::uniform<int>(key, 3);", "for whole numbers, use random::integers"},
                {"random::integers<float>(key, {2, 3}, 0, 9);", "give integers; use random::uniform"},
                {"random::fold_in(key, 0.5);", "must be one integer"},
                {"random::bernoulli(key, xs);", "as in bernoulli(key, ps.shape(), ps)"},
                {"random::permutation(key, xs);", "write gather(xs, permutation(key, xs.size()))"}});
}

BOOST_AUTO_TEST_CASE(fourier_transforms) {
  refuses_each({{R"(}
                    #include <kiln/numpy/fft.hpp>
                    void g(Code<Vector<float>> xs) { np::fft::fft(iota(3));)",
                 "kiln: this function takes float or double"},
                {"np::fft::rfft(np::fft::fft(xs));", "kiln: rfft takes real numbers; use np::fft::fft"},
                {"np::fft::fft2(xs);", "fft2 and ifft2 need two axes"}});
}

BOOST_AUTO_TEST_CASE(misused_derivatives) {
  refuses_each(
      {{"grad([](Code<Vector<float>> ys) { return ys * ys; })(xs);", "kiln: a gradient is that of one floating number"},
       {"grad<1>([](Code<float> y) { return y; })(x);", "kiln: the function has no parameter at this position"},
       {"jacobian([](Code<Matrix<float>> m) { return sum(m); })(a);", "take a function of a vector"},
       {"jvp([](auto y) { return y; })(x, k);", "a tangent of the same type for each"}},
      "autodiff.hpp");
}

BOOST_AUTO_TEST_CASE(if_on_a_staged_condition) {
  refuses("if (x > 0) x = 0;", "so if, while and ?: cannot test it; use kiln::select, kiln::cond or kiln::while_loop");
}

}  // namespace
