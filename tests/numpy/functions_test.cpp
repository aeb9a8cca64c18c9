// Each function of `kiln::np`, against NumPy. function_cases.py has the calls.
#include <map>

#include <kiln/detail/trace_numpy.hpp>
#include <kiln/numpy/products.hpp>

#include "tests/numpy/cases.hpp"
#include "tests/support/targets.hpp"

namespace kiln::test::oracle {
namespace {

namespace untyped = trace::numpy;

/// A case's arguments and options, in the forms that the untyped functions take.
class Given {
 public:
  Given(const Case& call, const trace::List& arguments) : all(arguments), options_(call.options) {
    if (options_.contains("axes") && !options_["axes"].is_null()) options_["axes"].get_to(axes);
  }

  const trace::Staged& operator[](std::size_t k) const { return all.at(k); }
  [[nodiscard]] const nlohmann::json& option(const char* name) const { return options_.at(name); }

  [[nodiscard]] trace::List from(std::ptrdiff_t first) const { return {all.begin() + first, all.end()}; }
  [[nodiscard]] trace::Staged shape() const { return trace::join_fields(from(1), users_line); }
  [[nodiscard]] ir::ScalarType type() const { return type_named(option("type")); }
  [[nodiscard]] untyped::Over over() const { return {axes, option("keepdims")}; }
  [[nodiscard]] untyped::Closeness closeness() const { return {option("rtol"), option("atol"), option("equal_nan")}; }

  [[nodiscard]] std::optional<int> axis() const {
    return option("axis").is_null() ? std::nullopt : std::optional(option("axis").get<int>());
  }

  /// `names` lists the enumeration's members, in their order.
  template <class Mode>
  [[nodiscard]] Mode mode(std::initializer_list<std::string> names) const {
    return static_cast<Mode>(std::ranges::find(names, option("mode").get<std::string>()) - names.begin());
  }

  [[nodiscard]] untyped::Overlap overlap() const { return mode<untyped::Overlap>({"full", "same", "valid"}); }

  const trace::List& all;
  std::vector<int> axes;

 private:
  const nlohmann::json& options_;
};

trace::Staged einsum_of_two(const Given& x) {
  const detail::Equation<2> equation(x.option("text").get<std::string>(), {x[0].rank(), x[1].rank()});
  return trace::products::einsum(x.all, equation.operands.data(), equation.result, users_line);
}

// clang-format off
#define KILN_CALL_AS(name, function, ...) {#name, [](const Given& x) { return untyped::function(__VA_ARGS__, users_line); }}
#define KILN_CALL(name, ...) KILN_CALL_AS(name, name, __VA_ARGS__)
#define KILN_ELEMENTWISE(name) KILN_CALL_AS(name, apply, untyped::Elementwise::name, x.all)
#define KILN_REDUCING(name) KILN_CALL(name, x[0], x.over())

const std::map<std::string, trace::Staged (*)(const Given&)> np_functions = {
    KILN_CALL(full, "np::full", x.shape(), x[0]),
    KILN_CALL(arange, x[0], x[1], x[2], x.type()),
    KILN_CALL(linspace, x[0], x[1], x[2], x.option("endpoint"), x.type()),
    KILN_CALL(eye, x[0], x[1], x[2], x[3]),
    KILN_CALL(tril, x[0], x[1]),
    KILN_CALL(triu, x[0], x[1]),
    KILN_CALL(diag, x[0], x[1]),
    KILN_CALL(meshgrid, x.all, x.mode<untyped::Indexing>({"xy", "ij"})),

    KILN_CALL(reshape, x[0], x.shape()),
    KILN_CALL(ravel, x[0]),
    KILN_CALL(transpose, x[0], x.axes),
    KILN_CALL(flip, x[0], x.axes),
    KILN_CALL(swapaxes, x[0], x.axes[0], x.axes[1]),
    KILN_CALL(moveaxis, x[0], x.axes, x.option("to").get<std::vector<int>>()),
    KILN_CALL(expand_dims, x[0], x.axes),
    KILN_CALL(squeeze, x[0], x.axes),
    KILN_CALL(broadcast_to, x[0], x.shape()),
    KILN_CALL(diagonal, x[0], x[1], x.axes[0], x.axes[1]),
    KILN_CALL(roll, x[0], x[1], x.axis()),
    KILN_CALL(take, x[0], x[1], x.axis()),
    KILN_CALL(take_along_axis, x[0], x[1], *x.axis()),
    KILN_CALL(concatenate, x.all, *x.axis()),
    KILN_CALL(stack, x.all, *x.axis()),
    KILN_CALL(split, x[0], x.option("sections"), *x.axis()),
    KILN_CALL(tile, x[0], x.shape()),
    KILN_CALL(repeat, x[0], x[1], x.axis()),
    KILN_CALL(pad, x[0], x.from(2), x.mode<untyped::Padding>({"constant", "edge", "reflect", "symmetric", "wrap"}), x[1]),

    KILN_ELEMENTWISE(where), KILN_ELEMENTWISE(maximum), KILN_ELEMENTWISE(minimum), KILN_ELEMENTWISE(clip),
    KILN_ELEMENTWISE(square), KILN_ELEMENTWISE(logaddexp), KILN_ELEMENTWISE(remainder), KILN_ELEMENTWISE(floor_divide),
    KILN_ELEMENTWISE(power),
    KILN_CALL(round, x[0], x.option("decimals")),
    KILN_CALL(isclose, x[0], x[1], x.closeness()),
    KILN_CALL(allclose, x[0], x[1], x.closeness()),

    KILN_REDUCING(sum), KILN_REDUCING(prod), KILN_REDUCING(min), KILN_REDUCING(max), KILN_REDUCING(argmin),
    KILN_REDUCING(argmax), KILN_REDUCING(any), KILN_REDUCING(all), KILN_REDUCING(count_nonzero), KILN_REDUCING(mean),
    KILN_REDUCING(logsumexp), KILN_REDUCING(norm), KILN_REDUCING(median),
    KILN_CALL_AS(var, variance, x[0], x.over(), x[1]),
    KILN_CALL_AS(std, standard_deviation, x[0], x.over(), x[1]),
    KILN_CALL_AS(trace, diagonal_sum, x[0], x[1], x.axes[0], x.axes[1]),
    KILN_CALL(quantile, x[0], x[1], x.over()),

    KILN_CALL(cumsum, x[0], x.axis()),
    KILN_CALL(cumprod, x[0], x.axis()),
    KILN_CALL(diff, x[0], x.option("order"), *x.axis()),
    KILN_CALL(softmax, x[0], x.axes),
    KILN_CALL(sort, x[0], *x.axis()),
    KILN_CALL(argsort, x[0], *x.axis()),
    KILN_CALL(top_k, x[0], x[1]),
    KILN_CALL(convolve, x[0], x[1], x.overlap()),
    KILN_CALL(correlate, x[0], x[1], x.overlap()),

    KILN_CALL(unique, x[0]),
    KILN_CALL(unique_counts, x[0]),
    KILN_CALL(searchsorted, x[0], x[1], x.mode<untyped::Side>({"left", "right"})),
    KILN_CALL(nonzero, x[0]),
    KILN_CALL(isin, x[0], x[1]),
    KILN_CALL(bincount, x[0], x.all.size() > 2 ? std::optional(x[2]) : std::nullopt, x[1]),
    KILN_CALL(histogram, x[0], x[1], x.from(2)),
    KILN_CALL(interp, x[0], x[1], x[2], x.from(3)),

    {"dot", [](const Given& x) { return trace::products::dot(x[0], x[1], users_line); }},
    {"outer", [](const Given& x) { return trace::products::outer(x[0], x[1], users_line); }},
    {"matmul", [](const Given& x) { return trace::products::matmul(x[0], x[1], users_line); }},
    {"einsum", einsum_of_two},
};
// clang-format on

#undef KILN_CALL_AS
#undef KILN_CALL
#undef KILN_ELEMENTWISE
#undef KILN_REDUCING

trace::Staged call_function(const Case& call, const trace::List& arguments) {
  return np_functions.at(call.name())(Given(call, arguments));
}

const std::vector<Case>& function_cases() {
  static const std::vector<Case> cases = read_cases("function_cases.jsonl");
  return cases;
}

BOOST_AUTO_TEST_SUITE(functions)

BOOST_AUTO_TEST_CASE(each_has_cases) {
  for (const auto& [name, call] : np_functions) {
    BOOST_TEST((std::ranges::find(function_cases(), name, &Case::function) != function_cases().end()), name);
  }
}

BOOST_AUTO_TEST_CASE(on_the_interpreter) { check_on_interpreter(function_cases(), call_function, "np::"); }

BOOST_AUTO_TEST_CASE(on_the_cpu) { check_compiled(function_cases(), call_function, {.target = Target::cpu}); }

BOOST_AUTO_TEST_CASE(on_cuda) {
  check_compiled(function_cases(), call_function, {.target = Target::cuda, .specialised = true, .choice = 1});
}

BOOST_AUTO_TEST_CASE(more_samples, *needs_large_run()) {
  for (std::size_t choice = 3; choice < 11; ++choice) {
    check_compiled(function_cases(), call_function,
                   {.target = compiled_targets.at(choice % 2), .specialised = choice % 4 < 2, .choice = choice});
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test::oracle
