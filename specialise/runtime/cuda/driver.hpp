// The part of the CUDA driver API that kiln uses, declared here so that kiln builds and starts without CUDA.
// A test holds these declarations against cuda.h.
#pragma once

#include <cstddef>
#include <string_view>

// NOLINTBEGIN(readability-identifier-naming): the driver's own names, so that handles are the same types as its.
struct CUctx_st;
struct CUevent_st;
struct CUfunc_st;
struct CUgraph_st;
struct CUgraphExec_st;
struct CUgraphNode_st;
struct CUkern_st;
struct CUmod_st;
struct CUstream_st;
// NOLINTEND(readability-identifier-naming)

namespace kiln::cu {

using Address = unsigned long long;
using Context = CUctx_st*;
using Event = CUevent_st*;
using Function = CUfunc_st*;
using Graph = CUgraph_st*;
using GraphExec = CUgraphExec_st*;
using GraphNode = CUgraphNode_st*;
using Module = CUmod_st*;
using Stream = CUstream_st*;  ///< Null is the legacy default stream, which is kiln's default too.

enum class Result : int {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  not_initialised = 3,
  deinitialised = 4,
  no_device = 100,
  invalid_device = 101,
  invalid_image = 200,
  invalid_context = 201,
  no_binary_for_gpu = 209,
  unsupported_ptx_version = 222,
  invalid_handle = 400,
  not_found = 500,
  not_ready = 600,
  illegal_address = 700,
  launch_out_of_resources = 701,
  misaligned_address = 716,
  launch_failed = 719,
  unknown = 999,
};

enum class DeviceAttribute : int {
  clock_rate = 13,  ///< In kHz.
  multiprocessor_count = 16,
  compute_capability_major = 75,
  compute_capability_minor = 76,
};

enum class PointerAttribute : int {
  memory_type = 2,     ///< An `unsigned`. Asking about memory that the driver does not know is `invalid_value`.
  device_ordinal = 9,  ///< An `int`.
};

inline constexpr unsigned memory_type_host = 1;
inline constexpr unsigned memory_type_device = 2;
inline constexpr unsigned stream_non_blocking = 1;
inline constexpr unsigned event_disable_timing = 2;

/// `CUDA_KERNEL_NODE_PARAMS`. The driver copies the arguments when the node is added.
struct KernelNode {
  Function function = nullptr;
  unsigned grid_x = 1, grid_y = 1, grid_z = 1;
  unsigned block_x = 1, block_y = 1, block_z = 1;
  unsigned shared_bytes = 0;
  void** arguments = nullptr;
  void** extra = nullptr;
  CUkern_st* kernel = nullptr;
  Context context = nullptr;
};

/// `CUDA_MEMSET_NODE_PARAMS`.
struct MemsetNode {
  Address address = 0;
  std::size_t pitch = 0;
  unsigned value = 0;
  unsigned element_size = 1;
  std::size_t width = 0;
  std::size_t height = 1;
};

/// X(member, symbol, parameters...). Each returns a `Result`.
// clang-format off
#define KILN_CUDA_DRIVER_FUNCTIONS(X)                                                                                 \
  X(init, cuInit, unsigned flags)                                                                                     \
  X(driver_get_version, cuDriverGetVersion, int* version)                                                             \
  X(get_error_string, cuGetErrorString, Result result, const char** text)                                             \
  X(device_get_count, cuDeviceGetCount, int* count)                                                                   \
  X(device_get, cuDeviceGet, int* device, int ordinal)                                                                \
  X(device_get_name, cuDeviceGetName, char* name, int length, int device)                                             \
  X(device_get_attribute, cuDeviceGetAttribute, int* value, DeviceAttribute attribute, int device)                    \
  X(device_total_mem, cuDeviceTotalMem_v2, std::size_t* bytes, int device)                                            \
  X(device_primary_ctx_retain, cuDevicePrimaryCtxRetain, Context* context, int device)                                \
  X(ctx_get_current, cuCtxGetCurrent, Context* context)                                                               \
  X(ctx_get_device, cuCtxGetDevice, int* device)                                                                      \
  X(ctx_set_current, cuCtxSetCurrent, Context context)                                                                \
  X(ctx_synchronize, cuCtxSynchronize, void)                                                                          \
  X(module_load_data, cuModuleLoadData, Module* module, const void* image)                                            \
  X(module_unload, cuModuleUnload, Module module)                                                                     \
  X(module_get_function, cuModuleGetFunction, Function* function, Module module, const char* name)                    \
  X(mem_alloc, cuMemAlloc_v2, Address* address, std::size_t bytes)                                                    \
  X(mem_free, cuMemFree_v2, Address address)                                                                          \
  X(mem_alloc_host, cuMemAllocHost_v2, void** pinned, std::size_t bytes)                                              \
  X(mem_free_host, cuMemFreeHost, void* pinned)                                                                       \
  X(pointer_get_attribute, cuPointerGetAttribute, void* value, PointerAttribute attribute, Address address)           \
  X(memcpy_htod_async, cuMemcpyHtoDAsync_v2, Address to, const void* from, std::size_t bytes, Stream stream)          \
  X(memcpy_dtoh_async, cuMemcpyDtoHAsync_v2, void* to, Address from, std::size_t bytes, Stream stream)                \
  X(memcpy_dtod_async, cuMemcpyDtoDAsync_v2, Address to, Address from, std::size_t bytes, Stream stream)              \
  X(memset_d8_async, cuMemsetD8Async, Address to, unsigned char value, std::size_t bytes, Stream stream)              \
  X(stream_create, cuStreamCreate, Stream* stream, unsigned flags)                                                    \
  X(stream_destroy, cuStreamDestroy_v2, Stream stream)                                                                \
  X(stream_get_ctx, cuStreamGetCtx, Stream stream, Context* context)                                                  \
  X(stream_query, cuStreamQuery, Stream stream)                                                                       \
  X(stream_synchronize, cuStreamSynchronize, Stream stream)                                                           \
  X(stream_wait_event, cuStreamWaitEvent, Stream stream, Event event, unsigned flags)                                 \
  X(event_create, cuEventCreate, Event* event, unsigned flags)                                                        \
  X(event_destroy, cuEventDestroy_v2, Event event)                                                                    \
  X(event_record, cuEventRecord, Event event, Stream stream)                                                          \
  X(event_query, cuEventQuery, Event event)                                                                           \
  X(event_synchronize, cuEventSynchronize, Event event)                                                               \
  X(event_elapsed_time, cuEventElapsedTime, float* milliseconds, Event start, Event end)                              \
  X(launch_kernel, cuLaunchKernel, Function function, unsigned grid_x, unsigned grid_y, unsigned grid_z,              \
    unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, Stream stream, void** arguments,     \
    void** extra)                                                                                                     \
  X(graph_create, cuGraphCreate, Graph* graph, unsigned flags)                                                        \
  X(graph_destroy, cuGraphDestroy, Graph graph)                                                                       \
  X(graph_add_kernel_node, cuGraphAddKernelNode_v2, GraphNode* node, Graph graph, const GraphNode* after,             \
    std::size_t after_count, const KernelNode* parameters)                                                            \
  X(graph_add_memset_node, cuGraphAddMemsetNode, GraphNode* node, Graph graph, const GraphNode* after,                \
    std::size_t after_count, const MemsetNode* parameters, Context context)                                           \
  X(graph_instantiate, cuGraphInstantiateWithFlags, GraphExec* executable, Graph graph, unsigned long long flags)     \
  X(graph_launch, cuGraphLaunch, GraphExec executable, Stream stream)                                                 \
  X(graph_exec_destroy, cuGraphExecDestroy, GraphExec executable)
// clang-format on

/// kiln's graphs are chains: each node comes after the one that was added before it. Each kernel argument is the
/// address of a 64-bit word, of which the driver reads as many bytes as the parameter has.
struct Driver {
#define KILN_DECLARE(member, symbol, ...) Result (*member)(__VA_ARGS__) = nullptr;
  KILN_CUDA_DRIVER_FUNCTIONS(KILN_DECLARE)
#undef KILN_DECLARE
};

/// The installed table, else that of libcuda, which is loaded on first use. Throws a `DeviceError` if there is none.
const Driver& driver();

/// For tests: makes `table` the driver (null restores libcuda), and has kiln look for GPUs afresh. Arrays, streams and
/// modules that exist keep the table that made them, so it must stay usable until the process ends.
void install_driver(const Driver* table);

/// Throws a `DeviceError` that says what kiln was `doing`, unless the result is `success`.
void check(const Driver& table, Result result, std::string_view doing);

}  // namespace kiln::cu
