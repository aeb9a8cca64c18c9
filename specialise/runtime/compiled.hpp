// A plan with its compiled code, as an executable.
#pragma once

#include <atomic>
#include <forward_list>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "specialise/runtime/executable.hpp"
#include "specialise/runtime/executor.hpp"
#include "specialise/runtime/fork.hpp"
#include "specialise/runtime/host/shortcut.hpp"

namespace kiln::tuning {
struct Entry;
}  // namespace kiln::tuning

namespace kiln::runtime {

class Compiled final : public Executable {
 public:
  struct Parts {
    Plan plan;
    Target target = Target::cpu;  ///< `cpu` or `cuda`.
    std::string source = {};
    /// The code for a device of the target. It is asked once for each device, unless it throws.
    std::function<Image(const Device&)> image_for = {};
    bool from_cache = false;
    std::shared_ptr<const tuning::Entry> tuned = {};  ///< If `tune` made it: what `save_tuning` writes.
  };

  explicit Compiled(Parts parts);

  /// Loads the code now, instead of in the first call on that device.
  const Loaded& load_on(Device& device) const;

  [[nodiscard]] const Plan& plan() const { return *plan_; }
  [[nodiscard]] const tuning::Entry* tuned() const { return tuned_.get(); }

  void call(const Invocation& invocation) const override;
  [[nodiscard]] std::string source() const override { return source_; }
  [[nodiscard]] Target target() const override { return target_; }
  [[nodiscard]] Report report() const override;

 private:
  struct OnDevice {
    const Device* device;
    Loaded loaded;
    const OnDevice* next;
  };

  [[nodiscard]] const Loaded* find(const Device& device) const;

  std::shared_ptr<const Plan> plan_;
  std::optional<Shortcut> shortcut_;
  Target target_;
  std::string source_;
  std::function<Image(const Device&)> image_for_;
  bool from_cache_;
  std::shared_ptr<const tuning::Entry> tuned_;

  // Calls walk the list from `newest_` without the lock.
  mutable ForkSafeMutex mutex_;
  mutable std::forward_list<OnDevice> devices_;
  mutable std::atomic<const OnDevice*> newest_ = nullptr;
};

}  // namespace kiln::runtime
