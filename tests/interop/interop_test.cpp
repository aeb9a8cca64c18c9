// <kiln/testing.hpp> and <kiln/dlpack.hpp>.
#include <complex>
#include <string>
#include <vector>

#include <kiln/dlpack.hpp>
#include <kiln/kiln.hpp>
#include <kiln/scheduler.hpp>
#include <kiln/testing.hpp>

#include "specialise/runtime/cuda/device.hpp"
#include "tests/runtime/posing.hpp"

namespace kiln::test {
namespace {

constexpr auto twice = [](Code<Matrix<float>> xs) { return xs * 2.0F; };

/// Another library's 2 × 3 tensor, which counts the calls of its deleter.
struct Foreign {
  explicit Foreign(void* data, DLDeviceType device = kDLCPU) {
    managed.dl_tensor = {data, {device, 0}, 2, {kDLFloat, 32, 1}, shape.data(), strides.data(), 0};
    managed.manager_ctx = this;
    managed.deleter = [](DLManagedTensor* self) { ++static_cast<Foreign*>(self->manager_ctx)->releases; };
  }

  std::array<Index, 2> shape = {2, 3};
  std::array<Index, 2> strides = {3, 1};
  DLManagedTensor managed = {};
  int releases = 0;
};

/// The same kind of tensor in the form that DLPack 1.0 brought.
DLManagedTensorVersioned versioned(Foreign& tensor, std::uint64_t flags) {
  const auto deleter = [](DLManagedTensorVersioned* self) { ++static_cast<Foreign*>(self->manager_ctx)->releases; };
  return {{1, 3}, &tensor, deleter, flags, tensor.managed.dl_tensor};
}

/// Six floats on the GPU, which another library fills on CUDA's legacy default stream without waiting.
class Producer {
 public:
  Producer() {
    Stream(Target::cuda).wait();  // This makes the context current.
    cu::driver().mem_alloc(&address_, 6 * sizeof(float));
  }
  Producer(const Producer&) = delete;
  Producer& operator=(const Producer&) = delete;
  ~Producer() { cu::driver().mem_free(address_); }

  [[nodiscard]] float* data() const { return reinterpret_cast<float*>(address_); }

  static void start_filling(float* address, float value) {
    const std::vector values(6, value);
    cu::driver().memcpy_htod_async(runtime::device_address(address), values.data(), 6 * sizeof(float), nullptr);
  }

 private:
  cu::Address address_ = 0;
};

Matrix<float> filled(float value) { return Matrix<float>({2, 3}, std::vector(6, value)); }

template <class Expected>
void check_refusal(void (*spoil)(Foreign&), const std::string& message) {
  std::array<float, 8> values = {};
  Foreign tensor(values.data());
  spoil(tensor);
  BOOST_CHECK_EXCEPTION((from_dlpack<float, 2>(&tensor.managed)), Expected, [&](const Expected& error) {
    BOOST_TEST_INFO(error.what());
    return std::string(error.what()).starts_with("from_dlpack: " + message);
  });
  BOOST_TEST(tensor.releases == 0);
}

template <class E>
std::pair<int, int> code_and_bits() {
  DLManagedTensor* const tensor = to_dlpack(Vector<E>({1}));
  const DLDataType type = tensor->dl_tensor.dtype;
  BOOST_TEST((from_dlpack<E, 1>(tensor).size() == 1));
  return {type.code, type.bits};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(assertions)

BOOST_AUTO_TEST_CASE(a_difference_is_named_by_its_place) {
  const auto message = [](const auto& a, const auto& b) { return testing::agrees(a, b).message().str(); };
  using Pairs = Vector<std::pair<int, int>>;
  BOOST_TEST(message(Matrix<int>({2, 2}, {1, 2, 7, 8}), Matrix<int>({2, 2}, {1, 2, 3, 4})) ==
             "element [1, 0] is 7, not 3");
  BOOST_TEST(message(Matrix<int>({0, 2}), Matrix<int>({2, 0})) == "the shape is [0, 2], not [2, 0]");
  BOOST_TEST(message(std::pair(1, Pairs({1}, {{1, 5}})), std::pair(1, Pairs({1}, {{1, 2}}))) ==
             "in result 1, field 1 of element [0] is 5, not 2");
}

BOOST_AUTO_TEST_CASE(a_tolerance_is_relative_above_one_and_excuses_no_nan) {
  BOOST_TEST(testing::agrees(1000.5, 1000.0, 1e-3));
  BOOST_TEST(!testing::agrees(1002.0, 1000.0, 1e-3));
  BOOST_TEST(testing::agrees(5e-4, 0.0, 1e-3));
  BOOST_TEST(!testing::agrees(std::nan(""), 1.0, 1e-3));
  BOOST_TEST(!testing::agrees(1.0, HUGE_VAL, 1e-3));
  BOOST_TEST(!testing::agrees(1001, 1000, 1.0));
}

BOOST_AUTO_TEST_CASE(a_target_that_differs_from_the_interpreter_is_named) {
  const auto halve = foreign("halve", "__device__ float halve(float x) { return x < 3 ? x / 2 : x / 2 + 0.25f; }",
                             [](Code<float> x) { return x / 2; });
  const auto halves = [&](Code<Vector<float>> xs) { return map(xs, halve); };
  const std::vector<float> xs = {1, 2, 3, 4};
  auto result = testing::matches_interpreter(halves, xs);
  BOOST_TEST(!result);
  BOOST_TEST(result.message().str().starts_with("on cuda, for these sizes: element [2] is 1.75"),
             result.message().str());
  BOOST_TEST(testing::matches_interpreter(testing::Tolerance{0.2}, halves, to_device(xs)));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(dlpack)

BOOST_AUTO_TEST_CASE(a_host_array_is_taken_over) {
  Matrix<float> xs({2, 3}, {1, 2, 3, 4, 5, 6});
  const float* const data = xs.data();
  DLManagedTensor* const managed = to_dlpack(std::move(xs));
  const DLTensor& tensor = managed->dl_tensor;
  BOOST_TEST(tensor.data == data);
  BOOST_TEST(tensor.device.device_type == kDLCPU);
  BOOST_TEST(std::vector(tensor.shape, tensor.shape + tensor.ndim) == (std::vector<Index>{2, 3}));
  BOOST_TEST(std::vector(tensor.strides, tensor.strides + tensor.ndim) == (std::vector<Index>{3, 1}));
  BOOST_TEST(data[5] == 6);
  managed->deleter(managed);
}

BOOST_AUTO_TEST_CASE(a_result_goes_out_and_comes_back_at_the_same_address) {
  for_each(all_targets, [](const Options& options) {
    const auto kernel = compile(twice, options);
    DeviceMatrix<float> doubled = kernel(to_device(Matrix<float>({1, 2}, {1, 2}), options.target));
    const float* const data = doubled.data();
    DLManagedTensor* const tensor = to_dlpack(std::move(doubled));
    BOOST_TEST(tensor->dl_tensor.device.device_type == (options.target == Target::cuda ? kDLCUDA : kDLCPU));
    const auto back = from_dlpack<float, 2>(tensor);
    BOOST_TEST(back.data() == data);
    BOOST_TEST(to_host(kernel(back)) == Matrix<float>({1, 2}, {4, 8}));
  });
}

BOOST_AUTO_TEST_CASE(the_deleter_runs_once_after_the_last_copy) {
  for_each(all_targets, [](const Options& options) {
    std::array<float, 7> values = {0, 1, 2, 3, 4, 5, 6};
    Foreign tensor(values.data());
    tensor.managed.dl_tensor.byte_offset = sizeof(float);
    auto first = from_dlpack<float, 2>(&tensor.managed);
    auto second = first;
    first = {};
    BOOST_TEST(tensor.releases == 0);
    compile(twice, options).into(second, second);
    second = {};
    BOOST_TEST(tensor.releases == 1);
    BOOST_TEST(values == (std::array<float, 7>{0, 2, 4, 6, 8, 10, 12}));
  });
}

BOOST_AUTO_TEST_CASE(the_owner_may_reuse_its_memory_once_the_deleter_has_run) {
  const auto kernel = compile(twice, {.target = Target::cuda});
  const auto memory = to_device(Matrix<float>({2, 3}, {1, 2, 3, 4, 5, 6}), Target::cuda);
  // A second view of a borrowed address knows nothing of the first one's work, just as another library would not.
  float* const address = reinterpret_cast<float*>(detail::Marshal::operand(memory).data);
  memory.wait();
  Foreign tensor(address, kDLCUDA);
  const Stream late(Target::cuda);
  const auto doubled = kernel.on(late)(from_dlpack<float, 2>(&tensor.managed));
  BOOST_TEST(tensor.releases == 1);
  kernel.into(memory, Matrix<float>({2, 3}));
  memory.wait();
  BOOST_TEST(to_host(doubled) == Matrix<float>({2, 3}, {2, 4, 6, 8, 10, 12}));
}

// The emulator runs the producer's work only if something waits for it.
BOOST_FIXTURE_TEST_CASE(memory_that_others_can_write_is_used_after_their_work_on_the_legacy_stream, Posing) {
  const auto kernel = compile(twice, {.target = Target::cuda});
  const Stream own(Target::cuda);
  const Producer producer;
  Foreign tensor(producer.data(), kDLCUDA);
  Producer::start_filling(producer.data(), 1);
  BOOST_TEST(to_host(kernel.on(own)(from_dlpack<float, 2>(&tensor.managed))) == filled(2));

  for (const auto& xs : {device_view(producer.data(), 2, 3), to_device(filled(0), Target::cuda)}) {
    for (const float value : {2.0F, 3.0F}) {
      Producer::start_filling(xs.data(), value);
      BOOST_TEST(to_host(kernel.on(own)(xs)) == filled(2 * value));
    }
    Matrix<float> result({2, 3});
    Producer::start_filling(xs.data(), 4);
    Scheduler().submit(kernel, in(xs), out(result)).wait();
    BOOST_TEST(result == filled(8));

    Producer::start_filling(xs.data(), 5);
    kernel.on(own).into(xs, filled(3));
    own.wait();
    Stream(nullptr).wait();
    BOOST_TEST(to_host(xs) == filled(6), "kiln's write comes after the producer's");
    Producer::start_filling(xs.data(), 7);
    BOOST_TEST(to_host(xs) == filled(7));
  }
}

BOOST_FIXTURE_TEST_CASE(a_tensor_on_the_host_never_touches_the_driver, Posing) {
  const auto kernel = compile(twice, {.target = Target::cpu});
  std::array<float, 6> values = {1, 1, 1, 1, 1, 1};
  const std::size_t before = simt::call_count();
  for (const DLDeviceType device : {kDLCPU, kDLCUDAHost}) {
    Foreign tensor(values.data(), device);
    DLManagedTensor* const result = to_dlpack(kernel(from_dlpack<float, 2>(&tensor.managed)));
    BOOST_TEST((to_host(from_dlpack<float, 2>(result)) == filled(2)));
  }
  BOOST_TEST(simt::call_count() == before);
}

BOOST_AUTO_TEST_CASE(a_versioned_tensor_goes_in_and_out) {
  static_assert(offsetof(DLManagedTensorVersioned, flags) == 24 && offsetof(DLManagedTensorVersioned, dl_tensor) == 32);
  for_each(all_targets, [](const Options& options) {
    std::array<float, 6> values = {1, 1, 1, 1, 1, 1};
    Foreign foreign(values.data());
    DLManagedTensorVersioned tensor = versioned(foreign, 0);
    const auto kernel = compile(twice, options);
    DLManagedTensorVersioned* const result = to_dlpack_versioned(kernel(from_dlpack<float, 2>(&tensor)));
    BOOST_TEST(foreign.releases == 1);
    BOOST_TEST((result->version.major == 1 && result->flags == 0));
    const auto back = from_dlpack<float, 2>(result);
    kernel.into(back, back);
    BOOST_TEST(to_host(back) == filled(4));

    tensor.version.major = 2;
    BOOST_CHECK_EXCEPTION((from_dlpack<float, 2>(&tensor)), Error, says({"DLPack 2"}));
    BOOST_TEST(foreign.releases == 1);
  });
  BOOST_TEST((to_host(from_dlpack<float, 2>(to_dlpack_versioned(filled(5)))) == filled(5)));
}

BOOST_AUTO_TEST_CASE(a_read_only_tensor_is_never_written) {
  for (const Target holder : compiled_targets) {
    const auto original = to_device(filled(1), holder);
    DLManagedTensorVersioned* const tensor = to_dlpack_versioned(original);
    tensor->flags = DLPACK_FLAG_BITMASK_READ_ONLY;
    const auto xs = from_dlpack<float, 2>(tensor);
    for_each(all_targets, [&](const Options& options) {
      const auto kernel = compile(twice, options);
      BOOST_TEST(to_host(kernel(xs)) == filled(2));
      BOOST_CHECK_EXCEPTION(kernel.into(xs, xs), Error, says({"read-only"}));
      BOOST_CHECK_EXCEPTION(Scheduler().submit(kernel, inout(xs)).wait(), Error, says({"read-only"}));
    });
    BOOST_TEST(to_host(xs) == filled(1));

    BOOST_CHECK_EXCEPTION((void)to_dlpack(xs), Error, says({"to_dlpack_versioned"}));
    DLManagedTensorVersioned* const passed_on = to_dlpack_versioned(xs);
    BOOST_TEST(passed_on->flags == DLPACK_FLAG_BITMASK_READ_ONLY);
    passed_on->deleter(passed_on);
    compile(twice, {holder}).into(original, original);
    BOOST_TEST(to_host(original) == filled(2), "the array that lent its memory is still writable");
  }
}

BOOST_AUTO_TEST_CASE(a_spoiled_result_is_not_given_out) {
  const auto kernel = compile([](Code<Vector<int>> xs) { return 1 / xs; }, {.target = Target::cuda});
  BOOST_CHECK_THROW((void)to_dlpack(kernel(to_device(std::vector{0}, Target::cuda))), EvaluationError);
}

BOOST_AUTO_TEST_CASE(types_have_their_standard_codes) {
  BOOST_TEST((code_and_bits<bool>() == std::pair(6, 8)));
  BOOST_TEST((code_and_bits<short>() == std::pair(0, 16)));
  BOOST_TEST((code_and_bits<std::uint64_t>() == std::pair(1, 64)));
  BOOST_TEST((code_and_bits<double>() == std::pair(2, 64)));
  BOOST_TEST((code_and_bits<std::complex<double>>() == std::pair(5, 128)));
}

BOOST_AUTO_TEST_CASE(unusual_but_contiguous_tensors_are_accepted) {
  std::array<float, 6> values = {1, 2, 3, 4, 5, 6};
  Foreign tensor(values.data());
  const auto contents = [&] { return to_host(from_dlpack<float, 2>(&tensor.managed)); };
  tensor.shape = {1, 6};
  tensor.strides = {-5, 1};
  BOOST_TEST(contents() == Matrix<float>({1, 6}, values));
  tensor.shape = {3, 2};
  tensor.managed.dl_tensor.strides = nullptr;
  tensor.managed.deleter = nullptr;
  BOOST_TEST(contents() == Matrix<float>({3, 2}, values));
  tensor.shape = {0, 2};
  tensor.managed.dl_tensor.data = nullptr;
  BOOST_TEST(contents() == Matrix<float>({0, 2}));
  BOOST_TEST((to_host(from_dlpack<int, 0>(to_dlpack(to_device(7)))) == 7));
  BOOST_TEST((from_dlpack<int, 1>(to_dlpack(DeviceVector<int>())).empty()));
}

BOOST_AUTO_TEST_CASE(a_refused_tensor_stays_the_callers) {
  check_refusal<Error>([](Foreign& t) { t.managed.dl_tensor.dtype.bits = 16; },
                       "the tensor holds float16, not float32");
  check_refusal<Error>([](Foreign& t) { t.managed.dl_tensor.dtype.lanes = 4; }, "the tensor holds float32x4");
  check_refusal<Error>([](Foreign& t) { t.managed.dl_tensor.byte_offset = 1; }, "the elements are not aligned to 4");
  check_refusal<Error>([](Foreign& t) { t.managed.dl_tensor.data = nullptr; }, "the tensor has elements, but");
  check_refusal<ShapeError>([](Foreign& t) { t.managed.dl_tensor.ndim = 1; }, "the tensor has rank 1, not 2");
  check_refusal<ShapeError>([](Foreign& t) { t.strides = {1, 2}; }, "the strides [1, 2] of the shape [2, 3] are not");
  check_refusal<ShapeError>([](Foreign& t) { t.strides = {0, 1}; }, "the strides [0, 1]");
  check_refusal<ShapeError>([](Foreign& t) { t.shape = {-2, 3}; }, "the shape [-2, 3] has a negative extent");
  check_refusal<DeviceError>([](Foreign& t) { t.managed.dl_tensor.device.device_type = kDLROCM; },
                             "the tensor is on a device of type 10");
  check_refusal<DeviceError>([](Foreign& t) { t.managed.dl_tensor.device.device_type = kDLCUDA; },
                             "the tensor says that it is on GPU 0, but its address is on the host");
  BOOST_CHECK_THROW((from_dlpack<float, 2>(nullptr)), Error);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace kiln::test
