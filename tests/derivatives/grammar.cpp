#include "tests/derivatives/grammar.hpp"

#include <random>

#include <kiln/autodiff.hpp>
#include <kiln/numpy.hpp>

namespace kiln::test {
namespace {

using namespace slices;

using Number = Code<double>;
using Numbers = Code<Vector<double>>;
using Count = Code<Index>;

/// Makes expressions from the values that are in scope. All vectors have one length. A copy makes the same ones again.
class Maker {
 public:
  Maker(std::uint64_t seed, int depth, const Code<Matrix<double>>& m, const Numbers& v)
      : random_(seed), depth_(depth), m_(m), n_(v.size()), vectors_{v} {}

  Numbers vector() {
    if (depth_ == 0) return below(3) == 0 ? m_(position(m_.extent(0))) : pick(vectors_);
    Maker part = deeper();
    const Numbers xs = part.vector();
    part.vectors_.push_back(xs);
    return below(5) < 2 ? part.controlled(xs) : below(2) == 0 ? part.rearranged(xs) : part.collected(xs);
  }

 private:
  Index below(Index count) { return static_cast<Index>(random_() % static_cast<std::uint64_t>(count)); }

  template <class T>
  T pick(const std::vector<T>& options) {
    // The latest are the parameters of the innermost function, which should seldom go unused.
    return options[below(2) == 0 ? options.size() - 1 : static_cast<std::size_t>(below(std::ssize(options)))];
  }

  Maker deeper() {
    Maker part = *this;
    part.random_.seed(random_());
    part.depth_ = depth_ - 1;
    return part;
  }

  template <class... Xs>
  [[nodiscard]] Maker with(const Xs&... values) const {
    Maker inner = *this;
    (inner.add(values), ...);
    return inner;
  }

  void add(const Number& x) { numbers_.push_back(x); }
  void add(const Numbers& xs) { vectors_.push_back(xs); }
  void add(const Count& i) { counters_.push_back(i); }

  Count position(const Count& extent) {
    const Count i = counters_.empty() || below(4) == 0 ? Count(below(9)) : pick(counters_) * (1 + below(2));
    return below(2) == 0 ? i % extent : min(i, extent - 1);
  }

  Number number() {
    if (depth_ == 0 && !numbers_.empty() && below(2) == 0) return pick(numbers_);
    if (depth_ == 0) {
      const Count k = position(n_);
      return below(3) == 0 ? m_(position(m_.extent(0)), k) : pick(vectors_)[k];
    }
    Maker part = deeper();
    const Number x = part.number();
    part.add(x);
    const auto other = [&] { return part.number(); };
    const auto step = [&](Count t, Number s) { return sin(s + part.with(t, s).number()); };
    // clang-format off
    switch (below(13)) {
      case 0: return x * other();
      case 1: return x / (2 + sin(other()));
      case 2: return select(x > 0.61, sqrt(x - 0.5), other());
      case 3: return max(x, other() + 0.013);
      case 4: return cond(x < 0.73, other, [&] { return exp(-x * x); });
      case 5: return x * sum(part.vector()) / 4;
      case 6: return x + maximum(part.vector());
      case 7: return product(take(cos(pick(vectors_) * x), position(n_) + 1));
      case 8: return for_loop(below(4), x, step);
      case 9: return for_loop(position(n_), x, step);
      case 10: return get<1>(while_loop(std::pair{Count(0), x}, [](Count t, Number s) { return t < 3 && s > -0.2; },
                                        [&](Count t, Number s) { return std::pair{t + 1, step(t, s)}; }));
      case 11: return grad([&](Number y) { return sin(y * part.with(y).number()); })(x);
      default: return x + np::dot(pick(vectors_)(range(0, 2)), pick(vectors_)(range(-2, end)));
    }
    // clang-format on
  }

  /// Arithmetic on two counters, of the kinds that reverse mode tries to solve. It may be out of any range.
  Count index_from(const Count& i, const Count& k, int depth = 2) {
    if (depth == 0) return below(3) == 0 ? k : i;
    const Count x = index_from(i, k, depth - 1);
    const Index small = 1 + below(3);
    // clang-format off
    switch (below(11)) {
      case 0: return x + small;
      case 1: return n_ - x - small;
      case 2: return x * small + k;
      case 3: return x * m_.extent(0) + k;
      case 4: return x - index_from(i, k, depth - 1);
      case 5: return x / small;
      case 6: return x % (small + 1);
      case 7: return max(x - small, 0);
      case 8: return min(x + small, n_ - 1);
      case 9: return select(x < small, x + 2, x - small);
      default: return x;
    }
    // clang-format on
  }

  /// Each element sums some reads at such indices.
  Numbers windowed(const Numbers& xs) {
    return generate(n_, [&](Count i) {
      const Count width = pick<Count>({Count(2), i, m_.extent(0)});
      return sum(generate(width,
                          [&](Count k) {
                            const Count row = index_from(i, k, 1);
                            const Count column = index_from(i, k);
                            const Count place = index_from(i, k);
                            const auto is_below = [](const Count& x, const Count& extent) {
                              return 0 <= x && x < extent;
                            };
                            return select(is_below(place, n_), xs[place], 1) *
                                   select(is_below(row, m_.extent(0)) && is_below(column, n_), m_(row, column), 1);
                          })) /
             3;
    });
  }

  Numbers rearranged(Numbers xs) {
    const auto window = [&](auto w) { return with(w(-1), w(2)).number() * w(0) - w(1); };
    const Count k = position(n_);
    const auto places = [&, stride = below(4)] { return (iota(n_) * stride + k) % n_; };
    // clang-format off
    switch (below(17)) {
      case 0: return xs * vector();
      case 1: return sin(xs + number());
      case 2: return map(xs, [&](Number x) { return x + with(x).number(); });
      case 3: return generate(n_, [&](Count i) { return xs[i] * with(i).number(); });
      case 4: return reverse(xs) - np::roll(vector(), k);
      case 5: return stencil<5>(xs, boundary::mirror, window);
      case 6: return stencil<5>(xs, boundary::clamp, window);
      case 7: return xs[places()];
      case 8: return np::convolve(xs, take(vector(), 3))(range(n_)) / 2;
      case 9: xs.at(k) = number(); return xs;
      case 10: xs.at(range(k, end, 2)) *= vector()(range(k, end, 2)); return xs;
      case 11: xs.at(places()) += vector(); return xs;
      case 12: xs.at(argmax(xs)) -= number(); return xs;
      case 13: return select(xs > 0.47, log(xs), vector());
      default: return windowed(xs);
    }
    // clang-format on
  }

  Numbers collected(const Numbers& xs) {
    const auto then = [](auto f, auto g) {
      return std::pair{get<0>(f) * get<0>(g), get<1>(f) * get<0>(g) + get<1>(g)};
    };
    const auto place = [&, stride = below(3)](Count i) { return i * stride % n_; };
    const auto lengths = [&] {
      return generate(n_, [&](Count i) { return select(i == 0, n_ - n_ / 2, cast<Index>(i <= n_ / 2)); });
    };
    // clang-format off
    switch (below(11)) {
      case 0: return np::cumsum(xs) / 3;
      case 1: return get<1>(inclusive_scan(zip(cos(xs), vector()), then));
      case 2: return get<0>(scanr(cos(xs), number(), std::multiplies{}));
      case 3: return sort(xs + 1e-3 * cast<double>(iota(n_)));
      case 4: return xs + sum(filter(vector(), [](Number x) { return x > 0.53; })) / 4;
      case 5: return permute(vector(), xs, place, std::plus{});
      case 6: return permute(vector(), cos(xs), place, std::multiplies{});
      case 7: return fold_segments(cos(xs), lengths(), number(), std::multiplies{});
      case 8: return np::softmax(xs);
      case 9: return np::matmul(np::matmul(m_, xs), m_) / 9;
      default: return sum(matmul(np::outer(xs, vector()), np::outer(xs, xs) + m_(0)), 0) / 27;
    }
    // clang-format on
  }

  Numbers controlled(const Numbers& xs) {
    const auto step = [&](Count t, Numbers ys) { return sin(ys + with(t, ys).vector()); };
    const auto update = [&](Count t, Numbers ys) {
      ys.at(t) = sin(ys[t] + with(t, ys).number());
      return ys;
    };
    const auto of_vector = [&](Numbers ys) { return ys * with(ys).vector(); };
    // clang-format off
    switch (below(9)) {
      case 0: return for_loop(below(4), xs, step);
      case 1: return for_loop(min(n_, 3), xs, update);
      case 2: return get<1>(while_loop(std::pair{Count(0), xs}, [](Count t, Numbers ys) { return t < 2 && ys[0] > -0.3; },
                                       [&](Count t, Numbers ys) { return std::pair{t + 1, step(t, ys)}; }));
      case 3: return cond(xs[0] > 0.57, [&] { return of_vector(xs); }, [&] { return cos(xs); });
      case 4: return sum(vmap(m_, [&](Numbers row) { return of_vector(row * xs); }), 0) / 3;
      case 5: return get<1>(scan_loop(xs, xs[0], [&](Number s, Number x) { return std::pair{sin(s * x), with(s).number()}; }));
      case 6: return get<0>(scan_loop(m_, xs, [&](Numbers ys, Numbers row) { return std::pair{sin(of_vector(ys) + row), 0}; }));
      case 7: return checkpoint(of_vector)(xs);
      default: return get<1>(jvp(of_vector)(xs, pick(vectors_)));
    }
    // clang-format on
  }

  std::mt19937_64 random_;
  int depth_;
  Code<Matrix<double>> m_;
  Count n_;
  std::vector<Numbers> vectors_;
  std::vector<Number> numbers_;
  std::vector<Count> counters_;
};

}  // namespace

Program<Vector<double>(Matrix<double>, Vector<double>)> random_function(std::uint64_t seed, int depth) {
  return reify([&](Code<Matrix<double>> m, Numbers v) { return Maker(seed, depth, m * v, v).vector(); });
}

}  // namespace kiln::test
