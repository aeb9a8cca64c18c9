// What the emulated driver and NVRTC keep between calls.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "tests/simt/emulator.hpp"
#include "tests/simt/memory.hpp"

namespace kiln::simt {

class Queue;

/// The point that a queue had reached at some time. The default has always been reached.
struct Mark {
  std::shared_ptr<Queue> queue;
  std::uint64_t position = 0;

  [[nodiscard]] bool reached() const;
  void wait() const;
};

/// A stream's work, none of which runs until something waits for it.
class Queue : public std::enable_shared_from_this<Queue> {
 public:
  void push(std::vector<Mark> after, std::function<void()> work);
  void run_next();
  [[nodiscard]] Mark end() { return {shared_from_this(), done_ + pending_.size()}; }
  [[nodiscard]] std::uint64_t done() const { return done_; }

 private:
  struct Item {
    std::vector<Mark> after;
    std::function<void()> work;
  };

  std::deque<Item> pending_;
  std::uint64_t done_ = 0;
};

/// A GPU and its primary context.
struct Device {
  Gpu gpu;
  int ordinal = 0;
  int serial = 0;  ///< Unique over all machines posed.
  std::shared_ptr<Queue> default_queue = std::make_shared<Queue>();
  std::vector<std::shared_ptr<Queue>> queues = {};           ///< Those of all its other streams.
  std::vector<std::shared_ptr<Queue>> blocking_queues = {};  ///< Those that take turns with the default one.
  double milliseconds = 0;                                   ///< A made-up clock that its work advances.
  bool failed = false;                                       ///< Since the last call that said so.

  void run_all() const;
};

struct State {
  std::mutex mutex;
  std::atomic<int> started_by = 0;  ///< The process that called `cuInit`, if one has. It needs no mutex.
  Machine machine;
  std::deque<Device> devices;  ///< The present machine's are the last.
  Memory memory;
  std::size_t handles = 0;
  std::map<std::string, Traffic> traffic;
  std::vector<std::string> violations;

  std::map<std::string, std::size_t, std::less<>> calls;
  std::optional<std::size_t> calls_before_failure;
  std::string failing_symbol;

  /// Counts a call, and says whether it is the one that must fail.
  bool begin_call(std::string_view symbol);
};

/// It outlives static destructors. Its mutex guards all of it.
State& state();

/// The first line of an image, which the source follows.
struct ImageHeader {
  bool is_ptx = false;
  int arch = 0;
  int nvrtc_version = 0;

  [[nodiscard]] std::string text() const;
  static std::optional<ImageHeader> read(std::string_view image);
};

}  // namespace kiln::simt
