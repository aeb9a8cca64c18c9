// The part of cuFFT that kiln calls, by its documented meaning, in plain loops, for the emulator.
//
// It refuses what the real one would get wrong: a misaligned address, a missing work area, and a spectrum that no real
// signal has. Like the real one, it overwrites a spectrum that it makes real.
#include <cstdlib>
#include <map>

#include "tests/fft/dft.hpp"
#include "tests/libraries/transfers.hpp"

namespace {

using kiln::Index;
using namespace kiln::test;

constexpr int allocation_failed = 2;
constexpr int invalid_value = 4;

struct Plan {
  int kind = 0;
  std::vector<Index> shape;  ///< The batch, and then the lengths.
  bool allocates = true;
  void* work_area = nullptr;
  kiln::cu::Stream stream = nullptr;
};

std::map<int, Plan> plans;
int plans_made = 0;

template <class From, class To>
int execute(int handle, int kind, From* from, To* to, int sign) {
  constexpr bool takes_real = std::is_floating_point_v<From>;
  constexpr bool gives_real = std::is_floating_point_v<To>;
  const Plan& plan = plans.at(handle);
  const auto addresses = reinterpret_cast<std::uintptr_t>(from) | reinterpret_cast<std::uintptr_t>(to);
  if (plan.kind != kind || plan.allocates || plan.work_area == nullptr ||
      addresses % std::max(sizeof(From), sizeof(To)) != 0) {
    return invalid_value;
  }
  const Index n = plan.shape.back();
  Signals xs = {plan.shape, {}};
  if (gives_real) xs.shape.back() = n / 2 + 1;
  const std::vector<From> given = download(from, xs.size_from(0), plan.stream);
  xs.numbers.assign(given.begin(), given.end());
  if constexpr (takes_real) {
    xs = real_dft(xs, 1, n);
  } else if constexpr (gives_real) {
    for (Index k = 0; k < std::ssize(given); ++k) {
      if (k % xs.shape.back() * 2 % n == 0 && given[k].imag() != 0) return invalid_value;
    }
    upload(from, std::vector<From>(given.size(), NAN), plan.stream);
    xs = inverse_real_dft(xs, 1, n, 1);
  } else {
    for (std::size_t axis = 1; axis < plan.shape.size(); ++axis) xs = dft(xs, axis, plan.shape[axis], sign);
  }
  std::vector<To> results;
  for (const std::complex<double>& z : xs.numbers) {
    if constexpr (gives_real) {
      results.push_back(static_cast<To>(z.real()));
    } else {
      results.emplace_back(z);
    }
  }
  upload(to, results, plan.stream);
  return 0;
}

using Single = std::complex<float>;
using Double = std::complex<double>;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int cufftExecC2C(int plan, Single* from, Single* to, int sign) { return execute(plan, 0x29, from, to, sign); }
int cufftExecR2C(int plan, float* from, Single* to) { return execute(plan, 0x2a, from, to, -1); }
int cufftExecC2R(int plan, Single* from, float* to) { return execute(plan, 0x2c, from, to, 1); }
int cufftExecZ2Z(int plan, Double* from, Double* to, int sign) { return execute(plan, 0x69, from, to, sign); }
int cufftExecD2Z(int plan, double* from, Double* to) { return execute(plan, 0x6a, from, to, -1); }
int cufftExecZ2D(int plan, Double* from, double* to) { return execute(plan, 0x6c, from, to, 1); }

int cufftCreate(int* plan) {
  plans[*plan = ++plans_made] = {};
  return 0;
}

int cufftDestroy(int plan) { return plans.erase(plan) == 1 ? 0 : invalid_value; }

int cufftSetAutoAllocation(int plan, int on) {
  plans.at(plan).allocates = on != 0;
  return 0;
}

/// It is out of memory if more plans exist than `MOCK_CUFFT_PLANS` says.
int cufftMakePlanMany64(int handle, int rank, long long* lengths, long long* from_layout, long long /*stride*/,
                        long long /*distance*/, long long* to_layout, long long /*stride*/, long long /*distance*/,
                        int kind, long long batch, std::size_t* work_bytes) {
  const char* const most = std::getenv("MOCK_CUFFT_PLANS");
  if (most != nullptr && std::ssize(plans) > std::stoi(most)) return allocation_failed;
  Plan& plan = plans.at(handle);
  plan.kind = kind;
  plan.shape = {batch};
  plan.shape.insert(plan.shape.end(), lengths, lengths + rank);
  *work_bytes = 8 * lengths[0];
  return from_layout == nullptr && to_layout == nullptr && std::ranges::min(plan.shape) > 0 ? 0 : invalid_value;
}

int cufftSetStream(int plan, kiln::cu::Stream stream) {
  plans.at(plan).stream = stream;
  return 0;
}

int cufftSetWorkArea(int plan, void* work_area) {
  plans.at(plan).work_area = work_area;
  return 0;
}

/// For the tests: the plans that exist, and all that have been made.
void mock_cufft_count_plans(int* live, int* made) {
  *live = static_cast<int>(plans.size());
  *made = plans_made;
}
}
// NOLINTEND(readability-identifier-naming)
