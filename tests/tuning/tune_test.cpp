// `tune` on real kernels, and kernels that follow a file. Which candidate wins is the machine's affair, so the files
// here are given their choices.
#include <kiln/tune.hpp>

#include <cmath>
#include <limits>
#include <sstream>

#include <kiln/kiln.hpp>

#include "specialise/generator/compile.hpp"
#include "specialise/runtime/devices.hpp"
#include "specialise/runtime/embedded/embedded.hpp"
#include "specialise/tuning/comparison.hpp"
#include "specialise/tuning/test_bed.hpp"
#include "tests/runtime/fixtures.hpp"

namespace kiln::test {
namespace {

using Ints = Code<Vector<int>>;

constexpr auto less_total = [](Ints xs, Ints ys) { return xs - sum(xs * ys + xs * ys); };

// clang-format off
constexpr auto less_total_moved = [](Ints xs, Ints ys) {
  const auto products = xs * ys;
  const auto again = xs * ys;
  return xs - sum(products + again);
};
// clang-format on

bool has_line(const std::vector<std::string>& lines, std::string_view words) {
  return std::ranges::any_of(lines, [&](const std::string& line) { return line.find(words) != std::string::npos; });
}

struct TuningFixture {
  static constexpr Index length = 1000;

  Setting no_default_file{"KILN_TUNING", std::nullopt};
  Folder folder;
  std::string path = folder.path() / "choices.json";
  std::vector<int> xs = counting<int>(length);
  std::vector<int> ones = std::vector<int>(length, 1);
  Vector<int> expected = Vector<int>({length}, counting<int>(length, -999 * 1000));

  /// Saves the entry that `tune` makes for `less_total`, with these values for its fold.
  tuning::Entry save_with(const Options& options, tuning::KnobValues values) {
    save_tuning(path, tune({.options = options, .budget = {}, .progress = nullptr}, less_total, xs, ones));
    tuning::Entry entry = tuning::read_tuning(path).entries.back();
    entry.choices.kernels.at(0).values = std::move(values);
    tuning::save_entry(path, entry);
    return entry;
  }
};

BOOST_FIXTURE_TEST_SUITE(tuning_kernels, TuningFixture)

BOOST_AUTO_TEST_CASE(every_candidate_agrees_and_the_saved_file_gives_the_same_code) {
  const auto total = [](Ints values, Code<int> scale) { return sum(values * scale); };
  for_each(compiled_targets, [&](Options options) {
    const auto on_device = to_device(xs, options.target);
    std::ostringstream progress;
    std::vector<std::string> failures;
    const auto kernel = tune({.options = options,
                              .budget = std::chrono::hours(1),
                              .per_candidate = {},
                              .progress = &progress,
                              .on_trial = [&](const TuneTrial& trial) { failures.push_back(trial.failure); }},
                             total, on_device, 2);
    BOOST_TEST(kernel(xs, 2) == 999 * 1000);
    BOOST_TEST(std::ranges::equal(to_host(on_device), xs));
    BOOST_TEST(!failures.empty());
    for (const std::string& failure : failures) BOOST_TEST(failure == "");
    BOOST_TEST(progress.str().find("kiln: tuned tune_test.cpp:") != std::string::npos);
    BOOST_TEST(has_line(kernel.report().tuning, "tuned on "));

    save_tuning(path, kernel);
    options.tuning = path;
    BOOST_TEST(specialise(total, {length}, options).source() == kernel.source());
  });
  BOOST_TEST(tuning::read_tuning(path).entries.size() == 2U);
}

BOOST_AUTO_TEST_CASE(a_file_steers_one_kernel_and_the_caches_tell) {
  const auto untuned = specialise(less_total, {length, length}, {.target = Target::cuda}).report();
  save_with({.target = Target::cuda}, {{"cuda.threads", 64}});
  const auto kernel = specialise(less_total, {length, length}, {.target = Target::cuda, .tuning = path});
  BOOST_TEST(difference(kernel(xs, ones), expected) == "");
  BOOST_TEST(kernel.report().shapes.at(0).find("of 64 threads") != std::string::npos);
  BOOST_TEST(kernel.report().shapes.at(1) == untuned.shapes.at(1));
  BOOST_TEST(has_line(kernel.report().tuning, "has cuda.threads = 64"));

  const Report again = specialise(less_total, {length, length}, {.target = Target::cuda}).report();
  BOOST_TEST((again.shapes == untuned.shapes && again.tuning.empty()));
  save_with({.target = Target::cuda}, {});
  BOOST_TEST(specialise(less_total, {length, length}, {.target = Target::cuda, .tuning = path}).report().shapes ==
             untuned.shapes);

  const auto elsewhere = specialise(less_total, {length, length}, {.target = Target::cpu, .tuning = path});
  BOOST_TEST(has_line(elsewhere.report().tuning, "tuned on another device"));
  BOOST_TEST(elsewhere.source() == specialise(less_total, {length, length}, on_cpu).source());
}

BOOST_AUTO_TEST_CASE(choices_survive_moved_lines_and_serve_all_sizes) {
  tuning::Entry entry = save_with(on_cpu, {{"cpu.accumulators", 8}});
  const Setting by_default("KILN_TUNING", path);
  const auto moved = compile(less_total_moved, on_cpu);
  BOOST_TEST(difference(moved(xs, ones), expected) == "");
  BOOST_TEST(has_line(moved.report().tuning, "has cpu.accumulators = 8"));
  const auto changed = reify([](Ints a, Ints b) { return a - sum(a * b + a * a); });
  BOOST_TEST(tuning::function_hash(*changed.ir()) != entry.subject.function);

  entry.choices.kernels.at(1).kind = "sort";
  tuning::save_entry(path, entry);
  const Report report = specialise(less_total, {length, length}, on_cpu).report();
  BOOST_TEST((has_line(report.tuning, "other kernels") && !has_line(report.tuning, "accumulators")));
}

BOOST_AUTO_TEST_CASE(an_embedded_kernel_is_tuned_on_the_tuned_device_alone) {
  const auto total = reify([](Ints values) { return sum(values); });
  const std::string function = tuning::function_hash(*total.ir());
  const tuning::Entry entry = {tuning::subject_of(function, {{length}}, on_cpu, model_of(runtime::host())),
                               {{}, {{"fold", {{"cpu.accumulators", 8}}}}}};
  runtime::Package package = generator::build_package(
      *total.ir(), {"total", {{{dynamic}}}, {}, {}, tuning::TuningFile{"file", {entry}}, function});
  const auto loaded = [&] {
    return Kernel<int(Vector<int>)>({std::make_shared<runtime::Embedded>(runtime::unpack(runtime::pack(package)))});
  };
  const auto here = loaded();
  package.cpu.at(0).device = "another";
  const auto elsewhere = loaded();
  BOOST_TEST(has_line(here.report().tuning, "has cpu.accumulators = 8"));
  BOOST_TEST(has_line(elsewhere.report().tuning, "tuned on another device"));
  BOOST_TEST(here.source() != elsewhere.source());
  BOOST_TEST((here(xs) == 499'500 && elsewhere(xs) == 499'500));
}

BOOST_AUTO_TEST_CASE(the_test_bed_refuses_other_results) {
  const auto right = specialise(less_total, {length, length}, on_cpu);
  const auto wrong = specialise([](Ints a, Ints b) { return min(a * b, 998) - 999'000; }, {length, length}, on_cpu);
  const auto compiled = [](const auto& kernel) -> auto& {
    return dynamic_cast<const runtime::Compiled&>(*kernel.erased().executable);
  };
  const std::tuple arguments = {detail::view_of(xs), detail::view_of(ones)};
  Vector<int> result;
  const tuning::TestBed bed(compiled(right), runtime::host().default_queue(), detail::bind(arguments),
                            detail::bind<true>(result));
  bed.check(compiled(right), 0);
  BOOST_CHECK_EXCEPTION(bed.check(compiled(wrong), 1e9), Error, says({"element 999 has -998002, not -998001"}));
}

BOOST_AUTO_TEST_CASE(floating_results_may_differ_by_rounding_at_any_scale) {
  const auto agree = [](std::vector<float> a, std::vector<float> b, double tolerance = 256) {
    const auto operand = [](std::vector<float>& values) { return detail::Marshal::operand(detail::view_of(values)); };
    return tuning::mismatch(operand(a), operand(b), tolerance).empty();
  };
  constexpr float infinity = std::numeric_limits<float>::infinity();
  for (const float scale : {1e-20F, 1.0F, 1e20F}) {
    BOOST_TEST(agree({scale * 1.00001F, scale * 1e-6F, NAN, infinity}, {scale, 0, -NAN, infinity}));
    BOOST_TEST(!agree({scale * 1.001F, infinity}, {scale, infinity}));
    BOOST_TEST(!agree({scale * 1.0000002F}, {scale}, 0));
    BOOST_TEST(!agree({NAN}, {scale}));
    BOOST_TEST(!agree({scale}, {infinity}));
  }
}

BOOST_AUTO_TEST_CASE(mistakes_and_faults_are_errors) {
  const TuneOptions quiet = {.options = on_cpu, .progress = nullptr};
  BOOST_CHECK_THROW(tune(quiet, less_total, xs, std::vector<int>(3)), ShapeError);
  BOOST_CHECK_THROW(tune(quiet, [](Ints values, Code<Index> i) { return values[i]; }, xs, length), EvaluationError);
  BOOST_CHECK_EXCEPTION(tune({.tolerance = -1}, less_total, xs, ones), Error, says({"tolerance is -1"}));
  BOOST_CHECK_EXCEPTION(save_tuning(path, specialise(less_total, {length, length}, on_cpu)), Error,
                        says({"one that tune returned"}));
  BOOST_CHECK_EXCEPTION(compile(less_total, {.target = Target::cpu, .tuning = path}), Error, says({path, "No such"}));

  const Setting interpreted("KILN_TARGET", "reference");
  const auto kernel = tune(less_total, xs, ones);
  BOOST_TEST(difference(kernel(xs, ones), expected) == "");
  save_tuning(path, kernel);
  BOOST_TEST(folder.files().empty());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
