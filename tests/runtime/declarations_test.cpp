// kiln's own declarations of the driver and of NVRTC, against NVIDIA's headers.
#include <boost/test/unit_test.hpp>

#if __has_include(<cuda.h>) && __has_include(<nvrtc.h>)

#include <cuda.h>
#include <nvrtc.h>

#include <cstddef>
#include <type_traits>

#include "specialise/jit/nvrtc.hpp"
#include "specialise/runtime/cuda/driver.hpp"

namespace {

namespace cu = kiln::cu;

/// The type that NVIDIA has where kiln has `T`.
template <class T>
struct Theirs : std::type_identity<T> {};
template <>
struct Theirs<cu::Result> : std::type_identity<CUresult> {};
template <>
struct Theirs<cu::DeviceAttribute> : std::type_identity<CUdevice_attribute> {};
template <>
struct Theirs<cu::PointerAttribute> : std::type_identity<CUpointer_attribute> {};
template <>
struct Theirs<const cu::KernelNode*> : std::type_identity<const CUDA_KERNEL_NODE_PARAMS*> {};
template <>
struct Theirs<const cu::MemsetNode*> : std::type_identity<const CUDA_MEMSET_NODE_PARAMS*> {};
template <>
struct Theirs<kiln::nvrtc::Result> : std::type_identity<nvrtcResult> {};
template <class R, class... Parameters>
struct Theirs<R (*)(Parameters...)>
    : std::type_identity<typename Theirs<R>::type (*)(typename Theirs<Parameters>::type...)> {};

template <class Ours, class Native>
constexpr bool same(Ours ours, Native theirs) {
  return sizeof ours == sizeof theirs && static_cast<int>(ours) == static_cast<int>(theirs);
}

}  // namespace

#define NAME_AFTER_EXPANSION(symbol) #symbol
#define CHECK_FUNCTION(table, member, symbol) \
  BOOST_TEST((std::is_same_v<Theirs<decltype(table::member)>::type, decltype(&(symbol))>), #member " has its type")
#define CHECK_MEMBER(Ours, ours, Native, theirs)                \
  BOOST_TEST(offsetof(Ours, ours) == offsetof(Native, theirs)); \
  BOOST_TEST(sizeof(Ours::ours) == sizeof(Native::theirs))

BOOST_AUTO_TEST_SUITE(declarations)

// The header renames cuEventElapsedTime to a twin of the same type, which drivers before 12.8 lack.
BOOST_AUTO_TEST_CASE(functions_have_their_types_and_current_names){
#define CHECK_DRIVER(member, symbol, ...)                                  \
  CHECK_FUNCTION(cu::Driver, member, symbol);                              \
  BOOST_TEST((std::string_view(#symbol) == NAME_AFTER_EXPANSION(symbol) || \
              std::string_view(#member) == "event_elapsed_time"),          \
             #symbol " is not superseded");
    KILN_CUDA_DRIVER_FUNCTIONS(CHECK_DRIVER)
#define CHECK_NVRTC(member, symbol, ...) CHECK_FUNCTION(kiln::nvrtc::Library, member, symbol);
        KILN_NVRTC_FUNCTIONS(CHECK_NVRTC)}

BOOST_AUTO_TEST_CASE(constants_have_their_values) {
  using enum cu::Result;
  for (const auto& [ours, theirs] : {std::pair{success, CUDA_SUCCESS},
                                     {invalid_value, CUDA_ERROR_INVALID_VALUE},
                                     {out_of_memory, CUDA_ERROR_OUT_OF_MEMORY},
                                     {not_initialised, CUDA_ERROR_NOT_INITIALIZED},
                                     {deinitialised, CUDA_ERROR_DEINITIALIZED},
                                     {no_device, CUDA_ERROR_NO_DEVICE},
                                     {invalid_device, CUDA_ERROR_INVALID_DEVICE},
                                     {invalid_image, CUDA_ERROR_INVALID_IMAGE},
                                     {invalid_context, CUDA_ERROR_INVALID_CONTEXT},
                                     {no_binary_for_gpu, CUDA_ERROR_NO_BINARY_FOR_GPU},
                                     {unsupported_ptx_version, CUDA_ERROR_UNSUPPORTED_PTX_VERSION},
                                     {invalid_handle, CUDA_ERROR_INVALID_HANDLE},
                                     {not_found, CUDA_ERROR_NOT_FOUND},
                                     {not_ready, CUDA_ERROR_NOT_READY},
                                     {illegal_address, CUDA_ERROR_ILLEGAL_ADDRESS},
                                     {launch_out_of_resources, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES},
                                     {misaligned_address, CUDA_ERROR_MISALIGNED_ADDRESS},
                                     {launch_failed, CUDA_ERROR_LAUNCH_FAILED},
                                     {unknown, CUDA_ERROR_UNKNOWN}}) {
    BOOST_TEST(same(ours, theirs), "result " << theirs);
  }
  using enum cu::DeviceAttribute;
  BOOST_TEST(same(clock_rate, CU_DEVICE_ATTRIBUTE_CLOCK_RATE));
  BOOST_TEST(same(multiprocessor_count, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
  BOOST_TEST(same(compute_capability_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR));
  BOOST_TEST(same(compute_capability_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
  BOOST_TEST(same(cu::PointerAttribute::memory_type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE));
  BOOST_TEST(same(cu::PointerAttribute::device_ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL));
  BOOST_TEST(same(cu::memory_type_host, CU_MEMORYTYPE_HOST));
  BOOST_TEST(same(cu::memory_type_device, CU_MEMORYTYPE_DEVICE));
  BOOST_TEST(same(cu::stream_non_blocking, CU_STREAM_NON_BLOCKING));
  BOOST_TEST(same(cu::event_disable_timing, CU_EVENT_DISABLE_TIMING));
  BOOST_TEST(same(kiln::nvrtc::Result::success, NVRTC_SUCCESS));
  BOOST_TEST(same(kiln::nvrtc::Result::out_of_memory, NVRTC_ERROR_OUT_OF_MEMORY));
  BOOST_TEST(same(kiln::nvrtc::Result::invalid_option, NVRTC_ERROR_INVALID_OPTION));
  BOOST_TEST(same(kiln::nvrtc::Result::compilation, NVRTC_ERROR_COMPILATION));
  BOOST_TEST(same(kiln::nvrtc::Result::internal_error, NVRTC_ERROR_INTERNAL_ERROR));
}

BOOST_AUTO_TEST_CASE(structures_have_their_layouts) {
  using Kernel = CUDA_KERNEL_NODE_PARAMS;
  BOOST_TEST(sizeof(cu::KernelNode) == sizeof(Kernel));
  CHECK_MEMBER(cu::KernelNode, grid_x, Kernel, gridDimX);
  CHECK_MEMBER(cu::KernelNode, block_x, Kernel, blockDimX);
  CHECK_MEMBER(cu::KernelNode, shared_bytes, Kernel, sharedMemBytes);
  BOOST_TEST(offsetof(cu::KernelNode, arguments) == offsetof(Kernel, kernelParams));
  BOOST_TEST(offsetof(cu::KernelNode, extra) == offsetof(Kernel, extra));
  BOOST_TEST(offsetof(cu::KernelNode, context) == offsetof(Kernel, ctx));
  using Memset = CUDA_MEMSET_NODE_PARAMS;
  BOOST_TEST(sizeof(cu::MemsetNode) == sizeof(Memset));
  CHECK_MEMBER(cu::MemsetNode, address, Memset, dst);
  CHECK_MEMBER(cu::MemsetNode, value, Memset, value);
  CHECK_MEMBER(cu::MemsetNode, element_size, Memset, elementSize);
  CHECK_MEMBER(cu::MemsetNode, width, Memset, width);
  CHECK_MEMBER(cu::MemsetNode, height, Memset, height);
}

BOOST_AUTO_TEST_SUITE_END()

#else

BOOST_AUTO_TEST_CASE(declarations_match_the_toolkit, *boost::unit_test::precondition([](auto) { return false; })) {
  BOOST_FAIL("CUDA's headers are not installed");
}

#endif
