#include "specialise/jobs/residency.hpp"

#include <algorithm>
#include <list>

#include "specialise/runtime/devices.hpp"
#include "specialise/runtime/storage.hpp"

namespace kiln::jobs {
namespace {

using detail::Operand;

constexpr Rating bus = {.latency = 10e-6, .bandwidth = 12e9};

/// Whether a GPU works on a buffer in its place. Scalars travel with the launch, and device arrays are the user's.
bool is_buffered(const Operand& operand) {
  return operand.rank > 0 && operand.storage == nullptr && !region_of(operand).empty();
}

/// The first argument that is the same array as this operand, which may be itself. An output is never another.
std::size_t original_of(const Task& task, std::size_t operand) {
  for (std::size_t earlier = 0; earlier < operand && operand < task.argument_count; ++earlier) {
    const Operand& other = task.operands[earlier];
    if (is_buffered(other) && region_of(other) == region_of(task.operands[operand])) return earlier;
  }
  return operand;
}

/// Gives up a lock for a scope.
class Unlocked {
 public:
  explicit Unlocked(std::unique_lock<std::mutex>& lock) : lock_(lock) { lock_.unlock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() { lock_.lock(); }

 private:
  std::unique_lock<std::mutex>& lock_;
};

/// A stream that is made on first use, so that a GPU which gets no job is never started.
class Channel {
 public:
  runtime::Queue& on(runtime::Device& device) {
    const std::scoped_lock lock(mutex_);
    if (!queue_) queue_ = device.make_queue();
    return *queue_;
  }

 private:
  std::mutex mutex_;
  std::shared_ptr<runtime::Queue> queue_;
};

}  // namespace

/// One device's memory, and its way to the host.
struct Residency::Room {
  Room(runtime::Device& of, std::size_t budget_bytes) : device(of), budget(budget_bytes) {}

  /// The first copy each way also sets up a stream and pinned memory.
  void learn(std::size_t bytes, Clock::duration length) {
    if (++copies_made > 2) link.learn(bytes, Job::Seconds(length).count());
  }

  runtime::Device& device;
  const std::size_t budget;
  std::size_t used = 0;
  std::size_t leases = 0;
  std::list<Buffer*> buffers;  ///< The least recently used first.
  Pace link = Pace(bus);
  std::size_t copies_made = 0;
  /// Held by the one job that may evict, wait for room and upload, so that others find its uploads and do not repeat
  /// them. It is taken before the residency's mutex.
  std::mutex loading;
  Channel uploads;
  Channel downloads;
};

/// Made and destroyed under the mutex.
struct Residency::Buffer : std::enable_shared_from_this<Buffer> {
  Buffer(Room& in, Region of) : room(in), region(of), age(room.buffers.insert(room.buffers.end(), this)) {
    room.used += region.bytes();
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() {
    room.used -= region.bytes();
    room.buffers.erase(age);
  }

  [[nodiscard]] std::byte* address_of(Region part) const { return block.address() + (part.begin - region.begin); }

  /// No stream has work on a buffer when it goes, so the pool need not wait for any.
  void allocate() {
    block = room.device.pool().allocate(region.bytes(), room.uploads.on(room.device));
    block.users().clear();
  }

  Room& room;
  const Region region;
  const std::list<Buffer*>::iterator age;
  runtime::Block block;
  std::size_t holds = 0;
};

/// Keeps a buffer from eviction. Made and destroyed under the mutex.
class Residency::Hold {
 public:
  Hold() = default;
  explicit Hold(std::shared_ptr<Buffer> buffer) : buffer_(std::move(buffer)) {
    if (!buffer_) return;
    ++buffer_->holds;
    buffer_->room.buffers.splice(buffer_->room.buffers.end(), buffer_->room.buffers, buffer_->age);
  }
  Hold(Hold&&) noexcept = default;
  Hold& operator=(Hold&& other) noexcept {
    buffer_.swap(other.buffer_);
    return *this;
  }
  ~Hold() {
    if (buffer_) --buffer_->holds;
  }

  [[nodiscard]] const std::shared_ptr<Buffer>& buffer() const { return buffer_; }

 private:
  std::shared_ptr<Buffer> buffer_;
};

std::shared_ptr<Residency::Buffer> Residency::Contents::copy_in(const Room& room) const {
  const auto found = std::ranges::find_if(copies, [&](const auto& copy) { return &copy->room == &room; });
  return found != copies.end() ? *found : nullptr;
}

Residency::Residency(std::span<runtime::Device* const> devices, std::span<const DeviceInfo> budgets) {
  for (runtime::Device* device : devices) {
    rooms_.push_back(std::make_unique<Room>(*device, budgets[rooms_.size()].budget_bytes));
  }
}

Residency::~Residency() = default;

// ---- Questions ----

std::shared_ptr<Residency::Buffer> Residency::whole_copy(Region region, const Room& room) const {
  std::shared_ptr<Buffer> found;
  contents_.read_while(region, [&](Region part, const Contents& contents) {
    std::shared_ptr<Buffer> copy = contents.copy_in(room);
    found = part.begin == region.begin || copy == found ? std::move(copy) : nullptr;
    return found != nullptr;
  });
  return found;
}

const Residency::Room* Residency::room_of(const runtime::Device& device) const {
  const auto found = std::ranges::find_if(rooms_, [&](const auto& room) { return &room->device == &device; });
  return found != rooms_.end() ? found->get() : nullptr;
}

bool Residency::is_arriving(Region region) const {
  return std::ranges::any_of(arriving_, [&](Region other) { return other.overlaps(region); });
}

std::size_t Residency::room_needed(const Task& task, std::size_t device) const {
  const runtime::Device& own = rooms_[device]->device;
  std::size_t bytes = 0;
  for (std::size_t k = 0; k < task.operands.size(); ++k) {
    const Operand& operand = task.operands[k];
    const bool is_there = operand.storage != nullptr && &operand.storage->device() == &own;
    if (operand.rank > 0 && !is_there && original_of(task, k) == k) bytes += runtime::bytes_of(operand);
  }
  return bytes;
}

/// Data goes from one GPU to another by way of the host. This is only a forecast, so a region that lies in many pieces
/// is judged by its first few.
double Residency::fetch_seconds(Region region, const Room& room) const {
  int pieces_left = 16;
  double downloading = 0;
  std::size_t seen = 0;
  std::size_t missing = 0;
  contents_.read_while(region, [&](Region part, const Contents& contents) {
    seen += part.bytes();
    if (!contents.copy_in(room)) {
      missing += part.bytes();
      if (!away_.first_in(part).empty()) downloading += contents.copies.front()->room.link.seconds(part.bytes());
    }
    return --pieces_left > 0;
  });
  const double scale = static_cast<double>(region.bytes()) / static_cast<double>(seen);
  if (missing == 0 || room.device.is_host()) return scale * downloading;
  return scale * downloading + room.link.seconds(static_cast<std::size_t>(scale * static_cast<double>(missing)));
}

double Residency::copy_seconds(const Task& task, std::size_t device) const {
  const std::scoped_lock lock(mutex_);
  const Room& room = *rooms_[device];
  double seconds = 0;
  for (std::size_t k = 0; k < task.operands.size(); ++k) {
    const Operand& operand = task.operands[k];
    const Region region = region_of(operand);
    if (operand.rank == 0 || region.empty() || original_of(task, k) != k) continue;
    const auto crossing = [&](const runtime::Device& side) {
      const Room* const known = room_of(side);
      return side.is_host() ? 0 : (known != nullptr ? known->link : Pace(bus)).seconds(region.bytes());
    };
    if (operand.storage != nullptr) {
      const runtime::Device& owner = operand.storage->device();
      if (&owner != &room.device) seconds += crossing(owner) + crossing(room.device);
    } else if (k < task.argument_count) {
      seconds += fetch_seconds(region, room);
    } else if (!task.is_needed()) {
      seconds += crossing(room.device);
    }
  }
  return seconds;
}

// ---- The way home ----

std::size_t Residency::bring_home(Region region) {
  Lock lock(mutex_);
  return bring_home(region, lock);
}

std::size_t Residency::bring_home(Region region, Lock& lock) {
  for (std::size_t moved = 0;;) {
    // Also an older version that is on its way must have arrived before anyone uses the host's memory.
    changed_.wait(lock, [&] { return !is_arriving(region); });
    const Region first = away_.first_in(region);
    if (first.empty()) return moved;
    // One copy takes all that follows in the same buffer, which may have gathered the results of several jobs.
    Region away = contents_.first_in({first.begin, region.end});
    away_.read_while(away, [&](Region part, bool is_away) {
      if (!is_away) away.end = part.begin;
      return is_away;
    });
    std::shared_ptr<Buffer> source;
    contents_.read(away, [&](Region /*part*/, const Contents& contents) { source = contents.copies.front(); });
    download(away, std::move(source), lock);
    moved += away.bytes();
    region.begin = away.begin;
  }
}

void Residency::download(Region part, std::shared_ptr<Buffer> source, Lock& lock) {
  const Hold hold(std::move(source));
  Room& room = hold.buffer()->room;
  const auto end = [&] {
    std::erase(arriving_, part);
    changed_.notify_all();
  };
  const Clock::time_point start = Clock::now();
  arriving_.push_back(part);
  try {
    const Unlocked unlocked(lock);
    const runtime::Transfer transfer = {part.data(), hold.buffer()->address_of(part), part.bytes()};
    room.downloads.on(room.device).download({&transfer, 1});
  } catch (...) {
    end();
    throw;
  }
  end();
  room.learn(part.bytes(), Clock::now() - start);
  // Meanwhile a job may have replaced some of it.
  contents_.read(part, [&](Region piece, const Contents& contents) {
    if (contents.copy_in(room) == hold.buffer()) away_.clear(piece);
  });
}

void Residency::forget(Region region) {
  Lock lock(mutex_);
  changed_.wait(lock, [&] { return !is_arriving(region); });
  drop(region);
  changed_.notify_all();
}

void Residency::drop(Region region) {
  contents_.clear(region);
  away_.clear(region);
}

/// One step: it saves a part of the buffer that is nowhere else, or if there is none, drops the buffer.
void Residency::evict(Buffer& buffer, Lock& lock) {
  Region unsaved;
  contents_.read_while(buffer.region, [&](Region part, const Contents& contents) {
    if (contents.copy_in(buffer.room).get() == &buffer && !away_.first_in(part).empty()) unsaved = part;
    return unsaved.empty();
  });
  if (!unsaved.empty()) {
    bring_home(unsaved, lock);
    return;
  }
  const std::shared_ptr<Buffer> victim = buffer.shared_from_this();
  contents_.update(victim->region, [&](Region /*part*/, Contents& contents) {
    contents.copies.erase(std::remove(contents.copies.begin(), contents.copies.end(), victim), contents.copies.end());
  });
}

// ---- Leases ----

struct Residency::Lease::State {
  /// A part of a new buffer, and the one on the same GPU that has its contents, if any has.
  struct Gap {
    Buffer* buffer;
    Region part;
    Hold source;
  };

  std::unique_lock<std::mutex> loading;
  Few<Hold, 4> operands;
  Few<std::shared_ptr<Buffer>, 4> new_arguments;
  Few<Gap, 4> gaps;
};

Residency::Lease::Lease(Residency& residency, const Task& task, std::size_t device, std::size_t scratch_bytes)
    : residency_(residency), task_(task), room_(*residency.rooms_[device]) {
  try {
    reserved_ = std::min(residency.room_needed(task, device) + scratch_bytes, room_.budget);
    if (!room_.device.is_host()) state_ = std::make_unique<State>();
    admit();
    fill();
    ready_ = true;
  } catch (...) {
    release();
    throw;
  }
}

Residency::Lease::~Lease() { release(); }

void Residency::Lease::release() noexcept {
  const std::scoped_lock lock(residency_.mutex_);
  // What the call may have written straight to the host, even if it then failed.
  for (std::size_t k = task_.argument_count; ready_ && k < task_.operands.size(); ++k) {
    if (address_of(k) == nullptr) residency_.drop(region_of(task_.operands[k]));
  }
  state_.reset();
  if (!admitted_) return;
  room_.used -= reserved_;
  --room_.leases;
  residency_.changed_.notify_all();
}

/// Gives the bytes of the arguments that are on the GPU already, and their buffers.
std::size_t Residency::Lease::find_arguments(Few<Buffer*, 4>& found, bool& all_there) const {
  std::size_t bytes = 0;
  all_there = true;
  for (std::size_t k = 0; state_ && k < task_.argument_count; ++k) {
    if (!is_buffered(task_.operands[k]) || original_of(task_, k) != k) continue;
    const Region region = region_of(task_.operands[k]);
    if (const std::shared_ptr<Buffer> copy = residency_.whole_copy(region, room_)) {
      found.push_back(copy.get());
      bytes += region.bytes();
    } else {
      all_there = false;
    }
  }
  return bytes;
}

void Residency::Lease::admit() {
  Lock loading(room_.loading, std::defer_lock);
  Lock lock(residency_.mutex_);
  for (;;) {
    Few<Buffer*, 4> own;
    bool all_there = false;
    const std::size_t there = find_arguments(own, all_there);
    const std::size_t wanted = task_.alone ? room_.budget : reserved_ - there;
    const bool fits = wanted <= room_.budget - room_.used;
    if (fits && (all_there || loading)) {
      reserved_ = wanted;
      break;
    }
    if (!loading) {
      const Unlocked unlocked(lock);
      loading.lock();
      continue;
    }
    // Its own arguments go last, and only if no other job can free memory: they may lie in much larger buffers.
    const auto is_idle = [](const Buffer* buffer) { return buffer->holds == 0; };
    auto victim = std::ranges::find_if(
        room_.buffers, [&](Buffer* buffer) { return is_idle(buffer) && std::ranges::count(own, buffer) == 0; });
    if (victim == room_.buffers.end() && room_.leases == 0) victim = std::ranges::find_if(room_.buffers, is_idle);
    if (victim != room_.buffers.end()) {
      residency_.evict(**victim, lock);
    } else {
      residency_.changed_.wait(lock);
    }
  }
  room_.used += reserved_;
  ++room_.leases;
  admitted_ = true;
  if (!state_) return;
  take_buffers();
  if (!state_->gaps.empty()) state_->loading = std::move(loading);
}

/// Each new buffer comes out of what is reserved.
void Residency::Lease::take_buffers() {
  State& state = *state_;
  for (std::size_t k = 0; k < task_.operands.size(); ++k) {
    const Region region = region_of(task_.operands[k]);
    const bool is_argument = k < task_.argument_count;
    std::shared_ptr<Buffer> buffer;
    if (is_buffered(task_.operands[k])) {
      const std::size_t original = original_of(task_, k);
      if (is_argument)
        buffer = original != k ? state.operands[original].buffer() : residency_.whole_copy(region, room_);
      if (!buffer) {
        buffer = std::make_shared<Buffer>(room_, region);
        room_.used -= region.bytes();
        reserved_ -= region.bytes();
        if (is_argument) find_gaps(buffer);
      }
    }
    state.operands.emplace_back(std::move(buffer));
  }
}

void Residency::Lease::find_gaps(const std::shared_ptr<Buffer>& buffer) {
  auto& gaps = state_->gaps;
  state_->new_arguments.push_back(buffer);
  residency_.contents_.read(buffer->region, [&](Region part, const Contents& contents) {
    std::shared_ptr<Buffer> source = contents.copy_in(room_);
    if (!gaps.empty() && gaps.back().buffer == buffer.get() && gaps.back().source.buffer() == source) {
      gaps.back().part.end = part.end;
    } else {
      gaps.push_back({buffer.get(), part, Hold(std::move(source))});
    }
  });
}

void Residency::Lease::fill() {
  const Clock::time_point start = Clock::now();
  // Outputs too, so that a job which fails before it writes leaves what earlier jobs gave.
  for (const Operand& operand : task_.operands) {
    if (!state_ || !is_buffered(operand)) bytes_copied_ += residency_.bring_home(region_of(operand));
  }
  if (state_) {
    allocate();
    if (!state_->gaps.empty()) close_gaps();
  }
  if (bytes_copied_ > 0) time_copying_ = Clock::now() - start;
}

void Residency::Lease::allocate() {
  for (const std::shared_ptr<Buffer>& buffer : state_->new_arguments) buffer->allocate();
  for (std::size_t k = task_.argument_count; k < task_.operands.size(); ++k) {
    if (const std::shared_ptr<Buffer>& buffer = state_->operands[k].buffer()) buffer->allocate();
  }
  // What was evicted lies in the pool, which cannot reuse it for other sizes. Its blocks are up to an eighth too large.
  Lock lock(residency_.mutex_);
  const std::size_t spare = room_.budget - room_.used;
  lock.unlock();
  const std::size_t idle = room_.device.pool().idle_bytes();
  if (idle > spare && idle - spare > room_.budget / 8) room_.device.pool().trim();
}

void Residency::Lease::close_gaps() {
  State& state = *state_;
  for (const State::Gap& gap : state.gaps) {
    if (!gap.source.buffer()) residency_.bring_home(gap.part);
  }
  runtime::Queue& queue = room_.uploads.on(room_.device);
  const Clock::time_point start = Clock::now();
  std::size_t uploaded = 0;
  try {
    for (const auto& [buffer, part, source] : state.gaps) {
      if (source.buffer()) {
        queue.copy({buffer->address_of(part), source.buffer()->address_of(part), part.bytes()});
      } else {
        queue.upload({buffer->address_of(part), part.data(), part.bytes()});
        uploaded += part.bytes();
      }
      bytes_copied_ += part.bytes();
    }
    queue.wait();
  } catch (...) {
    queue.drain();
    throw;
  }

  const std::scoped_lock lock(residency_.mutex_);
  if (uploaded > 0) room_.learn(uploaded, Clock::now() - start);
  for (const std::shared_ptr<Buffer>& buffer : state.new_arguments) {
    residency_.contents_.update(buffer->region, [&](Region /*part*/, Contents& contents) {
      const auto older = std::ranges::find(contents.copies, contents.copy_in(room_));
      (older != contents.copies.end() ? *older : contents.copies.emplace_back()) = buffer;
    });
  }
  state.gaps.clear();
  state.loading.unlock();
}

std::byte* Residency::Lease::address_of(std::size_t operand) const {
  if (!state_ || !state_->operands[operand].buffer()) return nullptr;
  return state_->operands[operand].buffer()->address_of(region_of(task_.operands[operand]));
}

void Residency::Lease::commit() {
  if (!state_) return;
  const std::scoped_lock lock(residency_.mutex_);
  for (std::size_t k = task_.argument_count; k < task_.operands.size(); ++k) {
    if (const std::shared_ptr<Buffer>& buffer = state_->operands[k].buffer()) {
      residency_.contents_.assign(buffer->region, {.copies = {buffer}});
      residency_.away_.assign(buffer->region, true);
    }
  }
}

}  // namespace kiln::jobs
