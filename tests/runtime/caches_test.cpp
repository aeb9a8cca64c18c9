// The caches, the host compiler, and what a run leaves in files.
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <set>

#include "specialise/jit/compilers.hpp"
#include "specialise/jit/disk_cache.hpp"
#include "specialise/jit/files.hpp"
#include "specialise/jit/memory_cache.hpp"
#include "tests/runtime/fixtures.hpp"
#include "tests/runtime/programs.hpp"
#include "tests/support/companion.hpp"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;

constexpr int compiled = 0;
constexpr int found = 10;

/// An empty cache for the CPU target.
struct FreshCache {
  Folder folder;
  Setting cache{"KILN_CACHE_DIR", folder.path()};
  Setting target{"KILN_TARGET", "cpu"};
};

pid_t start_probe(const fs::path& output = "/dev/null") {
  std::string path = companion("runtime/runtime-probe");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, output.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  pid_t child = 0;
  const int failure =
      posix_spawn(&child, path.c_str(), &actions, nullptr, std::array<char*, 2>{path.data()}.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  BOOST_REQUIRE(failure == 0);
  return child;
}

int status_of(pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

int probe() { return status_of(start_probe()); }

std::string key_of(int serial) { return jit::cache_key(std::to_string(serial), {}, "", ""); }

void write_script(const fs::path& path, const std::string& body) {
  BOOST_REQUIRE(jit::write_file(path, "#!/bin/sh\n" + body));
  fs::permissions(path, fs::perms::owner_all);
}

BOOST_FIXTURE_TEST_SUITE(caches, FreshCache)

BOOST_AUTO_TEST_CASE(the_key_has_all_that_matters) {
  const std::vector<std::string> flags = {"-a", "-b"};
  const std::vector<std::string> joined = {"-a-b"};
  const std::set keys = {jit::cache_key("source", flags, "g++", "zen"), jit::cache_key("sourcE", flags, "g++", "zen"),
                         jit::cache_key("source", joined, "g++", "zen"), jit::cache_key("source", flags, "c++", "zen"),
                         jit::cache_key("source", flags, "g++", "atom")};
  BOOST_TEST(keys.size() == 5);
  BOOST_TEST(!jit::cpu_model().empty());
}

BOOST_AUTO_TEST_CASE(a_capture_an_option_or_a_compiler_is_a_miss) {
  const auto adding = [](int k) { return [k](Ints xs) { return xs + k; }; };
  BOOST_TEST(!compile(adding(1)).report().from_cache);
  BOOST_TEST(compile(adding(1)).report().from_cache);
  BOOST_TEST(run(adding(2), std::vector{1}) == vector_of({3}));
  BOOST_TEST(!compile(adding(1), {.fast_math = true}).report().from_cache);

  const Folder tools;
  write_script(tools.path() / "my c++", "exec c++ \"$@\"");
  const Setting compiler("KILN_CXX", tools.path() / "my c++");
  BOOST_TEST(!compile(adding(1)).report().from_cache);
  const std::string before = jit::HostCompiler().identity();
  write_script(tools.path() / "my c++", "exec c++ -O1 \"$@\"");
  BOOST_TEST(jit::HostCompiler().identity() != before);
}

BOOST_AUTO_TEST_CASE(racing_writers_leave_one_entry_for_later_processes) {
  std::array<pid_t, 8> children = {};
  for (pid_t& child : children) child = start_probe();
  for (const pid_t child : children) BOOST_TEST(std::set({compiled, found}).contains(status_of(child)));
  BOOST_REQUIRE(folder.files().size() == 1);
  BOOST_TEST((fs::status(folder.files()[0]).permissions() == (fs::perms::owner_read | fs::perms::owner_write)));
  BOOST_TEST(probe() == found);

  fs::resize_file(folder.files()[0], fs::file_size(folder.files()[0]) / 2);
  BOOST_TEST(probe() == compiled);
  BOOST_TEST(probe() == found);
}

BOOST_AUTO_TEST_CASE(a_damaged_or_foreign_entry_is_not_found) {
  const jit::DiskCache disk(folder.path() / "new" / "cache", 1 << 20);
  const std::string bytes(1000, 'x');
  const fs::path path = disk.store(key_of(0), bytes).path;
  BOOST_TEST((fs::status(path.parent_path()).permissions() == fs::perms::owner_all));
  BOOST_TEST(disk.find(key_of(0))->bytes == bytes);
  const std::string whole = jit::read_file(path);
  std::string flipped = whole;
  flipped[500] ^= 1;
  const std::string another = jit::read_file(disk.store(key_of(1), bytes).path);
  for (const std::string& damaged : {std::string(), whole.substr(0, 516), flipped, another}) {
    BOOST_REQUIRE(jit::write_file(path, damaged));
    BOOST_TEST(!disk.find(key_of(0)));
  }
  fs::permissions(disk.store(key_of(0), bytes).path, fs::perms::others_write, fs::perm_options::add);
  BOOST_TEST(!disk.find(key_of(0)));
  fs::permissions(path.parent_path(), fs::perms::all);
  BOOST_TEST(disk.find(key_of(1))->path.empty());
}

BOOST_AUTO_TEST_CASE(the_least_recently_used_entries_go) {
  const jit::DiskCache disk(folder.path(), 10'000);
  const auto age = [&](const fs::path& path) {
    fs::last_write_time(path, fs::last_write_time(path) - std::chrono::hours(2));
  };
  const fs::path draft = folder.path() / (key_of(99) + ".kiln.abcdef");
  BOOST_REQUIRE(jit::write_file(draft, "half"));
  BOOST_REQUIRE(jit::write_file(folder.path() / "notes.txt", std::string(20'000, 'x')));
  for (int serial = 0; serial < 10; ++serial) {
    for (const fs::path& file : folder.files()) age(file);
    BOOST_TEST(!disk.store(key_of(serial), std::string(3000, 'x')).path.empty());
    BOOST_TEST(disk.find(key_of(0)).has_value());
  }
  BOOST_TEST(disk.find(key_of(8)).has_value());
  BOOST_TEST(!disk.find(key_of(7)));
  BOOST_TEST(folder.files().size() == 4);
  BOOST_TEST(fs::exists(folder.path() / "notes.txt"));
  BOOST_TEST(!fs::exists(draft));
}

BOOST_AUTO_TEST_CASE(a_folder_that_cannot_be_written_costs_only_speed) {
  BOOST_REQUIRE(jit::write_file(folder.path() / "file", ""));
  const Setting blocked("KILN_CACHE_DIR", folder.path() / "file" / "cache");
  // Both come through one descriptor number, and must not be taken for each other.
  const auto first = compile([](Ints xs) { return xs + 1; }), second = compile([](Ints xs) { return xs + 2; });
  BOOST_TEST(first(std::vector{0}) == vector_of({1}));
  BOOST_TEST(second(std::vector{0}) == vector_of({2}));
}

BOOST_AUTO_TEST_CASE(memory_keeps_a_bounded_number) {
  jit::MemoryCache memory(2, 100);
  const auto was_there = [&](std::uint64_t program, std::size_t bytes = 1) {
    const auto make = [&] {
      return std::make_shared<runtime::Compiled>(
          runtime::Compiled::Parts{.plan = {}, .source = std::string(bytes, 'x')});
    };
    return memory.find_or_make({{0, program}, {}, {}, ""}, make).was_there;
  };
  BOOST_TEST((std::array{was_there(1), was_there(2), was_there(1), was_there(3), was_there(1), was_there(2)} ==
              std::array{false, false, true, false, true, false}));
  BOOST_TEST((std::array{was_there(4, 100), was_there(4), was_there(2)} == std::array{false, true, false}));
}

BOOST_AUTO_TEST_CASE(a_missing_or_failing_compiler_is_an_error) {
  const Setting no_cxx("CXX", std::nullopt);
  {
    const Setting unnamed("KILN_CXX", std::nullopt);
    const Setting path("PATH", "");
    BOOST_CHECK_EXCEPTION(compile(total), CompileError, says({"install g++"}));
  }
  {
    const Setting missing("KILN_CXX", "no-such-compiler");
    BOOST_CHECK_EXCEPTION(compile(total), CompileError, says({"KILN_CXX", "no-such-compiler"}));
  }
  const Folder scratch;
  const Setting temporary("TMPDIR", scratch.path());
  {
    const Setting failing("KILN_CXX", "c++ -include no-such-header.h");
    BOOST_CHECK_EXCEPTION(compile(total), CompileError, says({"status 1", "no-such-header.h"}));
  }
  BOOST_TEST(run(total, std::vector{1, 2}) == 3);
  BOOST_TEST(fs::is_empty(scratch.path()));
}

BOOST_AUTO_TEST_CASE(a_profile_and_a_quiet_exit) {
  for (const char* name : {"cpu", "cuda"}) {
    const Folder output;
    const Setting chosen("KILN_TARGET", name);
    const Setting profile("KILN_PROFILE", output.path() / "trace.json");
    BOOST_TEST(status_of(start_probe(output.path() / "log")) == compiled);
    BOOST_TEST(jit::read_file(output.path() / "log") == "");
    std::set<std::string> categories;
    const auto trace = nlohmann::json::parse(jit::read_file(output.path() / "trace.json"));
    for (const auto& event : trace.at("traceEvents")) {
      if (event.at("ph") != "X") continue;
      categories.insert(event.at("cat").get<std::string>());
      const bool is_named = event.at("name").get<std::string>().find("pp:") != std::string::npos;
      BOOST_TEST((is_named || event.at("cat") == "copy"), event.dump());
    }
    BOOST_TEST((categories == std::set<std::string>{"compile", "copy", "kernel", "plan", "trace"}));
  }
}

BOOST_AUTO_TEST_CASE(a_dump_has_each_pass_and_the_source) {
  const Folder output;
  const Setting dump("KILN_DUMP", output.path() / "new");
  const auto kernel = compile(total);
  std::vector<fs::path> files = output.files();
  std::ranges::sort(files);
  BOOST_REQUIRE(files.size() > 3);
  BOOST_TEST(jit::read_file(files.front()) == compile(total, {Target::reference}).source());
  BOOST_TEST(jit::read_file(files.back()) == kernel.source());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
