// The driver API over `State`. Each function runs under its mutex, and throws the result with which it fails.
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <set>
#include <span>
#include <utility>

#include "specialise/runtime/cuda/driver.hpp"
#include "tests/simt/grid.hpp"
#include "tests/simt/state.hpp"
#include "tests/simt/violation.hpp"

namespace kiln::simt {
namespace {

using cu::Address;
using cu::Result;

struct Refusal : std::exception {
  explicit Refusal(Result why) : result(why) {}
  Result result;
};

void require(bool condition, Result otherwise = Result::invalid_value) {
  if (!condition) throw Refusal(otherwise);
}

// ---- Handles ----

using Work = std::function<void()>;

struct Stream {
  Device* device;
  std::shared_ptr<Queue> queue;
};

struct Event {
  Device* device;
  bool timed;
  Mark mark = {};
  std::shared_ptr<double> milliseconds = {};
};

struct Function {
  Device* device;
  std::shared_ptr<Module> module;
  const interface::Entry* entry;
};

struct LoadedModule {
  Device* device;
  std::shared_ptr<Module> module;
  std::map<std::string, Function, std::less<>> functions = {};
};

struct Graph {
  std::vector<Work> nodes;
};

struct GraphExec {
  std::vector<Work> nodes;
};

template <class T>
std::set<const void*>& live() {
  static auto& objects = *new std::set<const void*>;
  return objects;
}

template <class T, class Handle>
void create(Handle* handle, T object) {
  *handle = reinterpret_cast<Handle>(new T(std::move(object)));
  live<T>().insert(*handle);
  ++state().handles;
}

template <class T>
T& object(void* handle) {
  require(live<T>().contains(handle), Result::invalid_handle);
  return *static_cast<T*>(handle);
}

template <class T>
void destroy(void* handle) {
  const std::unique_ptr<T> owner(&object<T>(handle));
  live<T>().erase(handle);
  --state().handles;
}

// ---- Devices and queues ----

thread_local Device* current_context = nullptr;

Device& current() {
  require(current_context != nullptr, Result::invalid_context);
  return *current_context;
}

Device& device_at(int ordinal) {
  const auto count = static_cast<int>(state().machine.gpus.size());
  require(ordinal >= 0 && ordinal < count, Result::invalid_device);
  return *(state().devices.end() - count + ordinal);
}

/// The default stream stands in for each thread's own, too.
Stream stream_of(cu::Stream handle) {
  const bool is_legacy = reinterpret_cast<std::uintptr_t>(handle) <= 2;
  return is_legacy ? Stream{&current(), current().default_queue} : object<Stream>(handle);
}

/// The default stream and the blocking ones wait for each other's earlier work.
Mark enqueue(const Stream& stream, Work work, std::vector<Mark> after = {}) {
  const Device& device = *stream.device;
  for (const auto& blocking : device.blocking_queues) {
    if (stream.queue == device.default_queue) after.push_back(blocking->end());
    if (stream.queue == blocking) after.push_back(device.default_queue->end());
  }
  stream.queue->push(std::move(after), std::move(work));
  return stream.queue->end();
}

void report_failure(Device& device) { require(!std::exchange(device.failed, false), Result::launch_failed); }

void wait(Device& device, const Mark& mark) {
  mark.wait();
  report_failure(device);
}

/// Asking lets the work advance by one step, so that a caller who only asks sees it end.
void query(Device& device, const Mark& mark) {
  const bool reached = mark.reached();
  if (!reached) mark.queue->run_next();
  require(reached, Result::not_ready);
  report_failure(device);
}

void spend(Device& device, std::size_t bytes) {
  device.milliseconds += 0.002 + static_cast<double>(bytes) / 8 / device.gpu.multiprocessors / device.gpu.clock_khz;
}

void record_violation(Device& device, std::string what) {
  state().violations.push_back(std::move(what));
  device.failed = true;
}

// ---- Work ----

Allocation* allocation_of(Address address, std::size_t bytes) { return state().memory.find(address, bytes); }

Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

void* pointer_to(Address address) { return reinterpret_cast<void*>(address); }

/// Copies bytes, and whether they have been written. Either side may be ordinary memory if it is not an allocation now.
Work copy_work(Device& device, Address to, Address from, std::size_t bytes) {
  const bool to_known = allocation_of(to, bytes) != nullptr;
  const bool from_known = allocation_of(from, bytes) != nullptr;
  return [=, &device] {
    Allocation* target = allocation_of(to, bytes);
    const Allocation* source = allocation_of(from, bytes);
    if (to_known != (target != nullptr) || from_known != (source != nullptr)) {
      return record_violation(device, "memory was freed before a copy that uses it");
    }
    std::memmove(pointer_to(to), pointer_to(from), bytes);
    spend(device, bytes);
    if (target == nullptr || target->device == Allocation::pinned) return;
    const auto written = target->written.begin() + static_cast<std::ptrdiff_t>(to - target->begin);
    if (source == nullptr) return void(std::fill_n(written, bytes, 1));
    std::copy_n(source->written.begin() + static_cast<std::ptrdiff_t>(from - source->begin), bytes, written);
  };
}

Work memset_work(Device& device, Address to, unsigned char value, std::size_t bytes) {
  require(bytes == 0 || allocation_of(to, bytes) != nullptr);
  return [=, &device] {
    const std::vector<unsigned char> values(bytes, value);
    if (bytes > 0 && allocation_of(to, bytes) == nullptr) {
      return record_violation(device, "memory was freed before it was cleared");
    }
    if (bytes > 0) copy_work(device, to, address_of(values.data()), bytes)();
  };
}

Work launch_work(const cu::KernelNode& node) {
  constexpr std::size_t most_parameter_bytes = 4096;
  require(live<Function>().contains(node.function), Result::invalid_handle);
  const Function& function = *reinterpret_cast<Function*>(node.function);
  require(function.device == &current(), Result::invalid_handle);
  require(node.grid_x >= 1 && node.grid_x < 1U << 31 && node.block_x >= 1);
  require(node.block_x <= std::min(function.entry->most_threads, 1024U));
  require(node.grid_y == 1 && node.grid_z == 1 && node.block_y == 1 && node.block_z == 1 && node.shared_bytes == 0);

  std::vector<std::uint64_t> words(function.entry->parameter_count);
  std::size_t total = 0;
  for (std::size_t k = 0; k < words.size(); ++k) {
    const std::size_t bytes = function.entry->parameter_bytes[k];
    require(bytes <= sizeof words[k]);
    std::memcpy(&words[k], node.arguments[k], bytes);
    total = (total + bytes - 1) / bytes * bytes + bytes;
  }
  require(total <= most_parameter_bytes);

  return [function, words, blocks = node.grid_x, threads = node.block_x]() mutable {
    std::vector<void*> parameters(words.size());
    std::ranges::transform(words, parameters.begin(), [](std::uint64_t& word) { return &word; });
    Traffic& traffic = state().traffic[function.entry->name];
    const std::size_t before = traffic.bytes_read + traffic.bytes_written;
    try {
      run_grid({function.module.get(), function.entry, blocks, threads, parameters.data(), function.device->serial},
               state().memory, traffic);
    } catch (const Violation& violation) {
      record_violation(*function.device, violation.what());
    }
    spend(*function.device, traffic.bytes_read + traffic.bytes_written - before);
  };
}

/// Nodes run in the order of their adding, so each must come after the one before.
void add_node(cu::GraphNode* node, cu::Graph graph, std::span<const cu::GraphNode> after, Work work) {
  std::vector<Work>& nodes = object<Graph>(graph).nodes;
  const auto last = [&] { return reinterpret_cast<cu::GraphNode>(nodes.size()); };
  require(nodes.empty() ? after.empty() : after.size() == 1 && after[0] == last());
  nodes.push_back(std::move(work));
  *node = last();
}

void check_image(const ImageHeader& image, const Gpu& gpu) {
  const int driver_version = state().machine.driver_version;
  if (image.is_ptx) {
    require(image.nvrtc_version <= driver_version, Result::unsupported_ptx_version);
  } else {
    require(image.nvrtc_version / 1000 <= driver_version / 1000, Result::invalid_image);
    require(image.arch / 10 == gpu.arch / 10, Result::no_binary_for_gpu);
    const std::set tegra = {72, 87, 101, 110};  // Machine code is compatible only among desktop GPUs.
    require(image.arch == gpu.arch || (!tegra.contains(image.arch) && !tegra.contains(gpu.arch)),
            Result::no_binary_for_gpu);
  }
  require(image.arch <= gpu.arch, Result::no_binary_for_gpu);
}

void release_memory(Address address, bool pinned) {
  current().run_all();
  const Allocation* allocation = allocation_of(address, 1);
  require(allocation != nullptr && (allocation->device == Allocation::pinned) == pinned);
  require(state().memory.release(address));
}

namespace api {

void init(unsigned flags) {
  require(flags == 0);
  require(!state().machine.gpus.empty(), Result::no_device);
  state().started_by = getpid();
}

void driver_get_version(int* version) { *version = state().machine.driver_version; }

void get_error_string(Result result, const char** text) {
  thread_local std::string message;
  const bool explained = result == Result::launch_failed && !state().violations.empty();
  message = explained ? state().violations.back() : "emulated error " + std::to_string(static_cast<int>(result));
  if (result == Result::out_of_memory) message = "out of memory";
  *text = message.c_str();
}

void device_get_count(int* count) { *count = static_cast<int>(state().machine.gpus.size()); }
void device_get(int* device, int ordinal) { *device = device_at(ordinal).ordinal; }
void device_total_mem(std::size_t* bytes, int device) { *bytes = device_at(device).gpu.memory_bytes; }

void device_get_name(char* name, int length, int device) {
  require(length > 0);
  name[device_at(device).gpu.name.copy(name, static_cast<std::size_t>(length) - 1)] = '\0';
}

void device_get_attribute(int* value, cu::DeviceAttribute attribute, int device) {
  const Gpu& gpu = device_at(device).gpu;
  const std::map<cu::DeviceAttribute, int> values = {{cu::DeviceAttribute::clock_rate, gpu.clock_khz},
                                                     {cu::DeviceAttribute::multiprocessor_count, gpu.multiprocessors},
                                                     {cu::DeviceAttribute::compute_capability_major, gpu.arch / 10},
                                                     {cu::DeviceAttribute::compute_capability_minor, gpu.arch % 10}};
  require(values.contains(attribute));
  *value = values.at(attribute);
}

void device_primary_ctx_retain(cu::Context* context, int device) {
  require(!device_at(device).gpu.is_reserved, Result::invalid_device);
  *context = reinterpret_cast<cu::Context>(&device_at(device));
}

void ctx_get_current(cu::Context* context) { *context = reinterpret_cast<cu::Context>(current_context); }
void ctx_get_device(int* device) { *device = current().ordinal; }
void ctx_set_current(cu::Context context) { current_context = reinterpret_cast<Device*>(context); }

void ctx_synchronize() {
  current().run_all();
  report_failure(current());
}

void module_load_data(cu::Module* module, const void* image) {
  const std::string_view text = static_cast<const char*>(image);
  const std::optional<ImageHeader> header = ImageHeader::read(text);
  require(header.has_value(), Result::invalid_image);
  check_image(*header, current().gpu);
  try {
    create(module, LoadedModule{&current(), std::make_shared<Module>(text.substr(text.find('\n') + 1))});
  } catch (const Violation& violation) {
    state().violations.emplace_back(violation.what());
    throw Refusal(Result::invalid_image);
  }
}

void module_unload(cu::Module module) {
  require(object<LoadedModule>(module).device == &current(), Result::invalid_context);
  for (const auto& [name, function] : object<LoadedModule>(module).functions) live<Function>().erase(&function);
  destroy<LoadedModule>(module);
}

void module_get_function(cu::Function* function, cu::Module module, const char* name) {
  auto& loaded = object<LoadedModule>(module);
  const interface::Entry* entry = loaded.module->find(name);
  require(entry != nullptr, Result::not_found);
  Function& found = loaded.functions.emplace(name, Function{loaded.device, loaded.module, entry}).first->second;
  live<Function>().insert(&found);
  *function = reinterpret_cast<cu::Function>(&found);
}

void mem_alloc(Address* address, std::size_t bytes) {
  const Device& device = current();
  require(bytes > 0);
  require(bytes <= device.gpu.memory_bytes - state().memory.bytes_on(device.serial), Result::out_of_memory);
  *address = state().memory.allocate(device.serial, bytes);
}

void mem_alloc_host(void** pinned, std::size_t bytes) {
  require(bytes > 0);
  current();
  require(bytes <= Gpu{}.memory_bytes, Result::out_of_memory);
  *pinned = pointer_to(state().memory.allocate(Allocation::pinned, bytes));
}

void mem_free(Address address) { release_memory(address, false); }
void mem_free_host(void* pinned) { release_memory(address_of(pinned), true); }

void pointer_get_attribute(void* value, cu::PointerAttribute attribute, Address address) {
  const Allocation* allocation = allocation_of(address, 1);
  require(allocation != nullptr);
  const bool pinned = allocation->device == Allocation::pinned;
  if (attribute == cu::PointerAttribute::memory_type) {
    *static_cast<unsigned*>(value) = pinned ? cu::memory_type_host : cu::memory_type_device;
  } else {
    *static_cast<int*>(value) = pinned ? 0 : state().devices[static_cast<std::size_t>(allocation->device)].ordinal;
  }
}

void memcpy_dtod_async(Address to, Address from, std::size_t bytes, cu::Stream stream) {
  if (bytes == 0) return;
  require(allocation_of(to, bytes) != nullptr && allocation_of(from, bytes) != nullptr);
  enqueue(stream_of(stream), copy_work(current(), to, from, bytes));
}

/// Pinned memory is read late. Other memory is read at once, as the driver stages it.
void memcpy_htod_async(Address to, const void* from, std::size_t bytes, cu::Stream stream) {
  if (bytes == 0 || allocation_of(address_of(from), bytes) != nullptr) {
    return memcpy_dtod_async(to, address_of(from), bytes, stream);
  }
  require(allocation_of(to, bytes) != nullptr);
  const auto staged = std::make_shared<const std::string>(static_cast<const char*>(from), bytes);
  enqueue(stream_of(stream), [staged, copy = copy_work(current(), to, address_of(staged->data()), bytes)] { copy(); });
}

/// Pinned memory is written late. For other memory the call waits.
void memcpy_dtoh_async(void* to, Address from, std::size_t bytes, cu::Stream stream) {
  if (bytes == 0) return;
  require(allocation_of(from, bytes) != nullptr);
  const Mark copied = enqueue(stream_of(stream), copy_work(current(), address_of(to), from, bytes));
  if (allocation_of(address_of(to), bytes) == nullptr) wait(current(), copied);
}

void memset_d8_async(Address to, unsigned char value, std::size_t bytes, cu::Stream stream) {
  enqueue(stream_of(stream), memset_work(current(), to, value, bytes));
}

void stream_create(cu::Stream* stream, unsigned flags) {
  Device& device = current();
  const auto queue = device.queues.emplace_back(std::make_shared<Queue>());
  if (flags != cu::stream_non_blocking) device.blocking_queues.push_back(queue);
  create(stream, Stream{&device, queue});
}

void stream_destroy(cu::Stream stream) {
  const Stream& ending = object<Stream>(stream);
  ending.queue->end().wait();
  std::erase(ending.device->queues, ending.queue);
  std::erase(ending.device->blocking_queues, ending.queue);
  destroy<Stream>(stream);
}

void stream_get_ctx(cu::Stream stream, cu::Context* context) {
  *context = reinterpret_cast<cu::Context>(stream_of(stream).device);
}

void stream_query(cu::Stream stream) { query(*stream_of(stream).device, stream_of(stream).queue->end()); }
void stream_synchronize(cu::Stream stream) {
  wait(*stream_of(stream).device, enqueue(stream_of(stream), [] {}));
}

void stream_wait_event(cu::Stream stream, cu::Event event, unsigned flags) {
  require(flags == 0);
  enqueue(stream_of(stream), [] {}, {object<Event>(event).mark});
}

void event_create(cu::Event* event, unsigned flags) {
  create(event, Event{&current(), (flags & cu::event_disable_timing) == 0});
}

void event_destroy(cu::Event event) { destroy<Event>(event); }

void event_record(cu::Event handle, cu::Stream stream) {
  auto& event = object<Event>(handle);
  require(event.device == stream_of(stream).device, Result::invalid_handle);
  event.milliseconds = std::make_shared<double>();
  event.mark =
      enqueue(stream_of(stream), [time = event.milliseconds, device = event.device] { *time = device->milliseconds; });
}

void event_query(cu::Event event) { query(*object<Event>(event).device, object<Event>(event).mark); }
void event_synchronize(cu::Event event) { wait(*object<Event>(event).device, object<Event>(event).mark); }

void event_elapsed_time(float* milliseconds, cu::Event start, cu::Event end) {
  const Event& first = object<Event>(start);
  const Event& last = object<Event>(end);
  require(first.timed && last.timed && first.milliseconds && last.milliseconds && first.device == last.device,
          Result::invalid_handle);
  require(first.mark.reached() && last.mark.reached(), Result::not_ready);
  *milliseconds = static_cast<float>(*last.milliseconds - *first.milliseconds);
}

void launch_kernel(cu::Function function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared_bytes, cu::Stream stream, void** arguments,
                   void** extra) {
  require(extra == nullptr);
  require(stream_of(stream).device == &current(), Result::invalid_handle);
  enqueue(stream_of(stream),
          launch_work({function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, arguments}));
}

void graph_create(cu::Graph* graph, unsigned /*flags*/) { create(graph, Graph{}); }
void graph_destroy(cu::Graph graph) { destroy<Graph>(graph); }
void graph_exec_destroy(cu::GraphExec executable) { destroy<GraphExec>(executable); }

void graph_add_kernel_node(cu::GraphNode* node, cu::Graph graph, const cu::GraphNode* after, std::size_t after_count,
                           const cu::KernelNode* parameters) {
  add_node(node, graph, {after, after_count}, launch_work(*parameters));
}

void graph_add_memset_node(cu::GraphNode* node, cu::Graph graph, const cu::GraphNode* after, std::size_t after_count,
                           const cu::MemsetNode* parameters, cu::Context context) {
  require(context != nullptr && parameters->element_size == 1 && parameters->height == 1 && parameters->width > 0);
  add_node(node, graph, {after, after_count},
           memset_work(*reinterpret_cast<Device*>(context), parameters->address,
                       static_cast<unsigned char>(parameters->value), parameters->width));
}

void graph_instantiate(cu::GraphExec* executable, cu::Graph graph, unsigned long long /*flags*/) {
  create(executable, GraphExec{object<Graph>(graph).nodes});
}

void graph_launch(cu::GraphExec executable, cu::Stream stream) {
  for (const Work& node : object<GraphExec>(executable).nodes) enqueue(stream_of(stream), node);
}

}  // namespace api

Result call(std::string_view symbol, const std::function<void()>& function) {
  // The real driver does not survive `fork`.
  if (const int starter = state().started_by; starter != 0 && starter != getpid()) return Result::not_initialised;
  const std::scoped_lock lock(state().mutex);
  const auto names = [&](std::string_view word) { return symbol.find(word) != std::string_view::npos; };
  const bool fails = !names("ErrorString") && state().begin_call(symbol);
  try {
    if (!fails || names("Free") || names("Destroy") || names("Unload")) function();
    require(!fails, names("Alloc") ? Result::out_of_memory : Result::unknown);
    return Result::success;
  } catch (const Refusal& refusal) {
    return refusal.result;
  }
}

}  // namespace

const cu::Driver& driver_table() {
#define KILN_EMULATE(member, symbol, ...) \
  .member = [](auto... arguments) { return call(#symbol, [&] { api::member(arguments...); }); },
  static constexpr cu::Driver table = {KILN_CUDA_DRIVER_FUNCTIONS(KILN_EMULATE)};
#undef KILN_EMULATE
  return table;
}

void install_driver(const Machine& machine) {
  {
    const std::scoped_lock lock(state().mutex);
    state().machine = machine;
    state().started_by = 0;
    int ordinal = 0;
    for (const Gpu& gpu : machine.gpus) {
      state().devices.push_back({gpu, ordinal++, static_cast<int>(state().devices.size())});
    }
  }
  cu::install_driver(&driver_table());
}

}  // namespace kiln::simt
