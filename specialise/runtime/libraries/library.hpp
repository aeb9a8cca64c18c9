// An outside library, with its state on each device.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include <kiln/detail/library_hooks.hpp>

#include "specialise/runtime/device.hpp"

namespace kiln::runtime {

class Library {
 public:
  using Arrays = std::span<const LibraryArray>;

  /// A user's `LibraryHooks` in the runtime's own terms, which let kiln's libraries take memory from a device's pool.
  struct Hooks {
    std::function<void*(Device&)> init;
    std::function<void(void* state)> deinit;
    std::function<void(void* state, Queue& queue, Arrays arguments, Arrays results)> launch;
  };

  Library(std::string name, ir::Signature signature, Hooks hooks)
      : name_(std::move(name)), signature_(std::move(signature)), hooks_(std::move(hooks)) {}
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library();

  [[nodiscard]] const std::string& name() const { return name_; }

  /// Why it cannot be used on this device, if it cannot. The first question about a device runs `init`.
  std::optional<std::string> obstacle_on(Device& device);

  /// Throws `LibraryUnavailable` if there is an obstacle.
  void launch(Queue& queue, Arrays arguments, Arrays results);

 private:
  struct OnDevice {
    std::mutex mutex;
    bool asked = false;
    void* state = nullptr;
    std::optional<std::string> obstacle;
  };

  OnDevice& entry_for(Device& device);
  void initialise(OnDevice& entry, Device& device) const;
  void launch_on_gpu(void* state, Queue& queue, Arrays arguments, Arrays results) const;

  std::string name_;
  ir::Signature signature_;
  Hooks hooks_;
  std::mutex mutex_;
  std::map<Device*, OnDevice> devices_;
};

/// One of kiln's own, such as "sgemm". Those are never destroyed. Any other name is a `LibraryUnavailable`.
std::shared_ptr<Library> built_in_library(std::string_view name);

}  // namespace kiln::runtime
