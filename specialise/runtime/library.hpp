// An outside library, with its state on each device.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include <kiln/detail/library_hooks.hpp>

#include "specialise/runtime/device.hpp"

namespace kiln::runtime {

class Library {
 public:
  Library(std::string name, detail::LibraryHooks hooks) : name_(std::move(name)), hooks_(std::move(hooks)) {}
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library();

  [[nodiscard]] const std::string& name() const { return name_; }

  /// Why it cannot be used on this device, if it cannot. The first question about a device runs `init`.
  std::optional<std::string> obstacle_on(Device& device);

  /// Throws `LibraryUnavailable` if there is an obstacle.
  void launch(Queue& queue, std::span<const LibraryArray> arguments, std::span<const LibraryArray> results);

 private:
  struct OnDevice {
    std::mutex mutex;
    bool asked = false;
    void* state = nullptr;
    std::optional<std::string> obstacle;
  };

  OnDevice& entry_for(Device& device);
  void initialise(OnDevice& entry, Device& device) const;

  std::string name_;
  detail::LibraryHooks hooks_;
  std::mutex mutex_;
  std::map<Device*, OnDevice> devices_;
};

/// A user's library, or else the routine of BLAS with this name. Those are never destroyed.
std::shared_ptr<Library> find_library(std::string_view name, std::shared_ptr<Library> users);

}  // namespace kiln::runtime
