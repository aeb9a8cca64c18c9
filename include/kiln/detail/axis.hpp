// The number of an axis, as a parameter. A plain `int` would silently take `0.5f` or `true`, so that NumPy's
// `maximum(xs, 0.0f)` would compile, and fold along axis 0.
#pragma once

#include <limits>
#include <type_traits>

namespace kiln::detail {

/// An integer, or something that stands for one, such as an enumerator.
template <class X>
concept WholeNumber = !std::is_same_v<X, bool> && requires(const X& x) { x % 2; };

/// For `minimum` and `maximum`, which are easily mistaken for `min` and `max`.
template <bool Sound>
constexpr auto require_fold_of_extreme() {
  static_assert(Sound,
                "kiln: minimum and maximum fold one array, along an axis if an integer is given; to compare two values "
                "element by element, use kiln::min or kiln::max");
}

template <bool OfExtreme>
class BasicAxis {
 public:
  constexpr BasicAxis() = default;

  template <class X>
    requires std::is_convertible_v<const X&, int>
  constexpr BasicAxis(const X& axis) {
    if constexpr (WholeNumber<X>) {
      // A number that is too large must stay out of range, where a conversion could wrap it round to an axis.
      constexpr int most = std::numeric_limits<int>::max();
      const auto wide = static_cast<long long>(axis);
      number_ = static_cast<int>(wide > most ? most : wide < -most ? -most : wide);
    } else if constexpr (OfExtreme) {
      require_fold_of_extreme<WholeNumber<X>>();
    } else {
      static_assert(WholeNumber<X>,
                    "kiln: this argument is an axis; give a plain integer, counted from 0, or from -1 for the last");
    }
  }

  /// Never compiles: it is here to explain why `{0, 1}` does not.
  template <class... More>
  constexpr BasicAxis(int /*first*/, int /*second*/, More... /*more*/) {
    static_assert((!std::is_same_v<More, More> || ...),
                  "kiln: an operation takes one axis, and not a list; apply it once for each, or fold all axes by "
                  "giving none");
  }

  [[nodiscard]] constexpr int number() const { return number_; }

 private:
  int number_ = 0;
};

using Axis = BasicAxis<false>;
using AxisOfExtreme = BasicAxis<true>;

}  // namespace kiln::detail
