// Where the present contents of the host's arrays are, and what that costs each device of its budget.
//
// A *buffer* on a GPU stands for one region of the host, and never changes once it is filled: each result gets a new
// one. So a job that fails on a GPU has harmed nothing, and can run again. A buffer goes when later results have
// replaced all of it, when it is evicted, or when no unsettled job uses its region, which the user may then change.
//
// Every copy has ended when the function that makes it returns. Copies overlap with kernels and with each other because
// different threads make them, on different streams. No lock is held meanwhile.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "specialise/jobs/task.hpp"
#include "specialise/runtime/device.hpp"

namespace kiln::jobs {

class Residency {
  struct Buffer;
  class Hold;
  struct Room;

 public:
  /// The memory of one job on one device.
  class Lease {
   public:
    /// Waits for room in the budget, evicting what it must, and then copies the arguments that are not there. The
    /// caller has checked `room_needed`, and the job's predecessors are finished.
    Lease(Residency& residency, const Task& task, std::size_t device, std::size_t scratch_bytes);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    /// Where an operand is on the GPU. Null for one that the call takes as it is.
    [[nodiscard]] std::byte* address_of(std::size_t operand) const;

    /// Makes the results that are in buffers the contents of their regions.
    void commit();

    [[nodiscard]] std::size_t bytes_copied() const { return bytes_copied_; }
    [[nodiscard]] Clock::duration time_copying() const { return time_copying_; }

   private:
    struct State;
    std::size_t find_arguments(Few<Buffer*, 4>& found, bool& all_there) const;
    void admit();
    void take_buffers();
    void find_gaps(const std::shared_ptr<Buffer>& buffer);
    void fill();
    void allocate();
    void close_gaps();
    void release() noexcept;

    Residency& residency_;
    const Task& task_;
    Room& room_;
    std::unique_ptr<State> state_;  ///< Null on the host.
    std::size_t reserved_ = 0;      ///< Beyond its buffers.
    bool admitted_ = false;
    bool ready_ = false;
    std::size_t bytes_copied_ = 0;
    Clock::duration time_copying_ = {};
  };

  Residency(std::span<runtime::Device* const> devices, std::span<const DeviceInfo> budgets);
  Residency(const Residency&) = delete;
  Residency& operator=(const Residency&) = delete;
  ~Residency();

  /// What the job takes of a device's budget, scratch aside.
  [[nodiscard]] std::size_t room_needed(const Task& task, std::size_t device) const;

  /// How long the job's copies would take if it ran on the device now. Results that no job reads count as downloads.
  [[nodiscard]] double copy_seconds(const Task& task, std::size_t device) const;

  /// Makes the host's memory hold the region's contents, and gives the count of bytes that this moved.
  std::size_t bring_home(Region region);

  /// Drops the GPUs' copies, since the host's memory has changed or may change.
  void forget(Region region);

 private:
  /// The buffers that hold the present contents of some bytes. Each GPU has at most one.
  struct Contents {
    Few<std::shared_ptr<Buffer>, 2> copies = {};

    bool operator==(const Contents&) const = default;
    [[nodiscard]] std::shared_ptr<Buffer> copy_in(const Room& room) const;
  };

  using Lock = std::unique_lock<std::mutex>;

  [[nodiscard]] std::shared_ptr<Buffer> whole_copy(Region region, const Room& room) const;
  [[nodiscard]] double fetch_seconds(Region region, const Room& room) const;
  [[nodiscard]] const Room* room_of(const runtime::Device& device) const;
  [[nodiscard]] bool is_arriving(Region region) const;
  std::size_t bring_home(Region region, Lock& lock);
  void download(Region part, std::shared_ptr<Buffer> source, Lock& lock);
  void drop(Region region);
  void evict(Buffer& buffer, Lock& lock);

  mutable std::mutex mutex_;
  std::condition_variable changed_;  ///< Memory has been released, or a download has ended.
  std::vector<std::unique_ptr<Room>> rooms_;
  RegionMap<Contents> contents_;
  RegionMap<bool> away_;          ///< The bytes whose contents the host lacks. They have exactly one copy.
  std::vector<Region> arriving_;  ///< The downloads under way.
};

}  // namespace kiln::jobs
