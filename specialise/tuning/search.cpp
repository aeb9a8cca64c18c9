#include "specialise/tuning/search.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>
#include <optional>
#include <set>

#include <kiln/error.hpp>

#include "specialise/jit/cores.hpp"

namespace kiln::tuning {
namespace {

using kernels::Knob;

/// A smaller gain is not worth another schedule, and cannot be told from where the code happens to lie in memory.
constexpr double least_gain = 1.03;

/// A race has at least so many pairs of turns, and goes on for so many times `race_seconds`.
struct RaceLength {
  std::size_t pairs;
  double times;
};

constexpr RaceLength short_race = {3, 1};
constexpr RaceLength long_race = {7, 4};
constexpr std::size_t most_pairs = 101;

/// For each pair of turns, the challenger's speed over the other's; ascending.
struct Ratios {
  std::vector<double> values;

  [[nodiscard]] double median() const { return values[(values.size() - 1) / 2]; }

  /// Whether the gain is large enough, and won so many pairs that tossing a coin would do so less than once in 100.
  [[nodiscard]] bool prove_gain() const {
    const auto pairs = static_cast<double>(values.size());
    const auto wins = static_cast<double>(std::ranges::count_if(values, [](double ratio) { return ratio > 1; }));
    return median() >= least_gain && wins >= pairs / 2 + 1.25 * std::sqrt(pairs);
  }
};

struct Move {
  std::optional<std::size_t> kernel;  ///< None for the whole plan.
  const Knob* knob;
  Index value;
};

struct Attempt {
  Move move;
  Choices choices;
  TuneTrial trial;
  std::shared_ptr<Candidate> candidate = {};

  /// Takes a step, unless one has failed before.
  void unless_failed(const std::function<void()>& step) {
    try {
      if (trial.failure.empty()) step();
    } catch (const Error& error) {
      trial.failure = error.what();
    }
  }
};

bool steers(const Knob& knob, const std::vector<std::string>& shapes) {
  return knob.shapes.empty() || std::ranges::find_first_of(knob.shapes, shapes) != knob.shapes.end();
}

std::vector<KernelChoices> kernels_of(const Candidate& candidate) {
  std::vector<KernelChoices> kernels;
  for (const std::string& name : candidate.outline().kernel_names) kernels.push_back({kind_of(name)});
  return kernels;
}

class Search {
 public:
  Search(const SearchSetup& setup, std::shared_ptr<Candidate> usual)
      : setup_(setup), usual_(std::move(usual)), outcome_{usual_, {}}, compile_seconds_(setup.compile_seconds) {
    const double start = setup_.clock();
    usual_->time();
    turn_seconds_ = setup_.clock() - start;
    seen_.insert(usual_->outline().code);
  }

  SearchOutcome run() && {
    // Choices for the whole plan may change which kernels there are, so they come first.
    try_all(moves_of_plan());
    outcome_.choices.kernels = kernels_of(*outcome_.best);
    try_all(moves_of_kernels());
    if (outcome_.best != usual_) {
      const Ratios ratios = race(*outcome_.best, *usual_, long_race);
      if (ratios.prove_gain()) {
        outcome_.speedup = ratios.median();
      } else {
        outcome_.best = usual_;
        outcome_.choices = {.kernels = kernels_of(*usual_)};
      }
    }
    return std::move(outcome_);
  }

 private:
  Ratios race(Candidate& challenger, Candidate& other, RaceLength length) const {
    const double end = setup_.clock() + length.times * setup_.race_seconds;
    Ratios ratios;
    while (ratios.values.size() < length.pairs || (ratios.values.size() < most_pairs && setup_.clock() < end)) {
      // Whoever goes second may find the caches warmer, so that alternates too.
      const bool challenger_starts = ratios.values.size() % 2 == 0;
      const double first = (challenger_starts ? challenger : other).time();
      const double second = (challenger_starts ? other : challenger).time();
      ratios.values.push_back(challenger_starts ? second / first : first / second);
      if (ratios.values.size() > 1 && std::ranges::max(ratios.values) < 0.8) break;  // It has clearly lost.
    }
    std::ranges::sort(ratios.values);
    return ratios;
  }

  [[nodiscard]] double cost_of(RaceLength length) const {
    const double pair = 2 * turn_seconds_;
    return std::clamp(length.times * setup_.race_seconds + pair, length.pairs * pair, most_pairs * pair);
  }

  /// Whether there is time for so many seconds of work, and then to prove a gain: against the best and the default.
  bool has_time_for(double seconds) {
    if (setup_.clock() + seconds + 2 * cost_of(long_race) > setup_.budget) outcome_.out_of_time = true;
    return !outcome_.out_of_time;
  }

  /// Whether more than the kernels' own code depends on a knob, as the planner's decisions or a module's preludes may.
  /// To find out, it is set for the plan, and set back for each kernel.
  [[nodiscard]] bool concerns_plan(const Knob& knob, Index value) const {
    const std::string name(knob.name);
    Choices choices = {{{name, value}}, kernels_of(*usual_)};
    for (KernelChoices& kernel : choices.kernels) kernel.values[name] = knob.get(setup_.schedule);
    try {
      return setup_.plan(choices)->outline().code != usual_->outline().code;
    } catch (const Error&) {
      return true;  // The move will fail in the same way, and be reported.
    }
  }

  std::deque<Move> moves_of_plan() {
    std::deque<Move> moves;
    for (const Knob& knob : setup_.knobs) {
      const auto is_steered = [&](const std::vector<std::string>& shapes) { return steers(knob, shapes); };
      if (std::ranges::none_of(usual_->outline().kernel_shapes, is_steered)) continue;
      const auto concerns = [&](Index value) { return has_time_for(0) && concerns_plan(knob, value); };
      if (std::ranges::none_of(knob.candidates, concerns)) continue;
      plan_knobs_.insert(&knob);
      for (const Index value : knob.candidates) moves.push_back({{}, &knob, value});
    }
    return moves;
  }

  std::deque<Move> moves_of_kernels() {
    if (!has_time_for(turn_seconds_)) return {};
    const std::vector<double> shares = outcome_.best->shares();
    std::vector<std::size_t> kernels(shares.size());
    std::iota(kernels.begin(), kernels.end(), 0);
    std::ranges::stable_sort(kernels, std::greater{}, [&](std::size_t kernel) { return shares[kernel]; });
    std::deque<Move> moves;
    for (const std::size_t kernel : kernels) {
      if (shares[kernel] < least_gain - 1) break;  // Even if it took no time, that would not show.
      // The knobs that are meant for this very shape are the likeliest to matter.
      for (const bool general : {false, true}) {
        for (const Knob& knob : setup_.knobs) {
          if (knob.shapes.empty() != general || plan_knobs_.contains(&knob)) continue;
          if (!steers(knob, outcome_.best->outline().kernel_shapes[kernel])) continue;
          for (const Index value : knob.candidates) moves.push_back({kernel, &knob, value});
        }
      }
    }
    return moves;
  }

  /// Plans the next moves, until there is one with new code for each compiler.
  std::vector<Attempt> next_attempts(std::deque<Move>& moves) {
    std::vector<Attempt> attempts;
    for (; !moves.empty() && attempts.size() < setup_.compilers; moves.pop_front()) {
      const Move& move = moves.front();
      const std::string name(move.knob->name);
      Attempt attempt = {move, outcome_.choices, {.kernel = "", .knob = name, .value = move.value}};
      if (move.kernel) attempt.trial.kernel = outcome_.best->outline().kernel_names[*move.kernel];
      (move.kernel ? attempt.choices.kernels[*move.kernel].values : attempt.choices.plan)[name] = move.value;
      attempt.unless_failed([&] { attempt.candidate = setup_.plan(attempt.choices); });
      if (attempt.candidate && !seen_.insert(attempt.candidate->outline().code).second) continue;
      const double racing = (attempts.size() + 1) * (turn_seconds_ + cost_of(short_race));
      if (!has_time_for(compile_seconds_ + racing)) break;
      attempts.push_back(std::move(attempt));
    }
    return attempts;
  }

  void compile(std::vector<Attempt>& attempts) {
    std::vector<std::function<void()>> jobs;
    for (Attempt& attempt : attempts) {
      jobs.emplace_back([&] { attempt.unless_failed([&] { attempt.candidate->compile(); }); });
    }
    const double start = setup_.clock();
    jit::run_on_all_cores(jobs);
    compile_seconds_ = std::max(setup_.clock() - start, compile_seconds_ / 2);  // These may have been in the cache.
  }

  /// The fastest of the attempts becomes the best, if it proves its gain. Other knobs that seemed to gain get another
  /// try, on top of it.
  void keep_fastest(std::vector<Attempt>& attempts, std::deque<Move>& moves) {
    std::vector<Attempt*> promising;
    for (Attempt& attempt : attempts) {
      if (attempt.trial.speed >= least_gain) promising.push_back(&attempt);
    }
    std::ranges::stable_sort(promising, std::greater{}, [](const Attempt* attempt) { return attempt->trial.speed; });
    const Attempt* kept = nullptr;
    for (Attempt* attempt : promising) {
      if (kept != nullptr) {
        if (attempt->move.knob != kept->move.knob || attempt->move.kernel != kept->move.kernel) {
          moves.push_front(attempt->move);
        }
      } else if (attempt == promising.front() || has_time_for(0)) {
        attempt->unless_failed([&] {
          const Ratios ratios = race(*attempt->candidate, *outcome_.best, long_race);
          attempt->trial.speed = ratios.median();
          attempt->trial.kept = ratios.prove_gain();
        });
        if (attempt->trial.kept) kept = attempt;
      }
    }
    if (kept == nullptr) return;
    outcome_.best = kept->candidate;
    outcome_.choices = kept->choices;
  }

  void try_all(std::deque<Move> moves) {
    while (!moves.empty() && !outcome_.out_of_time) {
      std::vector<Attempt> attempts = next_attempts(moves);
      compile(attempts);
      for (Attempt& attempt : attempts) {
        attempt.unless_failed([&] {
          attempt.candidate->check();
          attempt.trial.speed = race(*attempt.candidate, *outcome_.best, short_race).median();
        });
      }
      keep_fastest(attempts, moves);
      for (const Attempt& attempt : attempts) {
        ++outcome_.tried;
        if (!attempt.trial.failure.empty()) ++outcome_.failed;
        setup_.on_trial(attempt.trial, moves.size());
      }
    }
  }

  const SearchSetup& setup_;
  std::shared_ptr<Candidate> usual_;
  SearchOutcome outcome_;
  double compile_seconds_;
  double turn_seconds_ = 0;
  std::set<std::string> seen_;
  std::set<const Knob*> plan_knobs_;
};

}  // namespace

SearchOutcome search(const SearchSetup& setup, std::shared_ptr<Candidate> usual) {
  return Search(setup, std::move(usual)).run();
}

}  // namespace kiln::tuning
