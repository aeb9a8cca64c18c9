// What jobs compute, whichever devices run them: their arguments, their order, their failures and the host's memory.
#include <list>
#include <random>
#include <ranges>
#include <thread>

#include "tests/schedule/machine.hpp"

namespace kiln::test {
namespace {

/// Random jobs on overlapping parts of one array, beside plain loops that run them in order.
class RandomGraph {
 public:
  RandomGraph(Scheduler& scheduler, unsigned seed) : scheduler_(scheduler), random_(seed) { scramble(); }

  /// Without faults, it also waits for some jobs on the way. Gives what went wrong, if anything did.
  std::string play(int count, bool with_faults) {
    std::vector<std::pair<Job, bool>> jobs;
    for (int k = 0; k < count; ++k) {
      const auto [job, fails] = jobs.emplace_back(add_job(with_faults));
      if (with_faults || below(8) != 0) continue;
      job.wait();
      for (const std::size_t at : written_) {
        if (actual_[at] != expected_[at]) return "a wait did not bring back a result";
      }
    }
    std::ranges::shuffle(jobs, random_);
    for (const auto& [job, fails] : jobs) {
      if (throws(job) != fails) return fails ? "a job did not fail" : "a job failed";
    }
    for (std::size_t at = 0; at < size; ++at) {
      if (!spoiled_[at] && actual_[at] != expected_[at]) return "the results differ at " + std::to_string(at);
    }
    scramble();
    return "";
  }

  static constexpr std::size_t size = 1500;
  static constexpr std::size_t longest = 300;

 private:
  static bool throws(const Job& job) try {
    job.wait();
    return false;
  } catch (const EvaluationError&) {
    return true;
  }

  std::size_t below(std::size_t bound) { return random_() % bound; }

  void scramble() {
    std::ranges::generate(actual_, std::ref(random_));
    expected_ = actual_;
    spoiled_.assign(size, false);
  }

  /// Often on a grid, so that whole arrays meet too.
  std::size_t start(std::size_t length) { return below(2) == 0 ? below(5) * longest : below(size - length + 1); }

  Scheduler::Pinned somewhere() {
    const std::vector<DeviceInfo>& all = scheduler_.devices();
    return below(4) == 0 ? scheduler_.on(Target::automatic) : scheduler_.on(all[below(all.size())]);
  }

  [[nodiscard]] bool is_spoiled(std::size_t first, std::size_t length) const {
    return std::count(spoiled_.begin() + first, spoiled_.begin() + first + length, true) > 0;
  }

  void expect(std::size_t first, const Words& values, bool fails) {
    for (std::size_t at = first; const Word value : values) {
      written_.push_back(at);
      spoiled_[at] = fails;
      expected_[at++] = value;
    }
  }

  std::pair<Job, bool> add_job(bool with_faults) {
    const std::size_t length = below(2) == 0 ? longest : below(longest);
    const std::size_t x = start(length);
    const std::size_t y = start(length);
    const std::size_t z = below(3) == 0 ? x : start(length);
    const auto part = [&](std::size_t first) { return std::span(actual_).subspan(first, length); };
    const auto value = [&](std::size_t first) { return Words(&expected_[first], &expected_[first] + length); };
    written_.clear();
    bool fails = is_spoiled(x, length);
    switch (below(3)) {
      case 0: {
        fails = fails || is_spoiled(y, length);
        expect(z, mixed(value(x), value(y), 3), fails);
        return {z == x ? somewhere().submit(mix_, inout(part(x)), in(part(y)), 3)
                       : somewhere().submit(mix_, in(part(x)), in(part(y)), 3, out(part(z))),
                fails};
      }
      case 1: {
        // Both scalars are elements of the array.
        const std::size_t k = below(size);
        const std::size_t total = (z + length + below(size - length)) % size;
        Words sums = value(x);
        fails = fails || is_spoiled(k, 1);
        const Word sum = std::accumulate(sums.begin(), sums.end(), Word{0});
        for (Word& word : sums) word += expected_[k];
        expect(z, sums, fails);
        expect(total, {sum}, fails);
        return {somewhere().submit(split_, in(part(x)), in(actual_[k]), out(part(z)), out(actual_[total])), fails};
      }
      default: {
        const bool faults = with_faults && length > 0 && below(8) == 0;
        expect(z, value(x), fails || faults);
        return {somewhere().submit(shifted_, in(part(x)), faults ? 1 : 0, out(part(z))), fails || faults};
      }
    }
  }

  Scheduler& scheduler_;
  std::mt19937 random_;
  Words actual_ = Words(size);
  Words expected_;
  std::vector<bool> spoiled_;
  std::vector<std::size_t> written_;  ///< By the latest job.
  decltype(reify(mix)) mix_ = reify(mix);
  decltype(reify(split)) split_ = reify(split);
  decltype(reify(shifted)) shifted_ = reify(shifted);
};

struct Account {
  BOOST_HANA_DEFINE_STRUCT(Account, (Vector<Word>, entries), (Word, total));
};

/// Room for one job of a random graph, for two, and for all.
std::vector<DeviceInfo> tight_devices() {
  constexpr std::size_t job = 3 * RandomGraph::longest * sizeof(Word);
  return with_budgets({job, 2 * job + 100, 1 << 20, 2 * job});
}

BOOST_FIXTURE_TEST_SUITE(submitting, ThreeGpus)

BOOST_AUTO_TEST_CASE(random_graphs_give_the_results_of_running_in_order) {
  Scheduler scheduler(tight_devices());
  for (unsigned seed = 0; seed < 20; ++seed) {
    RandomGraph graph(scheduler, seed);
    for (const bool with_faults : {false, true, false}) {
      BOOST_TEST_INFO("seed " << seed);
      BOOST_TEST(graph.play(40, with_faults) == "");
    }
  }
  scheduler.wait();  // Every error has been thrown.
}

BOOST_AUTO_TEST_CASE(threads_submit_and_wait_at_once) {
  Scheduler scheduler(tight_devices());
  std::array<std::string, 4> problems;
  {
    std::vector<std::jthread> threads;
    for (std::string& problem : problems) {
      threads.emplace_back([&scheduler, &problem, seed = 100 + threads.size()] {
        RandomGraph graph(scheduler, seed);
        problem = graph.play(40, false);
        problem += graph.play(40, true);
      });
    }
  }
  for (const std::string& problem : problems) BOOST_TEST(problem == "");

  Words xs(1000, 1);
  Job last;
  for (int k = 0; k < 9; ++k) last = scheduler.on(Target::cuda, 2).submit(mix, inout(xs), in(xs), 1);
  std::array<Word, 4> seen = {};
  {
    std::vector<std::jthread> threads;
    for (Word& word : seen) threads.emplace_back([&] { last.wait(), word = xs.back(); });
  }
  for (const Word word : seen) BOOST_TEST(word == 512U);
}

BOOST_AUTO_TEST_CASE(every_kind_of_argument) {
  using Grid = Code<Matrix<int>>;
  const auto step = [](Grid m, Code<Vector<int>> column, Code<std::pair<int, double>> by) {
    return std::tuple(m + replicate(column, all, m.extent(1)) * get<0>(by), sum(m, 0), get<1>(by) * 2);
  };
  Scheduler scheduler;
  for (const DeviceInfo& device : {scheduler.devices().front(), scheduler.devices().back()}) {
    const Scheduler::Pinned there = scheduler.on(device);
    Matrix<int> m({2, 3}, {1, 2, 3, 4, 5, 6});
    int sums[3] = {};
    std::vector<int> flat(6);
    std::pair by = {1, 0.5};
    double twice = 0;
    there.submit(step, inout(m), in(std::list{10, 20}), in(by), out(sums), out(twice));
    there.submit(step, in(m), in(std::vector{1, 2}), std::pair(100, 0.0), out(view(flat, 2, 3)), out(std::span(sums)),
                 out(by.second));
    const Job last = there.submit(step, in(std::as_const(m)), in(to_device(std::array{0, 1})),
                                  in(std::tie(sums[0], twice)), out(std::tie(m, sums, twice)));
    last.wait();
    BOOST_TEST(last.device() == device);
    BOOST_TEST(flat == (std::vector{111, 112, 113, 224, 225, 226}));
    BOOST_TEST(m == Matrix<int>({2, 3}, {11, 12, 13, 59, 60, 61}));
    BOOST_TEST(std::vector(sums, sums + 3) == (std::vector{35, 37, 39}));
    BOOST_TEST(twice == 2.0);
  }
}

BOOST_AUTO_TEST_CASE(device_arrays_stay_where_they_are) {
  Scheduler scheduler;
  const auto xs = to_device(Words{1, 2, 3}, Stream(Target::cuda, 1));
  Words ys(3);
  for (const DeviceInfo& device : scheduler.devices()) scheduler.on(device).submit(mix, inout(xs), in(xs), 1);
  scheduler.submit(shifted, in(xs), 0, out(ys)).wait();
  BOOST_TEST(ys == Words(3, 32));
  BOOST_CHECK_THROW(scheduler.on(Target::cuda, 1).submit(shifted, inout(xs), 1).wait(), EvaluationError);
}

BOOST_AUTO_TEST_CASE(a_scalar_that_no_job_writes_is_read_at_once) {
  Scheduler scheduler;
  Words xs = {0};
  Word total = 0;
  for (Word k = 1; k <= 100; ++k) scheduler.submit(split, inout(xs), in(k), out(total));
  scheduler.wait();
  BOOST_TEST(xs[0] == 5050U);
  BOOST_TEST(total == 4950U);
}

BOOST_AUTO_TEST_CASE(plain_scalars_and_lazy_ranges_see_earlier_results) {
  Scheduler scheduler;
  const Scheduler::Pinned gpu = scheduler.on(Target::cuda);
  Words xs = {1, 2};
  Words ys(2);
  Word total = 0;
  int narrow = 1;
  gpu.submit(split, inout(xs), narrow, out(total));
  gpu.submit(mix, inout(xs), in(xs), total);
  gpu.submit(shifted, in(xs | std::views::reverse), 0, out(ys)).wait();
  BOOST_TEST(ys == (Words{11, 9}));

  gpu.submit(split, inout(ys), 0, out(total));
  double half = 0;
  scheduler.submit([](Code<double> x) { return x / 2; }, total, out(half)).wait();
  BOOST_TEST(half == 10.0);
  gpu.submit(split, in(xs), 0, out(std::span(ys).first(1)), out(total));
  BOOST_CHECK_THROW(gpu.submit(shifted, inout(xs), total), ShapeError);
}

BOOST_AUTO_TEST_CASE(after_a_wait_the_memory_is_the_users) {
  Scheduler scheduler;
  const Scheduler::Pinned gpu = scheduler.on(Target::cuda, 1);
  Words xs = {1, 2};
  Words middle(2);
  Words zs(2);
  const auto twice = [&] {
    gpu.submit(mix, in(xs), in(xs), 1, out(middle));
    gpu.submit(mix, in(middle), in(middle), 1, out(zs)).wait();
  };
  twice();
  BOOST_TEST(middle == (Words{3, 3}), "what a job depends on comes back with it");
  xs[0] = 5;
  twice();
  BOOST_TEST(zs == (Words{14, 14}), "no stale copy of an argument is read");
  middle = {8, 9};
  gpu.submit(shifted, in(middle), 0, out(zs));
  scheduler.wait();
  BOOST_TEST(zs == (Words{8, 9}), "nor of a result");
  BOOST_TEST(middle == (Words{8, 9}), "and nothing is written back later");
}

BOOST_AUTO_TEST_CASE(a_failure_reaches_only_those_that_need_its_results) {
  Scheduler scheduler;
  for (const DeviceInfo& device : scheduler.devices()) {
    Words a = {1, 2};
    Words b(2);
    Words c = {7, 7};
    Words d(2);
    const Job failing = scheduler.on(device).submit(shifted, in(a), 5, out(b));
    const Job reader = scheduler.submit(shifted, in(b), 0, out(c));
    const Job overwriter = scheduler.submit(mix, inout(a), in(a), 1);
    const Job replacer = scheduler.submit(shifted, in(a), 0, out(b));
    replacer.wait();
    const Job late_reader = scheduler.submit(shifted, in(c), 0, out(d));
    for (const Job& job : {late_reader, reader, failing, failing}) {
      BOOST_CHECK_EXCEPTION(job.wait(), EvaluationError, says({"machine.hpp:"}));
    }
    overwriter.wait();
    BOOST_TEST(failing.device() == device);
    BOOST_CHECK_THROW(reader.device(), EvaluationError);
    BOOST_TEST(b == (Words{3, 3}));
    BOOST_TEST(c == (Words{7, 7}), "a job that did not run writes nothing");
    scheduler.submit(shifted, in(c), 0, out(d)).wait();
    BOOST_TEST(d == c, "an error that has been thrown is over");
  }
  scheduler.wait();
}

BOOST_AUTO_TEST_CASE(waiting_for_all_throws_the_earliest_error_once) {
  Scheduler scheduler;
  Words a = {1, 2};
  Words b(2);
  Words c(2);
  scheduler.on(Target::cuda).submit(mix, in(a), in(a), 1, out(b));
  scheduler.on(Target::cpu).submit(shifted, in(std::span(a).first(1)), 0, out(b));
  const Job second = scheduler.submit(shifted, in(a), 9, out(c));
  BOOST_CHECK_EXCEPTION(scheduler.wait(), ShapeError, says({"jobs_test.cpp:", "[2]", "[1]"}));
  BOOST_TEST(b == (Words{3, 3}), "a job of the wrong shape loses nothing");
  scheduler.wait();
  BOOST_CHECK_THROW(second.wait(), EvaluationError);
}

BOOST_AUTO_TEST_CASE(bad_submissions_are_refused) {
  Scheduler scheduler;
  Words xs(4);
  BOOST_CHECK_EXCEPTION(scheduler.submit(split, in(xs), 1, out(xs), out(xs[3])), Error, says({"overlap"}));
  BOOST_CHECK_THROW(scheduler.submit(mix, inout(xs), in(xs), -1), StagingError);
  BOOST_CHECK_EXCEPTION(scheduler.submit(decltype(compile(shifted))(), inout(xs), 0), Error, says({"empty"}));
  BOOST_CHECK_EXCEPTION(Job().wait(), Error, says({"empty"}));
  BOOST_CHECK_EXCEPTION(Scheduler(std::vector<DeviceInfo>()), DeviceError, says({"at least one"}));
  BOOST_CHECK_EXCEPTION(Scheduler({devices()[0], devices()[0]}), DeviceError, says({"twice"}));
  BOOST_CHECK_EXCEPTION(Scheduler({{.target = Target::cuda, .ordinal = 3}}), DeviceError, says({"no GPU 3"}));
}

BOOST_AUTO_TEST_CASE(the_destructor_waits_and_leaves_nothing) {
  Words xs(5000, 1);
  Words ys(5000);
  Job failing;
  const auto work = [&] {
    Scheduler scheduler;
    for (int k = 0; k < 6; ++k) scheduler.on(Target::cuda, k % 3).submit(mix, inout(xs), in(xs), 1);
    failing = scheduler.on(Target::cuda, 0).submit(shifted, in(xs), 1, out(ys));
  };
  const auto held = [&] {
    BOOST_CHECK_THROW(failing.wait(), EvaluationError);
    failing = {};
    trim_memory();
    return simt::resources();
  };
  work();
  BOOST_TEST(xs == Words(5000, 64));
  const simt::Resources with_code_loaded = held();
  work();
  BOOST_TEST((held() == with_code_loaded));
}

BOOST_AUTO_TEST_CASE(each_driver_call_may_fail) {
  Scheduler scheduler(with_budgets({1 << 20, 1 << 20}));
  const auto attempt = [&] {
    Words xs = {1, 2};
    scheduler.on(Target::cuda, 0).submit(mix, inout(xs), in(xs), 2);
    scheduler.on(Target::cuda, 1).submit(mix, inout(xs), in(xs), 2).wait();
    BOOST_TEST(xs == (Words{13, 14}));
  };
  attempt();
  int errors = 0;
  for (std::size_t skipped = 0;; ++skipped) {
    simt::fail_call(skipped);
    try {
      attempt();
    } catch (const DeviceError&) {
      ++errors;
    }
    if (simt::cancel_failure()) break;
    attempt();
  }
  BOOST_TEST(errors > 10);
}

BOOST_AUTO_TEST_CASE(a_struct_of_arrays_is_one_argument_or_one_for_each_member) {
  const auto post = reify([](Code<Account> account) {
    const auto [entries, total] = account;
    return make<Account>(entries + total, sum(entries));
  });
  Account account = {Vector<Word>({2}, {1, 2}), 10};
  Words entries(2);
  Word total = 0;
  Scheduler scheduler;
  scheduler.on(Target::cuda).submit(post, inout(account));
  scheduler.on(Target::cpu).submit(post, inout(account));
  scheduler.on(Target::cuda).submit(post, in(account), out(entries), out(total)).wait();
  BOOST_TEST(agrees(account, {Vector<Word>({2}, {14, 15}), 23}));
  BOOST_TEST(entries == (Words{37, 38}));
  BOOST_TEST(total == 29U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
