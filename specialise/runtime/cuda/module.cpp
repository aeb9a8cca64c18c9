// Launching on a GPU. A batch that comes a second time becomes a CUDA graph, and is then one call to the driver.
#include <fmt/format.h>

#include <map>

#include <kiln/error.hpp>

#include "specialise/runtime/cuda/device.hpp"
#include "specialise/runtime/devices.hpp"
#include "specialise/runtime/profile.hpp"

namespace kiln::runtime {
namespace {

/// Fewer commands than this are launched as quickly one by one.
constexpr std::size_t least_for_graph = 4;

/// When so many batches are known, all are forgotten. A longer cycle is then never seen twice, and builds no graphs
/// that it could not reuse.
constexpr std::size_t most_known_batches = 256;

constexpr std::uint64_t most_blocks = (std::uint64_t{1} << 31) - 1;

/// Destroys a handle of the driver's, in a context that is still current.
template <class T>
using Owned = std::unique_ptr<T, cu::Result (*)(T*)>;

Few<void*, 32> pointers_to(std::span<const std::uint64_t> words) {
  Few<void*, 32> pointers;
  for (const std::uint64_t& word : words) pointers.push_back(const_cast<std::uint64_t*>(&word));
  return pointers;
}

class CudaModule final : public Module {
 public:
  CudaModule(CudaDevice& device, std::span<const Entry> entries)
      : gpu_(device), driver_(device.driver()), entries_(entries) {}

  ~CudaModule() override {
    if (module_ == nullptr) return;
    gpu_.clean_up([&] {
      driver_.ctx_synchronize();  // A call that did not wait may still be running this code.
      forget_batches();
      driver_.module_unload(module_);
    });
  }

  void load(const Image& image) {
    const CudaDevice::Scope scope(gpu_);
    const Device::Properties& gpu = gpu_.properties();
    cu::Module loaded = nullptr;
    gpu_.check(gpu_.with_room([&] { return driver_.module_load_data(&loaded, image.bytes.c_str()); }),
               fmt::format("loading a kernel on {}, an sm_{} with a driver for CUDA {}", gpu.name, gpu.capability,
                           cuda_version_text(gpu.driver_version)));
    module_ = loaded;
    for (const Entry& entry : entries_) {
      // The driver may put off loading a function until now.
      cu::Function& function = functions_.emplace_back();
      gpu_.check(gpu_.with_room([&] { return driver_.module_get_function(&function, module_, entry.symbol.c_str()); }),
                 "loading " + entry.symbol);
    }
  }

  void run(const Batch& batch, Queue& queue) override {
    const CudaDevice::Scope scope(gpu_);
    cu::Stream stream = queue.native();
    if (profile::enabled()) {
      batch.for_each([&](const Batch::Command& command) { issue_timed(command, stream); });
    } else if (batch.size() < least_for_graph || !replay(batch, stream)) {
      batch.for_each([&](const Batch::Command& command) { issue(command, stream); });
    }
  }

 private:
  unsigned blocks_of(const Batch::Command& command) const {
    if (command.blocks <= most_blocks) return static_cast<unsigned>(command.blocks);
    throw DeviceError(fmt::format("{}: the kernel needs {} blocks, and a GPU takes at most {}",
                                  entries_[command.entry].origin, command.blocks, most_blocks));
  }

  void issue(const Batch::Command& command, cu::Stream stream) {
    if (command.entry == Batch::clear) {
      gpu_.check(driver_.memset_d8_async(command.arguments[0], 0, command.arguments[1], stream), "clearing memory");
      return;
    }
    // A launch reserves its threads' local memory.
    const cu::Result result = gpu_.with_room([&] {
      return driver_.launch_kernel(functions_[command.entry], blocks_of(command), 1, 1, command.threads, 1, 1, 0,
                                   stream, pointers_to(command.arguments).data(), nullptr);
    });
    if (result != cu::Result::success) gpu_.check(result, "launching " + entries_[command.entry].symbol);
  }

  /// Waits for the kernel, whose end is then close to the host's present.
  void issue_timed(const Batch::Command& command, cu::Stream stream) {
    if (command.entry == Batch::clear) {
      issue(command, stream);
      return;
    }
    constexpr std::string_view doing = "timing a kernel";
    const auto record_event = [&] {
      cu::Event created = nullptr;
      gpu_.check(driver_.event_create(&created, 0), doing);
      Owned<CUevent_st> event(created, driver_.event_destroy);
      gpu_.check(driver_.event_record(created, stream), doing);
      return event;
    };
    const auto start = record_event();
    issue(command, stream);
    const auto end = record_event();
    gpu_.check(driver_.event_synchronize(end.get()), doing);
    const auto now = profile::Clock::now();
    float milliseconds = 0;
    gpu_.check(driver_.event_elapsed_time(&milliseconds, start.get(), end.get()), doing);
    const auto length =
        std::chrono::duration_cast<profile::Clock::duration>(std::chrono::duration<float, std::milli>(milliseconds));
    const Entry& entry = entries_[command.entry];
    profile::record(
        {.category = "kernel", .name = entry.symbol, .origin = entry.origin, .device = gpu_.properties().name},
        now - length, length);
  }

  /// False if the batch is new.
  bool replay(const Batch& batch, cu::Stream stream) {
    const std::string_view key(reinterpret_cast<const char*>(batch.words().data()), batch.words().size_bytes());
    const std::scoped_lock lock(mutex_);  // A graph is not safe for two threads, even to launch.
    // A graph's memory must outlive it, even if a later allocation has the same address.
    if (const std::size_t now = gpu_.free_count(); std::exchange(free_count_, now) != now) forget_batches();
    const auto known = batches_.find(key);
    if (known == batches_.end()) {
      if (batches_.size() == most_known_batches) forget_batches();
      batches_.emplace(key, nullptr);
      return false;
    }
    if (known->second == nullptr) known->second = build_graph(batch);
    gpu_.check(gpu_.with_room([&] { return driver_.graph_launch(known->second, stream); }), "launching a graph");
    return true;
  }

  // Nodes are added one by one, since capturing a stream would make other threads' calls to CUDA fail meanwhile.
  cu::GraphExec build_graph(const Batch& batch) {
    constexpr std::string_view doing = "building a graph";
    cu::Graph created = nullptr;
    gpu_.check(driver_.graph_create(&created, 0), doing);
    const Owned<CUgraph_st> graph(created, driver_.graph_destroy);
    cu::GraphNode last = nullptr;
    batch.for_each([&](const Batch::Command& command) {
      cu::GraphNode previous = last;
      const cu::GraphNode* after = previous != nullptr ? &previous : nullptr;
      const std::size_t count = previous != nullptr ? 1 : 0;
      if (command.entry == Batch::clear) {
        const cu::MemsetNode node = {.address = command.arguments[0], .width = command.arguments[1]};
        gpu_.check(driver_.graph_add_memset_node(&last, created, after, count, &node, gpu_.context()), doing);
      } else {
        auto pointers = pointers_to(command.arguments);
        const cu::KernelNode node = {.function = functions_[command.entry],
                                     .grid_x = blocks_of(command),
                                     .block_x = static_cast<unsigned>(command.threads),
                                     .arguments = pointers.data()};
        gpu_.check(driver_.graph_add_kernel_node(&last, created, after, count, &node), doing);
      }
    });
    cu::GraphExec executable = nullptr;
    gpu_.check(gpu_.with_room([&] { return driver_.graph_instantiate(&executable, created, 0); }), doing);
    return executable;
  }

  /// The driver keeps a graph that is running until it is done.
  void forget_batches() {
    for (const auto& [batch, graph] : batches_) {
      if (graph != nullptr) driver_.graph_exec_destroy(graph);
    }
    batches_.clear();
  }

  CudaDevice& gpu_;
  const cu::Driver& driver_;
  std::span<const Entry> entries_;
  cu::Module module_ = nullptr;
  std::vector<cu::Function> functions_;
  std::mutex mutex_;
  std::size_t free_count_ = 0;                                 ///< The device's, when `batches_` was last used.
  std::map<std::string, cu::GraphExec, std::less<>> batches_;  ///< Null for one that has been seen once.
};

}  // namespace

std::unique_ptr<Module> load_cuda_module(CudaDevice& device, const Image& image, std::span<const Entry> entries) {
  auto module = std::make_unique<CudaModule>(device, entries);
  module->load(image);
  return module;
}

}  // namespace kiln::runtime
