// Reading and saving tuning files, and which of their entries a kernel follows.
#include <sys/resource.h>

#include <csignal>
#include <thread>

#include "specialise/jit/files.hpp"
#include "specialise/tuning/advice.hpp"
#include "tests/runtime/fixtures.hpp"

namespace kiln::test {
namespace {

using tuning::Entry;

/// What version_1.json holds. That file is as users have it, and must never change.
std::vector<Entry> sample_entries() {
  return {{{"0123456789abcdef0123456789abcdef",
            "cpu",
            "Intel(R) Xeon(R) Processor (family 6, model 207)",
            {{dynamic, 4096}, {7}}},
           {{{"recompute_limit", 192}}, {{"fold", {{"cpu.accumulators", 128}, {"cpu.task_work", 65536}}}, {"map"}}},
           "softmax.cpp:12",
           1.25},
          {{"fedcba9876543210fedcba9876543210", "cuda", "NVIDIA H200 (sm_90)", {}, false, true}, {}, "count.cpp:3"}};
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  BOOST_TEST_REQUIRE(text.find(from) != std::string::npos);
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

struct SampleFile {
  Folder folder;
  std::string path = folder.path() / "choices.json";
  std::string sample = jit::read_file(KILN_TUNING_SAMPLES "/version_1.json");

  void put(std::string_view text) const { BOOST_TEST_REQUIRE(jit::write_file(path, text)); }

  [[nodiscard]] bool holds(const std::vector<Entry>& expected) const {
    return std::ranges::equal(tuning::read_tuning(path).entries, expected, [](const Entry& a, const Entry& b) {
      return a.subject == b.subject && a.choices == b.choices;
    });
  }
};

BOOST_FIXTURE_TEST_SUITE(tuning_files, SampleFile)

BOOST_AUTO_TEST_CASE(version_1_opens_however_it_was_saved) {
  for (const std::string& text :
       {sample, "\xEF\xBB\xBF" + sample, replaced(sample, "\n", "\r\n"), replaced(sample, "\n", "\r"),
        replaced(sample, "\n", ""), replaced(sample, "  ", "\t"), "\n\n" + sample + "\n \n",
        replaced(sample, "65536", "6.5536e4"),
        replaced(sample, "\"checks\"", "\"why\": [\"caf\xC3\xA9\"], \"checks\"")}) {
    put(text);
    BOOST_TEST(holds(sample_entries()));
  }
}

BOOST_AUTO_TEST_CASE(saving_writes_version_1) {
  for (const Entry& entry : sample_entries()) tuning::save_entry(path, entry);
  BOOST_TEST(jit::read_file(path) == sample);
}

BOOST_AUTO_TEST_CASE(a_bad_file_gets_its_cause_and_is_never_overwritten) {
  std::string utf16 = "\xFF\xFE";
  for (const char letter : sample) utf16 += {letter, '\0'};
  const std::vector<std::pair<std::string, std::string>> cases = {
      {sample.substr(0, sample.size() / 2), "not valid JSON"},
      {replaced(sample, "  \"version\"", "<<<<<<< HEAD\n  \"version\""), "at line 3"},
      {utf16, "UTF-16"},
      {"[1, 2]", "not written by save_tuning"},
      {R"({"name": "a package"})", "not written by save_tuning"},
      {R"({"format": "kiln tuning", "version": 2, "entries": "elsewhere"})", "has version 2"},
      {replaced(sample, "\"version\": 1,", R"("version": 1, "entries": [],)"), "\"entries\" twice"},
      {replaced(sample, "\"target\": \"cuda\",", ""), "entries[1].target is missing"},
      {replaced(sample, "128", "\"128\""), "entries[0].kernels[0].schedule.cpu.accumulators is \"128\""},
      {replaced(sample, "128", "12.5"), "is 12.5, but it must be a whole number"},
      {replaced(sample, "128", "18446744073709551615"), "a whole number"},
      {replaced(sample, "4096", "-1"), "entries[0].sizes[0][1] is -1"},
      {replaced(sample, "\"kernels\": []", "\"kernels\": {}"), "is an object, but it must be a list"}};
  for (const auto& [text, cause] : cases) {
    put(text);
    BOOST_CHECK_EXCEPTION(tuning::read_tuning(path), Error, says({path, cause}));
    BOOST_CHECK_EXCEPTION(tuning::save_entry(path, sample_entries()[0]), Error, says({cause, "nothing was saved"}));
    BOOST_TEST(jit::read_file(path) == text);
  }
}

BOOST_AUTO_TEST_CASE(a_missing_or_empty_file_cannot_be_followed_but_can_be_saved_to) {
  BOOST_CHECK_EXCEPTION(tuning::read_tuning(path), Error, says({path, "No such file"}));
  BOOST_CHECK_EXCEPTION(tuning::read_tuning(folder.path()), Error, says({"Is a directory"}));
  BOOST_CHECK_EXCEPTION(tuning::save_entry(path + "/x.json", {}), Error, says({"cannot be written", "No such file"}));
  put("");
  BOOST_CHECK_EXCEPTION(tuning::read_tuning(path), Error, says({"is empty"}));
  tuning::save_entry(path, sample_entries()[0]);
  BOOST_TEST(holds({sample_entries()[0]}));
}

BOOST_AUTO_TEST_CASE(saving_replaces_only_the_choices_of_the_same_subject) {
  put(replaced(replaced(sample, "\"checks\"", R"("why": "mine", "checks")"), "\"version\"",
               R"("owner": 7, "version")"));
  std::vector<Entry> expected = sample_entries();
  expected[0].choices = {{}, {{"fold", {{"cpu.tile", 256}}}}};
  expected.insert(expected.end(), 2, expected[0]);
  expected[2].subject.device = "another";
  expected[3].subject.sizes[1] = {8};
  for (const std::size_t k : {0, 2, 3, 2}) tuning::save_entry(path, expected[k]);
  BOOST_TEST(holds(expected));
  const std::string text = jit::read_file(path);
  BOOST_TEST(text.find("\"owner\": 7") != std::string::npos);
  BOOST_TEST(text.find("mine") < text.find("count.cpp"));
}

BOOST_AUTO_TEST_CASE(a_write_that_is_cut_short_loses_nothing) {
  put(sample);
  rlimit before = {};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit little = {100, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &little);
  std::string message;
  try {
    tuning::save_entry(path, {});
  } catch (const Error& error) {
    message = error.what();
  }
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  BOOST_TEST(message.find("cannot be written") != std::string::npos);
  BOOST_TEST(jit::read_file(path) == sample);
  BOOST_TEST(folder.files().size() == 1U);
}

BOOST_AUTO_TEST_CASE(savers_at_once_all_get_in) {
  std::vector<std::jthread> savers;
  for (Index saver = 0; saver < 4; ++saver) {
    savers.emplace_back([this, saver] {
      for (Index turn = 0; turn < 5; ++turn) tuning::save_entry(path, {{"f", "cpu", "here", {{saver, turn}}}, {}});
    });
  }
  savers.clear();
  BOOST_TEST(tuning::read_tuning(path).entries.size() == 20U);
}

BOOST_AUTO_TEST_CASE(a_kernel_follows_the_nearest_entry_of_its_own_device) {
  const auto entry = [](const char* device, Index length, Index tile) {
    return Entry{{"f", "cpu", device, {{length}}}, {{{"cpu.tile", tile}}}};
  };
  tuning::TuningFile file = {"name", {entry("there", 1000, 1), entry("here", 1000, 2), entry("here", 3000, 3)}};
  const auto outcome = [&](const tuning::Subject& subject) {
    const tuning::Advice advice = advise(file, subject, {});
    return advice.choices.plan.empty() ? advice.notes.at(0) : std::to_string(advice.choices.plan.at("cpu.tile"));
  };
  const auto at = [&](Index length) { return outcome({"f", "cpu", "here", {{length}}}); };
  BOOST_TEST(at(1000) + at(250) + at(1500) + at(2000) + at(12000) + at(dynamic) == "222333");
  BOOST_TEST(at(12001).find("other sizes") != std::string::npos);
  BOOST_TEST(outcome({"f", "cpu", "new", {{1000}}}) ==
             "ignores \"name\": this function was tuned on another device: here; there");
  BOOST_TEST(outcome({"g", "cpu", "here", {{1000}}}).find("no entry for this function") != std::string::npos);
  BOOST_TEST(outcome({"f", "cpu", "here", {{1000}}, true, true}).find("fast_math") != std::string::npos);
  file.entries.push_back(entry("here", dynamic, 4));
  BOOST_TEST(at(1000) + at(12001) + at(dynamic) == "244");
}

BOOST_AUTO_TEST_CASE(an_unknown_knob_gets_a_note_and_a_bad_value_an_error) {
  const tuning::Subject subject = {"f", "cpu", "here", {}};
  tuning::TuningFile file = {"name", {{subject, {{}, {{"map", {{"cpu.tile", 8}, {"cpu.tyle", 9}}}}}}}};
  const tuning::Advice advice = advise(file, subject, {});
  BOOST_TEST((advice.choices.kernels.at(0).values == tuning::KnobValues{{"cpu.tile", 8}}));
  BOOST_TEST(advice.notes.back() == "ignores \"cpu.tyle\", since there is no such knob");
  file.entries[0].choices.kernels[0].values["cpu.tile"] = 0;
  BOOST_CHECK_EXCEPTION(advise(file, subject, {}), Error, says({"\"name\"", "entries[0]", "cpu.tile is 0"}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
