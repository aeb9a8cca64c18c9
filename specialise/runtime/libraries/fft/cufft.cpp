// Fourier transforms on a GPU, through cuFFT, which is loaded when it is first wanted.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <kiln/error.hpp>

#include "specialise/runtime/cuda/device.hpp"
#include "specialise/runtime/libraries/fft/transform.hpp"
#include "specialise/runtime/libraries/toolkit.hpp"
#include "specialise/runtime/out_of_memory.hpp"
#include "specialise/runtime/shared_object.hpp"

namespace kiln::runtime::fft {
namespace {

/// The values of `cufftResult` that kiln tells apart.
enum class CufftResult : int { success = 0, allocation_failed = 2 };

/// A value of `cufftType`, and the end of the name of the function that executes it.
struct CufftKind {
  int code = 0;
  std::string_view name;
};

CufftKind cufft_kind_of(const ir::FourierRoutine& routine) {
  const bool single = routine.type == ir::ScalarType::f32;
  if (routine.takes_real()) return single ? CufftKind{0x2a, "R2C"} : CufftKind{0x6a, "D2Z"};
  if (routine.gives_real()) return single ? CufftKind{0x2c, "C2R"} : CufftKind{0x6c, "Z2D"};
  return single ? CufftKind{0x29, "C2C"} : CufftKind{0x69, "Z2Z"};
}

/// The functions for one routine on one GPU.
struct Cufft {
  using Count = long long;

  Cufft(const std::string& file, const ir::FourierRoutine& wanted, Device& device)
      : routine(wanted), gpu(static_cast<CudaDevice&>(device)) {
    void* const library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);  // It is never unloaded.
    if (library == nullptr) throw LibraryUnavailable(loader_error());
    const auto find = [&](auto*& function, std::string_view name) {
      find_symbol<LibraryUnavailable>(function, library, fmt::format("cufft{}", name).c_str(), "cuFFT");
    };
    find(create, "Create");
    find(destroy, "Destroy");
    find(set_auto_allocation, "SetAutoAllocation");
    find(make_plan, "MakePlanMany64");
    find(set_stream, "SetStream");
    find(set_work_area, "SetWorkArea");
    const std::string execute = fmt::format("Exec{}", cufft_kind_of(routine).name);
    if (routine.is_real) {
      find(execute_real, execute);
    } else {
      find(execute_complex, execute);
    }
  }

  void check(CufftResult result) const {
    if (result == CufftResult::success) return;
    if (result == CufftResult::allocation_failed) {
      throw OutOfMemory(fmt::format("{}: cuFFT is out of memory on {}", routine.function(), gpu.properties().name));
    }
    throw DeviceError(fmt::format("{}: cuFFT failed (status {})", routine.function(), static_cast<int>(result)));
  }

  ir::FourierRoutine routine;
  CudaDevice& gpu;
  CufftResult (*create)(int* plan) = nullptr;
  CufftResult (*destroy)(int plan) = nullptr;
  CufftResult (*set_auto_allocation)(int plan, int on) = nullptr;
  CufftResult (*make_plan)(int plan, int rank, Count* lengths, Count*, Count, Count, Count*, Count, Count, int kind,
                           Count batch, std::size_t* work_bytes) = nullptr;
  CufftResult (*set_stream)(int plan, CUstream_st*) = nullptr;
  CufftResult (*set_work_area)(int plan, void*) = nullptr;
  CufftResult (*execute_real)(int plan, const void* from, void* to) = nullptr;
  CufftResult (*execute_complex)(int plan, const void* from, void* to, int sign) = nullptr;
};

/// The lengths, and the count of transforms.
using CufftKey = std::pair<Lengths, Index>;

class CufftPlan {
 public:
  CufftPlan(const CufftKey& key, const Cufft& cufft) : cufft_(cufft) {
    std::array<Cufft::Count, 2> lengths = {key.first[0], key.first[1]};
    const auto rank = static_cast<int>(cufft.routine.axes);
    cufft.check(cufft.create(&handle_));
    CufftResult result = cufft.set_auto_allocation(handle_, 0);
    if (result == CufftResult::success) {
      // Without layouts, cuFFT takes the transforms to lie one after another.
      result = cufft.make_plan(handle_, rank, &lengths.at(2 - rank), nullptr, 1, 0, nullptr, 1, 0,
                               cufft_kind_of(cufft.routine).code, key.second, &work_bytes_);
    }
    if (result != CufftResult::success) cufft.destroy(handle_);
    cufft.check(result);
  }
  CufftPlan(const CufftPlan&) = delete;
  CufftPlan& operator=(const CufftPlan&) = delete;
  ~CufftPlan() {
    cufft_.gpu.driver().ctx_synchronize();  // Its last transforms may still be running.
    cufft_.destroy(handle_);
  }

  /// The work area comes from the pool, which never gives one block to two streams at once.
  void execute(const void* from, void* to, Queue& queue) const {
    const Block work_area = cufft_.gpu.pool().allocate(work_bytes_, queue);
    cufft_.check(cufft_.set_stream(handle_, queue.native()));
    cufft_.check(cufft_.set_work_area(handle_, work_area.address()));
    cufft_.check(cufft_.routine.is_real
                     ? cufft_.execute_real(handle_, from, to)
                     : cufft_.execute_complex(handle_, from, to, cufft_.routine.is_inverse ? 1 : -1));
  }

 private:
  const Cufft& cufft_;
  int handle_ = 0;
  std::size_t work_bytes_ = 0;
};

class CufftTransformer final : public Transformer {
 public:
  CufftTransformer(const std::string& file, const ir::FourierRoutine& routine, Device& gpu)
      : cufft_(file, routine, gpu) {}

  // cuFFT wants even real numbers aligned as complex ones are, and it overwrites a spectrum that it makes real. In
  // those cases it gets a copy.
  void run(const Transforms& all, Queue& queue) override {
    const CufftPlan& plan = plan_for({all.lengths, all.count});
    const auto is_misaligned = [&](const void* address) {
      return reinterpret_cast<std::uintptr_t>(address) % (2 * ir::size_of(cufft_.routine.type)) != 0;
    };
    const bool copies_in = cufft_.routine.gives_real() || is_misaligned(all.from);
    const bool copies_out = is_misaligned(all.to);
    const Block from = copies_in ? cufft_.gpu.pool().allocate(all.count * all.from_bytes, queue) : Block();
    const Block to = copies_out ? cufft_.gpu.pool().allocate(all.count * all.to_bytes, queue) : Block();
    if (copies_in) queue.copy({from.address(), all.from, all.count * all.from_bytes});
    plan.execute(copies_in ? from.address() : all.from, copies_out ? to.address() : all.to, queue);
    if (copies_out) queue.copy({all.to, to.address(), all.count * all.to_bytes});
  }

 private:
  /// A new plan may need the memory that other plans hold, or that kiln keeps for reuse.
  const CufftPlan& plan_for(const CufftKey& key) {
    try {
      return plans_.get(key, cufft_);
    } catch (const OutOfMemory&) {
      plans_.clear();
      cufft_.gpu.pool().trim();
      return plans_.get(key, cufft_);
    }
  }

  Cufft cufft_;
  PlanCache<CufftKey, CufftPlan> plans_;
};

}  // namespace

std::unique_ptr<Transformer> gpu_transformer(const ir::FourierRoutine& routine, Device& gpu) {
  // cuFFT's major version is one behind CUDA's: CUDA 12 has libcufft.so.11.
  std::vector<std::string> refusals;
  for (const std::string& file :
       toolkit_files("KILN_CUFFT", "libcufft", 11, (gpu.properties().driver_version / 1000) - 1)) {
    try {
      return std::make_unique<CufftTransformer>(file, routine, gpu);
    } catch (const LibraryUnavailable& refusal) {
      refusals.emplace_back(refusal.what());
    }
  }
  throw LibraryUnavailable(fmt::format("no cuFFT works: {}", fmt::join(refusals, "; ")));
}

}  // namespace kiln::runtime::fft
