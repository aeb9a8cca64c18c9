// Processes that fork, end, are killed, or find their temporary folder full.
#include <sched.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>

#include <kiln/error.hpp>

#include "specialise/jit/compilers.hpp"
#include "specialise/jit/workshop.hpp"
#include "tests/runtime/fixtures.hpp"
#include "tests/support/companion.hpp"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;

/// Runs a case of lifetimes.cpp, which must end normally. Gives what it printed for each attempt.
std::map<std::string, std::string> attempts_of(const std::string& name) {
  const Setting automatic("KILN_TARGET", std::nullopt);
  const auto [status, log] = jit::Workshop().run({companion("trust/lifetimes"), name});
  BOOST_REQUIRE_MESSAGE(status == 0, "status " << status << "\n" << log);
  std::map<std::string, std::string> attempts;
  for (const std::string& line : jit::split(log, '\n')) {
    const std::size_t colon = line.find(": ");
    attempts[line.substr(0, colon)] = line.substr(colon + 2);
  }
  return attempts;
}

bool names_fork(const std::string& outcome) {
  return outcome.starts_with("DeviceError") && outcome.find(" fork") != std::string::npos;
}

/// Runs `body` in a child process, and gives its wait status.
int in_a_child(const std::function<int()>& body) {
  const pid_t child = fork();
  if (child == 0) {
    try {
      _exit(body());
    } catch (const std::exception&) {
      _exit(100);
    }
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

/// Covers the folder with a disk of 64 KiB, which only this process and its children see.
bool mount_small_disk(const fs::path& folder) {
  const std::string user = "0 " + std::to_string(geteuid()) + " 1";
  const std::string group = "0 " + std::to_string(getegid()) + " 1";
  return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && jit::write_file("/proc/self/setgroups", "deny") &&
         jit::write_file("/proc/self/uid_map", user) && jit::write_file("/proc/self/gid_map", group) &&
         mount("small", folder.c_str(), "tmpfs", 0, "size=64k") == 0;
}

boost::unit_test::precondition needs_a_small_disk() {
  return boost::unit_test::precondition([](boost::unit_test::test_unit_id /*test*/) {
    const Folder folder;
    boost::test_tools::assertion_result result(in_a_child([&] { return mount_small_disk(folder.path()) ? 0 : 1; }) ==
                                               0);
    result.message() << "it needs user namespaces, to mount a small disk";
    return result;
  });
}

const std::vector<std::string> shared_object = {"-shared", "-fPIC"};

BOOST_AUTO_TEST_SUITE(processes)

BOOST_AUTO_TEST_CASE(after_fork_the_gpu_and_old_schedulers_name_it_and_the_cpu_works) {
  auto attempts = attempts_of("fork");
  for (const char* what : {"call", "call on a stream", "compile", "to_host", "to_device", "device_view", "array.wait",
                           "stream.wait", "new stream", "submit", "job.wait", "scheduler.wait"}) {
    BOOST_TEST(names_fork(attempts[what]), what << ": " << attempts[what]);
  }
  BOOST_TEST(attempts["automatic"] == "6");
  BOOST_TEST(attempts["new scheduler"] == "6");
  BOOST_TEST(attempts["child's status"] == "0");
  BOOST_TEST(attempts["parent"] == "12");
  BOOST_TEST(names_fork(attempts_of("fork-after-own-cuda")["compile"]));
}

BOOST_AUTO_TEST_CASE(a_globals_destructor_gets_an_error_from_nvrtc_that_has_shut_down, *needs_real_nvrtc()) {
  const Folder empty;
  const Setting cache("KILN_CACHE_DIR", empty.path());
  auto attempts = attempts_of("exit");
  BOOST_TEST(attempts["known kernel"] == "1");
  BOOST_TEST(attempts["new kernel"].starts_with("CompileError: NVRTC has shut down"), attempts["new kernel"]);
  BOOST_TEST(attempts["cpu"] == "6");
}

BOOST_AUTO_TEST_CASE(a_compiler_that_fills_the_temporary_folder_gives_the_cause, *needs_a_small_disk()) {
  const Folder disk;
  const Folder notes;
  const Setting temporary("TMPDIR", disk.path());
  const int status = in_a_child([&] {
    if (!mount_small_disk(disk.path())) return 1;
    try {
      static_cast<void>(jit::HostCompiler().compile("char table[1 << 20] = {1};", shared_object));
    } catch (const CompileError& error) {
      return jit::write_file(notes.path() / "error", error.what()) ? 0 : 2;
    }
    return 3;
  });
  BOOST_REQUIRE(status == 0);
  const CompileError error(jit::read_file(notes.path() / "error"));
  BOOST_TEST(says({"No space left", disk.path().string() + " has only", "TMPDIR"})(error));
}

BOOST_AUTO_TEST_CASE(the_next_compilation_removes_what_a_killed_one_left_and_nothing_else) {
  const Folder scratch;
  const Setting temporary("TMPDIR", scratch.path());
  const int status = in_a_child([] {
    const jit::Workshop workshop;
    static_cast<void>(workshop.run({"/bin/sh", "-c", "echo half >\"$TMPDIR/temporary.s\""}));
    return std::raise(SIGKILL);
  });
  BOOST_REQUIRE(WIFSIGNALED(status));
  BOOST_REQUIRE(scratch.files().size() == 1);

  const jit::Workshop in_use;
  const fs::path users = scratch.path() / "kiln-master";
  fs::create_directory(users);
  for (const fs::path& folder : {in_use.path(), users}) BOOST_REQUIRE(jit::write_file(folder / "kept", ""));
  static_cast<void>(jit::HostCompiler().compile("int x;", shared_object));
  BOOST_TEST(scratch.files().size() == 2);
  for (const fs::path& folder : {in_use.path(), users}) BOOST_TEST(fs::exists(folder / "kept"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace kiln::test
