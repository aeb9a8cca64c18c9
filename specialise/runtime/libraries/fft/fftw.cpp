// Fourier transforms on the CPU, through FFTW. Its licence is the GPL, so kiln neither links it nor includes its
// header: it uses the copy that the machine has, if there is one.
#include <fmt/format.h>

#include <bit>
#include <cstdlib>

#include <kiln/error.hpp>

#include "specialise/runtime/host/threads.hpp"
#include "specialise/runtime/libraries/fft/transform.hpp"
#include "specialise/runtime/shared_object.hpp"

namespace kiln::runtime::fft {
namespace {

/// `fftw_iodim64`. Strides count elements.
struct FftwAxis {
  std::ptrdiff_t extent;
  std::ptrdiff_t from_stride;
  std::ptrdiff_t to_stride;
};

constexpr unsigned fftw_unaligned = 1U << 1;
constexpr unsigned fftw_preserve_input = 1U << 4;
/// Plans without timing anything, so that results repeat from run to run, and without touching the arrays.
constexpr unsigned fftw_estimate = 1U << 6;

/// Of FFTW's functions, only those that execute a plan may run on several threads at once.
ForkSafeMutex fftw_planner_mutex;

/// The functions for one routine.
struct Fftw {
  explicit Fftw(const ir::FourierRoutine& wanted) : routine(wanted) {
    const bool single = routine.type == ir::ScalarType::f32;
    const char* file = std::getenv(single ? "KILN_FFTWF" : "KILN_FFTW");
    if (file == nullptr || *file == '\0') file = single ? "libfftw3f.so.3" : "libfftw3.so.3";
    void* const library = dlopen(file, RTLD_NOW | RTLD_LOCAL);  // It is never unloaded.
    if (library == nullptr) throw LibraryUnavailable(loader_error());
    const auto find = [&](auto*& function, std::string_view name) {
      const std::string symbol = fmt::format("fftw{}_{}", single ? "f" : "", name);
      find_symbol<LibraryUnavailable>(function, library, symbol.c_str(), "FFTW");
    };
    const std::string kind = routine.takes_real() ? "dft_r2c" : routine.gives_real() ? "dft_c2r" : "dft";
    if (routine.is_real) {
      find(plan_real, "plan_guru64_" + kind);
    } else {
      find(plan_complex, "plan_guru64_" + kind);
    }
    find(execute, "execute_" + kind);
    find(destroy, "destroy_plan");
  }

  ir::FourierRoutine routine;
  void* (*plan_complex)(int, const FftwAxis*, int, const FftwAxis*, const void*, void*, int, unsigned) = nullptr;
  void* (*plan_real)(int, const FftwAxis*, int, const FftwAxis*, const void*, void*, unsigned) = nullptr;
  void (*execute)(void* plan, const void* from, void* to) = nullptr;
  void (*destroy)(void* plan) = nullptr;
};

struct FftwKey {
  Lengths lengths = {};
  Index count = 0;
  bool is_aligned = false;  ///< To 16 bytes. Only then may FFTW use vector instructions.

  bool operator==(const FftwKey&) const = default;
};

class FftwPlan {
 public:
  /// FFTW looks at the addresses only for their alignment, and for whether they are the same.
  FftwPlan(const FftwKey& key, const Fftw& fftw, const Transforms& like) : fftw_(fftw) {
    const ir::FourierRoutine& routine = fftw.routine;
    const auto [height, width] = key.lengths;
    const Index spectrum = routine.is_real ? (width / 2) + 1 : height * width;
    const std::array<FftwAxis, 2> axes = {{{height, width, width}, {width, 1, 1}}};
    const FftwAxis batch = {key.count, routine.takes_real() ? width : spectrum,
                            routine.gives_real() ? width : spectrum};
    const unsigned flags = fftw_estimate | fftw_preserve_input | (key.is_aligned ? 0 : fftw_unaligned);
    const auto rank = static_cast<int>(routine.axes);
    const FftwAxis* const first = &axes.at(2 - rank);
    const std::scoped_lock lock(fftw_planner_mutex);
    plan_ = routine.is_real
                ? fftw.plan_real(rank, first, 1, &batch, like.from, like.to, flags)
                : fftw.plan_complex(rank, first, 1, &batch, like.from, like.to, routine.is_inverse ? 1 : -1, flags);
    if (plan_ == nullptr) throw DeviceError(fmt::format("{}: FFTW has no plan for this size", routine.function()));
  }
  FftwPlan(const FftwPlan&) = delete;
  FftwPlan& operator=(const FftwPlan&) = delete;
  ~FftwPlan() {
    const std::scoped_lock lock(fftw_planner_mutex);
    fftw_.destroy(plan_);
  }

  void execute(const void* from, void* to) const { fftw_.execute(plan_, from, to); }

 private:
  const Fftw& fftw_;
  void* plan_ = nullptr;
};

/// kiln's threads share a batch, in *chunks* of transforms. The size of a chunk depends on the lengths alone, so the
/// bits do not depend on the count of threads.
class FftwTransformer final : public Transformer {
 public:
  explicit FftwTransformer(const ir::FourierRoutine& routine) : fftw_(routine) {}

  void run(const Transforms& all, Queue& queue) override {
    constexpr Index numbers_in_chunk = 1 << 14;
    const auto fitting = static_cast<std::uint64_t>(numbers_in_chunk / (all.lengths[0] * all.lengths[1]));
    const Index size = std::clamp<Index>(static_cast<Index>(std::bit_floor(fitting)), 1, all.count);
    const Index chunks = (all.count + size - 1) / size;
    const std::size_t from_step = chunks > 1 ? size * all.from_bytes : 0;
    const std::size_t to_step = chunks > 1 ? size * all.to_bytes : 0;
    const bool is_aligned =
        (reinterpret_cast<std::uintptr_t>(all.from) | reinterpret_cast<std::uintptr_t>(all.to) | from_step | to_step) %
            16 ==
        0;
    const FftwPlan& whole = plans_.get({all.lengths, size, is_aligned}, fftw_, all);
    const FftwPlan& last = plans_.get({all.lengths, all.count - ((chunks - 1) * size), is_aligned}, fftw_, all);
    const auto task = [&](Index k) {
      (k + 1 < chunks ? whole : last).execute(all.from + (k * from_step), all.to + (k * to_step));
    };
    const auto run_task = [](const void* closure, Index k) { (*static_cast<decltype(&task)>(closure))(k); };
    runtime::deal(queue.device().workers(), chunks, run_task, &task);
  }

 private:
  Fftw fftw_;
  PlanCache<FftwKey, FftwPlan> plans_;
};

}  // namespace

std::unique_ptr<Transformer> cpu_transformer(const ir::FourierRoutine& routine) {
  return std::make_unique<FftwTransformer>(routine);
}

}  // namespace kiln::runtime::fft
