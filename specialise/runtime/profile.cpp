#include "specialise/runtime/profile.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>

#include <kiln/error.hpp>

namespace kiln::runtime::profile {
namespace {

/// Events go to the file as they come, so that a long run costs no memory. The file belongs to the process
/// that opened it: the child of a `fork` would write into the middle of it, so its events are dropped.
class Trace {
 public:
  explicit Trace(const char* path) : file_(path) {
    if (!file_) throw Error(fmt::format("KILN_PROFILE names \"{}\", which cannot be written", path));
    file_ << "{\"traceEvents\":[";
  }

  void add(const Event& event, Clock::time_point start, Clock::duration length) {
    if (getpid() != owner_) return;
    using Microseconds = std::chrono::duration<double, std::micro>;
    nlohmann::json details = nlohmann::json::object();
    if (!event.origin.empty()) details["source"] = event.origin;
    if (event.bytes != 0) details["bytes"] = event.bytes;
    const std::scoped_lock lock(mutex_);
    write({{"name", event.origin.empty() ? std::string(event.name) : fmt::format("{} ({})", event.name, event.origin)},
           {"cat", event.category},
           {"ph", "X"},
           {"ts", Microseconds(start.time_since_epoch()).count()},
           {"dur", Microseconds(length).count()},
           {"pid", getpid()},
           {"tid", event.device.empty() ? gettid() : track_of(event.device)},
           {"args", details}});
  }

  void close() {
    if (getpid() != owner_) return;
    const std::scoped_lock lock(mutex_);
    file_ << "\n]}\n";
    file_.close();
  }

 private:
  /// A device's track is a made-up thread, with a number above any that Linux gives.
  int track_of(std::string_view device) {
    const auto [track, is_new] = tracks_.emplace(device, (1 << 23) + static_cast<int>(tracks_.size()));
    if (is_new) {
      write({{"name", "thread_name"},
             {"ph", "M"},
             {"pid", getpid()},
             {"tid", track->second},
             {"args", {{"name", device}}}});
    }
    return track->second;
  }

  void write(const nlohmann::json& event) {
    file_ << std::exchange(separator_, ",\n") << event.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }

  pid_t owner_ = getpid();
  std::mutex mutex_;
  std::ofstream file_;
  const char* separator_ = "\n";
  std::map<std::string, int> tracks_;
};

/// Null unless it was asked for. It is closed at exit but never destroyed, so later events are just dropped.
Trace* trace() {
  static Trace* const instance = []() -> Trace* {
    const char* path = std::getenv("KILN_PROFILE");
    if (path == nullptr || *path == '\0') return nullptr;
    auto* opened = new Trace(path);
    std::atexit([] { trace()->close(); });
    return opened;
  }();
  return instance;
}

}  // namespace

bool enabled() { return trace() != nullptr; }

void record(const Event& event, Clock::time_point start, Clock::duration length) noexcept {
  if (Trace* open = trace()) open->add(event, start, length);
}

}  // namespace kiln::runtime::profile
