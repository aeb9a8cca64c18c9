// The dependencies between jobs, without running any: that they are right, and that finding them is cheap.
#include "specialise/jobs/history.hpp"

#include <boost/test/unit_test.hpp>
#include <map>
#include <random>
#include <set>

namespace kiln::test {
namespace {

using jobs::Region;
using jobs::Task;
using Serials = std::set<std::uint64_t>;

/// A history, and the jobs in it.
struct Ledger {
  Task& add(const std::vector<Region>& reads, const std::vector<Region>& writes) {
    const auto task = std::make_shared<Task>();
    task->serial = ++submitted;
    task->reads.assign(reads.begin(), reads.end());
    task->writes.assign(writes.begin(), writes.end());
    history.add(*unsettled.emplace(task->serial, task).first->second);
    return *task;
  }

  /// Gives the bytes that no job uses now.
  std::set<std::uintptr_t> settle(Task& task) {
    std::set<std::uintptr_t> freed;
    history.remove(task, [&](Region part) {
      for (std::uintptr_t byte = part.begin; byte < part.end; ++byte) freed.insert(byte);
    });
    task.settle();
    unsettled.erase(task.serial);
    return freed;
  }

  jobs::History history;
  std::map<std::uint64_t, std::shared_ptr<Task>> unsettled;
  std::uint64_t submitted = 0;
};

bool covers(const auto& regions, std::uintptr_t byte) {
  return std::ranges::any_of(regions, [&](Region region) { return region.begin <= byte && byte < region.end; });
}

/// Adds, finishes and settles random jobs, and holds each step against the definitions, byte by byte.
class RandomHistory {
 public:
  explicit RandomHistory(unsigned seed) : random_(seed) {}

  void play(int steps) {
    for (int step = 0; step < steps || !ledger_.unsettled.empty(); ++step) {
      if (step < steps && below(5) < 2) add();
      if (!ledger_.unsettled.empty())
        advance(*std::next(ledger_.unsettled.begin(), below(ledger_.unsettled.size()))->second);
    }
  }

 private:
  static constexpr std::uintptr_t size = 48;

  std::size_t below(std::size_t bound) { return random_() % bound; }

  Region region(std::size_t longest) {
    const std::uintptr_t begin = below(size);
    return {begin, std::min(size, begin + below(longest))};
  }

  [[nodiscard]] Task* last_writer(std::uintptr_t byte) const {
    Task* last = nullptr;
    for (const auto& [serial, task] : ledger_.unsettled) last = covers(task->writes, byte) ? task.get() : last;
    return last;
  }

  void add() {
    const std::vector reads = {region(size), region(4)};
    const std::vector writes = {region(below(6) == 0 ? size : 4)};
    Serials ancestors;
    Serials producers;
    for (std::uintptr_t byte = 0; byte < size; ++byte) {
      if (const Task* writer = last_writer(byte); writer != nullptr && covers(reads, byte))
        producers.insert(writer->serial);
      for (const auto& [serial, task] : ledger_.unsettled) {
        const bool after_write = covers(task->writes, byte) && (covers(reads, byte) || covers(writes, byte));
        if (!after_write && !(covers(task->reads, byte) && covers(writes, byte))) continue;
        ancestors.insert(serial);
        ancestors.insert(ancestors_[serial].begin(), ancestors_[serial].end());
      }
    }
    const Task* const writer = ledger_.history.a_writer_of(reads[0]);
    bool is_written = false;
    for (std::uintptr_t byte = reads[0].begin; byte < reads[0].end; ++byte) is_written |= last_writer(byte) != nullptr;
    BOOST_REQUIRE(is_written ? writer != nullptr && producers.contains(writer->serial) : writer == nullptr);

    const Task& task = ledger_.add(reads, writes);
    for (const std::uint64_t serial : producers) BOOST_REQUIRE(ledger_.unsettled.at(serial)->is_needed());
    ancestors_[task.serial] = ancestors;
    producers_[task.serial] = producers;
  }

  void advance(Task& task) {
    Serials found;
    for (const jobs::Node* node : task.ancestors()) found.insert(static_cast<const Task*>(node)->serial);
    Serials& expected = ancestors_[task.serial];
    std::erase_if(expected, [&](std::uint64_t serial) { return !ledger_.unsettled.contains(serial); });
    BOOST_REQUIRE(found == expected);
    const auto is_finished = [&](std::uint64_t serial) { return ledger_.unsettled.at(serial)->is_finished(); };
    BOOST_REQUIRE(task.is_ready() == std::ranges::all_of(expected, is_finished));
    if (task.is_ready() && !task.is_finished()) {
      finish(task);
    } else if (task.is_finished() && expected.empty()) {
      settle(task);
    }
  }

  /// Each error counts as thrown already, so that it reaches only those jobs that were added before it was settled.
  void finish(Task& task) {
    const auto has_failed = [&](std::uint64_t serial) { return failed_.contains(serial); };
    BOOST_REQUIRE((task.failure != nullptr) == std::ranges::any_of(producers_[task.serial], has_failed));
    if (!task.failure && below(12) == 0) {
      task.failure = std::make_shared<jobs::Failure>(jobs::Failure{nullptr, task.serial, true});
    }
    if (task.failure) failed_.insert(task.serial);
    task.finish();
  }

  void settle(Task& task) {
    const auto lasting = ledger_.history.lasting_results(task);
    std::set<std::uintptr_t> unused;
    for (std::uintptr_t byte = 0; byte < size; ++byte) {
      BOOST_REQUIRE(covers(lasting, byte) == (last_writer(byte) == &task));
      const auto uses = [&](const Task& user) { return covers(user.reads, byte) || covers(user.writes, byte); };
      const auto users = std::ranges::count_if(ledger_.unsettled, [&](const auto& job) { return uses(*job.second); });
      if (uses(task) && users == 1) unused.insert(byte);
    }
    BOOST_REQUIRE(ledger_.settle(task) == unused);
  }

  std::mt19937 random_;
  Ledger ledger_;
  std::map<std::uint64_t, Serials> ancestors_;
  std::map<std::uint64_t, Serials> producers_;
  Serials failed_;
};

/// The steps of adding and then settling the jobs of a pattern, which takes the ledger and a count.
std::size_t cost(void (*pattern)(Ledger&, std::uintptr_t), std::uintptr_t count) {
  Ledger ledger;
  pattern(ledger, count);
  for (const auto& [serial, task] : ledger.unsettled) {
    task->finish();
    static_cast<void>(ledger.history.lasting_results(*task));
    ledger.history.remove(*task, [](Region /*part*/) {});
    task->settle();
  }
  return ledger.history.steps();
}

void write_tiles(Ledger& ledger, std::uintptr_t n) {
  for (std::uintptr_t k = 0; k < n; ++k) ledger.add({}, {{k, k + 1}});
}
void read_whole(Ledger& ledger, std::uintptr_t n) {
  for (std::uintptr_t k = 0; k < n; ++k) ledger.add({{0, n}}, {});
}
void write_whole(Ledger& ledger, std::uintptr_t n) {
  for (std::uintptr_t k = 0; k < n; ++k) ledger.add({}, {{0, n}});
}
void read_windows(Ledger& ledger, std::uintptr_t n) {
  for (std::uintptr_t k = 0; k < n; ++k) ledger.add({{k / 2, k / 2 + n / 2}}, {});
}
void update_windows(Ledger& ledger, std::uintptr_t n) {
  for (std::uintptr_t k = 0; k < n; ++k) ledger.add({{k, k + n / 2}}, {{k, k + n / 2}});
}
void read_whole_and_write_tiles(Ledger& ledger, std::uintptr_t n) {
  for (std::uintptr_t k = 0; k < n; ++k) ledger.add({{0, n}}, {{k, k + 1}});
}

template <auto... Phases>
void in_turn(Ledger& ledger, std::uintptr_t n) {
  (Phases(ledger, n), ...);
}

BOOST_AUTO_TEST_SUITE(history)

BOOST_AUTO_TEST_CASE(random_jobs_follow_just_those_that_they_must) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    BOOST_TEST_CONTEXT("seed " << seed) { RandomHistory(seed).play(150); }
  }
}

// A cost of n log n grows by about 5 here, and a quadratic one by 16.
BOOST_AUTO_TEST_CASE(four_times_the_overlapping_jobs_take_about_four_times_the_steps) {
  const std::array patterns = {in_turn<write_tiles, read_whole>,
                               in_turn<read_whole, write_tiles>,
                               in_turn<write_whole, write_tiles>,
                               in_turn<read_windows>,
                               in_turn<write_tiles, read_windows, write_tiles>,
                               in_turn<update_windows, read_whole>,
                               in_turn<read_whole_and_write_tiles>};
  for (std::size_t k = 0; k < patterns.size(); ++k) {
    BOOST_TEST(cost(patterns[k], 2000) <= 6 * cost(patterns[k], 500), "pattern " << k);
  }
}

BOOST_AUTO_TEST_CASE(a_long_chain_of_joins_does_not_overflow_the_stack) {
  const auto first = std::make_shared<Task>();
  const auto other = std::make_shared<Task>();
  jobs::Jobs chain = first;
  for (int k = 0; k < 300'000; ++k) chain = join(chain, other);
  chain = nullptr;
  BOOST_TEST(!first->has_followers());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
