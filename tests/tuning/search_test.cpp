// The search, on a made-up plan of a fold and a map whose times are a formula, under a clock that only they advance.
#include "specialise/tuning/search.hpp"

#include <fmt/format.h>

#include <boost/test/unit_test.hpp>
#include <random>

namespace kiln::test {
namespace {

using tuning::Choices;
using tuning::KnobValues;

/// The knobs that the plan's code depends on.
struct MadeUpCode {
  Index recompute_limit;
  Index fold_tile;
  Index fold_accumulators;
  Index map_tile;
};

struct MadeUpMachine {
  std::function<double(const MadeUpCode&)> seconds = [](const MadeUpCode& /*code*/) { return 1.0; };
  std::function<bool(const MadeUpCode&)> is_wrong = [](const MadeUpCode& /*code*/) { return false; };
  std::function<bool(const MadeUpCode&)> fails_to_compile = is_wrong;
  std::vector<double> shares = {0.3, 0.7};
  double budget = 1e9;
  std::size_t compilers = 1;
  double now = 0;
  std::vector<TuneTrial> trials = {};

  tuning::SearchOutcome search();
};

class MadeUpCandidate final : public tuning::Candidate {
 public:
  MadeUpCandidate(MadeUpMachine& machine, const MadeUpCode& code)
      : Candidate(
            {fmt::format("{} {} {} {}", code.recompute_limit, code.fold_tile, code.fold_accumulators, code.map_tile),
             {"fold0_a_cpp_1", "map1_a_cpp_2"},
             {{"fold"}, {"lanes"}}}),
        machine_(machine),
        code_(code) {}

  void compile() override {
    if (machine_.fails_to_compile(code_)) throw CompileError("no such luck");
  }

  void check() override {
    if (machine_.is_wrong(code_)) throw Error("other results");
  }

  double time() override {
    const double seconds = machine_.seconds(code_);
    machine_.now += seconds;
    return seconds;
  }

  std::vector<double> shares() override { return machine_.shares; }

 private:
  MadeUpMachine& machine_;
  MadeUpCode code_;
};

tuning::SearchOutcome MadeUpMachine::search() {
  const auto knob = [](std::string_view name, std::vector<std::string_view> shapes, std::vector<Index> candidates) {
    kernels::Knob row = *kernels::find_knob(name);
    row.shapes = std::move(shapes);
    row.candidates = std::move(candidates);
    return row;
  };
  const std::vector knobs = {knob("cpu.tile", {}, {256, 1024, 4096}), knob("cpu.accumulators", {"fold"}, {32, 128}),
                             knob("cpu.lanes", {}, {64}), knob("recompute_limit", {}, {12})};
  const Schedule start = {.recompute_limit = 48, .cpu = {.tile = 1024, .accumulators = 64}};
  const auto plan = [&](const Choices& choices) {
    const Schedule whole = tuning::overridden(start, choices.plan);
    const auto own = [&](std::size_t k) {
      return choices.kernels.empty() ? whole.cpu : tuning::overridden(whole, choices.kernels.at(k).values).cpu;
    };
    return std::make_shared<MadeUpCandidate>(
        *this, MadeUpCode{whole.recompute_limit, own(0).tile, own(0).accumulators, own(1).tile});
  };
  return tuning::search({.plan = plan,
                         .knobs = knobs,
                         .schedule = start,
                         .clock = [&] { return now; },
                         .budget = budget,
                         .race_seconds = 10,
                         .compilers = compilers,
                         .on_trial = [&](const TuneTrial& trial, std::size_t /*left*/) { trials.push_back(trial); }},
                        plan({}));
}

Choices choices_of(KnobValues plan, KnobValues fold, KnobValues map) {
  return {std::move(plan), {{"fold", std::move(fold)}, {"map", std::move(map)}}};
}

/// The two kernels want different tiles, and one value is better than the default but not the best.
double with_four_gains(const MadeUpCode& code) {
  const double tiles = (code.fold_tile == 256 ? 0.5 : 1) * (code.map_tile == 4096  ? 0.5
                                                            : code.map_tile == 256 ? 0.75
                                                                                   : 1);
  return tiles * (code.fold_accumulators == 128 ? 0.5 : 1) * (code.recompute_limit == 12 ? 0.5 : 1);
}

Choices all_four_gains() {
  return choices_of({{"recompute_limit", 12}}, {{"cpu.tile", 256}, {"cpu.accumulators", 128}}, {{"cpu.tile", 4096}});
}

BOOST_FIXTURE_TEST_SUITE(tuning_search, MadeUpMachine)

BOOST_AUTO_TEST_CASE(each_kernel_gets_its_own_best_values_however_many_compile_at_once) {
  seconds = with_four_gains;
  for (const std::size_t count : {1, 2, 3, 16}) {
    compilers = count;
    const tuning::SearchOutcome outcome = search();
    BOOST_TEST((outcome.choices == all_four_gains()));
    BOOST_TEST(outcome.best->outline().code == "12 256 128 4096");
    BOOST_TEST(outcome.speedup == 16);
    BOOST_TEST(!outcome.out_of_time);
  }
}

BOOST_AUTO_TEST_CASE(it_tries_the_plan_and_then_the_slowest_kernel_and_no_code_twice) {
  const auto order = [&] {
    trials.clear();
    BOOST_TEST(search().choices.change_nothing());
    std::string text;
    for (const TuneTrial& trial : trials) text += fmt::format("{}:{} ", tuning::kind_of(trial.kernel), trial.value);
    return text;
  };
  BOOST_TEST(order() == ":12 map:256 map:4096 fold:32 fold:128 fold:256 fold:4096 ");
  shares = {0.99, 0.01};
  BOOST_TEST(order() == ":12 fold:32 fold:128 fold:256 fold:4096 ");
}

BOOST_AUTO_TEST_CASE(a_candidate_that_is_wrong_or_fails_is_never_timed_or_kept) {
  is_wrong = [](const MadeUpCode& code) { return code.map_tile == 4096; };
  fails_to_compile = [](const MadeUpCode& code) { return code.fold_accumulators == 128; };
  seconds = [&](const MadeUpCode& code) {
    BOOST_TEST((!is_wrong(code) && !fails_to_compile(code)));
    return with_four_gains(code);
  };
  const tuning::SearchOutcome outcome = search();
  BOOST_TEST((outcome.choices == choices_of({{"recompute_limit", 12}}, {{"cpu.tile", 256}}, {{"cpu.tile", 256}})));
  BOOST_TEST(outcome.failed == 2U);
  BOOST_TEST(std::ranges::count(trials, "other results", &TuneTrial::failure) == 1);
}

BOOST_AUTO_TEST_CASE(noise_does_not_pass_for_a_gain_nor_hide_a_large_one) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    const auto noise = [&] { return 1 + static_cast<double>(random() % 1000) / 2000; };
    seconds = [&](const MadeUpCode& code) { return noise() * (code.map_tile == 1024 ? 1 : 1.02); };
    BOOST_TEST(search().choices.change_nothing());
    seconds = [&](const MadeUpCode& code) { return noise() * (code.map_tile == 256 ? 0.6 : 1); };
    BOOST_TEST((search().choices.kernels.at(1).values == KnobValues{{"cpu.tile", 256}}));
  }
}

BOOST_AUTO_TEST_CASE(a_machine_that_speeds_up_favours_no_candidate) {
  double pace = 1;
  seconds = [&](const MadeUpCode& /*code*/) { return pace *= 0.95; };
  BOOST_TEST(search().choices.change_nothing());
}

BOOST_AUTO_TEST_CASE(a_gain_that_does_not_last_gives_the_default) {
  seconds = [&](const MadeUpCode& code) {
    const bool was_kept = std::ranges::any_of(trials, &TuneTrial::kept);
    return code.map_tile != 256 ? 1 : was_kept ? 1.1 : 0.5;
  };
  shares = {0, 1};
  is_wrong = [](const MadeUpCode& code) { return code.map_tile == 4096; };
  const tuning::SearchOutcome outcome = search();
  BOOST_TEST(std::ranges::any_of(trials, &TuneTrial::kept));
  BOOST_TEST((outcome.choices == choices_of({}, {}, {})));
  BOOST_TEST(outcome.best->outline().code == "48 1024 64 1024");
  BOOST_TEST(outcome.speedup == 1);
}

BOOST_AUTO_TEST_CASE(it_ends_within_any_budget_and_keeps_what_it_has_found) {
  seconds = with_four_gains;
  double last_speedup = 1;
  for (int limit = 1; limit < 600; limit += 7) {
    now = 0;
    budget = limit;
    const tuning::SearchOutcome outcome = search();
    BOOST_TEST(now <= budget);
    BOOST_TEST(outcome.speedup >= last_speedup);
    BOOST_TEST((outcome.out_of_time || outcome.choices == all_four_gains()));
    last_speedup = outcome.speedup;
  }
  BOOST_TEST(last_speedup == 16);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
