#include "specialise/jit/workshop.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>
#include <memory>

#include <kiln/error.hpp>

namespace kiln::jit {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view prefix = "kiln-compiling-";
constexpr std::string_view random_part = "XXXXXX";

int open_folder(const fs::path& path) { return open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC); }

void remove_folder(const fs::path& path) noexcept {
  try {
    fs::remove_all(path);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a later workshop tries again.
  }
}

void remove_if_abandoned(const fs::path& path) {
  const File folder(open_folder(path));
  struct stat status = {};
  if (fstat(folder.get(), &status) != 0 || status.st_uid != geteuid()) return;
  // A folder that is new and empty may be one whose maker is just about to lock it.
  constexpr std::time_t an_hour = 3600;
  std::error_code gone;
  if (fs::is_empty(path, gone) && std::time(nullptr) - status.st_mtime < an_hour) return;
  if (flock(folder.get(), LOCK_EX | LOCK_NB) == 0) remove_folder(path);
}

void remove_abandoned_folders(const fs::path& root) {
  const auto close_listing = [](DIR* open) { closedir(open); };
  const std::unique_ptr<DIR, decltype(close_listing)> listing(opendir(root.c_str()));
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    if (name.starts_with(prefix) && name.size() == prefix.size() + random_part.size()) remove_if_abandoned(root / name);
  }
}

fs::path make_folder() {
  const std::string named = environment("TMPDIR");
  std::error_code ignored;
  const fs::path root = fs::absolute(named.empty() ? "/tmp" : named, ignored);
  remove_abandoned_folders(root);  // First, since they may be what fills the disk.
  std::string path = root / fmt::format("{}{}", prefix, random_part);
  if (mkdtemp(path.data()) == nullptr) {
    throw CompileError(fmt::format("cannot make the folder {} to compile in: {}", path, cause(errno)));
  }
  return path;
}

/// The list that `posix_spawn` takes, which ends with a null pointer.
std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::string contents_of(const File& file) {
  std::string text(std::max<off_t>(lseek(file.get(), 0, SEEK_END), 0), '\0');
  text.resize(std::max<ssize_t>(pread(file.get(), text.data(), text.size(), 0), 0));
  return text;
}

}  // namespace

// Where the file system has no locks, no other workshop can get one either, and the folder is left alone.
Workshop::Workshop() : path_(make_folder()), lock_(open_folder(path_)) { flock(lock_.get(), LOCK_EX); }

Workshop::~Workshop() { remove_folder(path_); }

Workshop::Outcome Workshop::run(std::vector<std::string> command) const {
  std::vector<std::string> variables = {"TMPDIR=" + path_.string()};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("TMPDIR=")) variables.emplace_back(*variable);
  }
  const std::vector<char*> arguments = pointers_to(command);
  const std::vector<char*> settings = pointers_to(variables);

  // The log is kept in memory, so that a compiler which meets a full disk can still say so.
  const File log(memfd_create("kiln-log", MFD_CLOEXEC));
  if (log.get() < 0) throw CompileError(fmt::format("cannot start {}: {}", command.front(), cause(errno)));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, path_.c_str());
  posix_spawn_file_actions_adddup2(&actions, log.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, log.get(), STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  pid_t child = 0;
  const int failure = posix_spawn(&child, arguments.front(), &actions, nullptr, arguments.data(), settings.data());
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) throw CompileError(fmt::format("cannot start {}: {}", command.front(), cause(failure)));

  // A process that ignores SIGCHLD gets no status. The compiler has ended all the same, and its output tells how.
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return {status, contents_of(log)};
}

}  // namespace kiln::jit
