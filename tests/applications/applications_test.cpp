// Each application on every target, against a plain loop or a known answer.
#include <stb_image_write.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <numbers>
#include <numeric>
#include <random>

#include "applications/american_options.hpp"
#include "applications/canny.hpp"
#include "applications/classifier.hpp"
#include "applications/conjugate_gradients.hpp"
#include "applications/fluids.hpp"
#include "applications/greeks.hpp"
#include "applications/heat_source.hpp"
#include "applications/kmeans.hpp"
#include "applications/mandelbrot.hpp"
#include "applications/nbody.hpp"
#include "applications/pagerank.hpp"
#include "tests/support/companion.hpp"
#include "tests/support/targets.hpp"

namespace examples {
namespace {

using kiln::Code, kiln::Index, kiln::Matrix, kiln::Options, kiln::Vector;
using kiln::test::agrees, kiln::test::all_targets, kiln::test::for_each;

template <class F>
auto tabulate(int rows, int columns, F f) {
  Matrix<decltype(f(0, 0))> matrix({rows, columns});
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < columns; ++j) matrix(i, j) = f(i, j);
  }
  return matrix;
}

template <class E>
E clamped(const Matrix<E>& matrix, Index i, Index j) {
  return matrix(std::clamp<Index>(i, 0, matrix.extent(0) - 1), std::clamp<Index>(j, 0, matrix.extent(1) - 1));
}

/// Marks the pixel, and all candidates that are joined to it.
void flood(Matrix<Grey>& edges, const Matrix<int>& candidates, int i, int j) {
  if (i < 0 || j < 0 || i == edges.extent(0) || j == edges.extent(1) || edges(i, j) || !candidates(i, j)) return;
  edges(i, j) = 255;
  for (int k = 0; k < 9; ++k) flood(edges, candidates, i + k / 3 - 1, j + k % 3 - 1);
}

Matrix<Grey> plain_canny(const Matrix<Grey>& image, double low, double high) {
  const auto [m, n] = image.shape();
  const auto blurred = tabulate(m, n, [&](int i, int j) {
    constexpr std::array weights = {1, 4, 6, 4, 1};
    int total = 0;
    for (int k = 0; k < 25; ++k)
      total += weights[k / 5] * weights[k % 5] * clamped(image, i + k / 5 - 2, j + k % 5 - 2);
    return total / 16;
  });
  const auto slopes = tabulate(m, n, [&](int i, int j) {
    std::complex<double> total;
    for (int k = 0; k < 9; ++k) {
      const std::complex<double> way(k % 3 - 1, static_cast<int>(k / 3) - 1);
      total += way * (k % 2 + 1.0) * (clamped(blurred, i + k / 3 - 1, j + k % 3 - 1) / 128.0);
    }
    return total;
  });
  const auto candidates = tabulate(m, n, [&](int i, int j) {
    constexpr std::array<std::pair<int, int>, 4> ways = {{{0, 1}, {1, 1}, {1, 0}, {1, -1}}};
    const auto [di, dj] = ways[(std::lround(arg(slopes(i, j)) * 4 / std::numbers::pi) + 4) % 4];
    const auto square = [&](int k) {
      const auto slope = clamped(slopes, i + k * di, j + k * dj);
      return real(slope * conj(slope));
    };
    return square(0) > square(-1) && square(0) >= square(1) ? (square(0) > low * low) + (square(0) > high * high) : 0;
  });
  Matrix<Grey> edges({m, n});
  for (int k = 0; k < m * n; ++k) {
    if (candidates[k] == 2) flood(edges, candidates, k / n, k % n);
  }
  return edges;
}

double plain_option(const american_options::Option& option, const american_options::Market& market, int steps) {
  const double time = option.years / steps;
  const double up = std::exp(market.volatility * std::sqrt(time));
  const double rise = (std::exp((market.rate - market.dividend) * time) - 1 / up) / (up - 1 / up);
  std::vector<double> values(steps + 2);
  for (int level = steps; level >= 0; --level) {
    for (int j = 0; j <= level; ++j) {
      const double gain = option.spot * std::pow(up, 2 * j - level) - option.strike;
      const double held = std::exp(-market.rate * time) * (rise * values[j + 1] + (1 - rise) * values[j]);
      values[j] = std::max(held, option.is_call ? gain : -gain);
    }
  }
  return values[0];
}

SparseMatrix sample(const std::string& name) {
  return read_matrix_market(kiln::test::companion("applications/" + name));
}

/// For `BOOST_CHECK_EXCEPTION`.
auto mentions(const std::string& cause) {
  return [=](const std::exception& error) { return std::string_view(error.what()).find(cause) != std::string::npos; };
}

}  // namespace

BOOST_AUTO_TEST_CASE(canny_follows_weak_edges_only_from_strong_ones) {
  // A disc that fades from left to right, and a faint one by itself.
  const auto image = tabulate(37, 61, [](int i, int j) -> Grey {
    if (std::hypot(i - 18, j - 20) < 15) return 140 - 2 * j;
    return std::hypot(i - 18, j - 49) < 7 ? 70 : 50;
  });
  const Matrix<Grey> expected = plain_canny(image, 3, 12);
  BOOST_TEST(expected(18, 34) + expected(18, 35) == 255);
  BOOST_TEST(expected(18, 55) + expected(18, 56) == 0);
  for_each(all_targets,
           [&](const Options& options) { BOOST_TEST(agrees(canny::find_edges(image, 3, 12, options), expected)); });
}

BOOST_AUTO_TEST_CASE(a_photograph_is_read_upright) {
  using namespace std::string_literals;
  const auto stored = tabulate(16, 24, [](int i, int j) -> Grey { return i < 8 && j < 8 ? 255 : 0; });
  std::string jpeg;
  const auto append = [](void* to, void* bytes, int count) {
    static_cast<std::string*>(to)->append(static_cast<const char*>(bytes), count);
  };
  BOOST_REQUIRE(stbi_write_jpg_to_func(append, &jpeg, 24, 16, 1, stored.data(), 100));
  const auto path = std::filesystem::temp_directory_path() / fmt::format("kiln-photograph-{}.jpg", getpid());
  for (char orientation = 1; orientation <= 8; ++orientation) {
    // A segment of EXIF data with that one tag goes after the file's first marker.
    std::ofstream(path) << "\xff\xd8\xff\xe1\0\42Exif\0\0MM\0*\0\0\0\10\0\1\1\22\0\3\0\0\0\1\0"s << orientation
                        << std::string(6, '\0') << jpeg.substr(2);
    const Matrix<Grey> image = read_image(path);
    // The first pixel goes clockwise round the corners, twice.
    const auto [m, n] = image.shape();
    const std::array corners = {image(0, 0), image(0, n - 1), image(m - 1, n - 1), image(m - 1, 0)};
    BOOST_TEST(m == (orientation <= 4 ? 16 : 24));
    BOOST_TEST(corners.at((orientation - 1) % 4) > 200);
  }
  std::filesystem::remove(path);
}

BOOST_AUTO_TEST_CASE(mandelbrot_is_black_where_a_plain_loop_stays) {
  // The pixels are 1/64 wide, so that each point is exact; 130 rows are more than one band.
  const mandelbrot::Scene scene = {
      .centre = {-0.25, 0.125}, .span = 19 / 64.0, .width = 19, .height = 130, .limit = 30};
  const auto stays = tabulate(scene.height, scene.width, [&](int i, int j) {
    const auto c = scene.centre + std::complex(j - 9.0, 64.5 - i) / 64.0;
    std::complex<double> z;
    for (int step = 1; step < scene.limit && norm(z) <= 256; ++step) z = z * z + c;
    return norm(z) <= 256;
  });
  BOOST_TEST((stays(64, 9) && !stays(0, 0)));
  for_each(all_targets, [&](const Options& options) {
    const auto image = mandelbrot::render(scene, options);
    BOOST_TEST(agrees(tabulate(scene.height, scene.width, [&](int i, int j) { return image(i, j) == Rgb{}; }), stays));
  });
}

BOOST_AUTO_TEST_CASE(a_fluid_carries_its_dye_and_loses_its_sources) {
  const auto field = [](auto f) { return tabulate(6, 8, [&](int i, int j) { return static_cast<float>(f(i, j)); }); };
  const auto even = [&](float value) { return field([=](int /*i*/, int /*j*/) { return value; }); };
  const auto dye = field([](int i, int j) { return i * i + j; });
  const auto carried = field(
      [&](int i, int j) { return 0.75F * dye((i + 2) % 6, (j + 7) % 8) + 0.25F * dye((i + 2) % 6, (j + 6) % 8); });
  // A shear has no sources. With the gradient of a bump added to it, the pressure must be that bump.
  const auto bump = field([](int i, int j) { return (i == 2 && j == 7) - 1 / 48.0; });
  const auto shear = field([](int i, int /*j*/) { return i % 3; });
  const auto u = field([&](int i, int j) { return shear(i, j) + bump(i, (j + 1) % 8) - bump(i, j); });
  const auto v = field([&](int i, int j) { return bump((i + 1) % 6, j) - bump(i, j); });
  const auto project = [](Code<fluids::Fluid> fluid) {
    return fluids::project(get<0>(fluid), get<1>(fluid), get<2>(fluid), 80);
  };

  for_each(all_targets, [&](const Options& options) {
    const fluids::Fluid drifting = {even(1.25F), even(-2), even(0), dye};
    BOOST_TEST(agrees(kiln::specialise(fluids::step, kiln::sizes_of(drifting), options)(drifting),
                      {even(1.25F), even(-2), even(0), carried}, 1e-5));
    BOOST_TEST(agrees(kiln::compile(project, options)(std::tuple(u, v, even(0), dye)), {shear, even(0), bump}, 1e-4));
  });
}

BOOST_AUTO_TEST_CASE(pagerank_matches_a_dense_power_method) {
  // The links of web.mtx. Page 5 has none of its own, and none leads to page 4.
  const std::vector<std::vector<int>> links = {{1, 2}, {2}, {0, 4}, {2, 0, 4}, {}};
  Vector<double> expected({5}, {1, 0, 0, 0, 0});
  for (int step = 0; step < 200; ++step) {
    Vector<double> next({5});
    for (int from = 0; from < 5; ++from) {
      const auto& out = links[from];
      for (int to = 0; to < 5; ++to) {
        const double chance = out.empty() ? 0.2 : std::ranges::count(out, to) / static_cast<double>(out.size());
        next[to] += expected[from] * (0.85 * chance + 0.15 / 5);
      }
    }
    expected = next;
  }
  for_each(all_targets, [&](const Options& options) {
    BOOST_TEST(agrees(pagerank::rank(sample("web.mtx"), 0.85, 1e-10, options), expected, 1e-10));
    // In a star of three leaves, the hub has (1 + 3 d) / (4 + 4 d).
    BOOST_TEST(agrees(pagerank::rank(sample("star.mtx"), 0.5, 1e-10, options)[0], 2.5 / 6, 1e-10));
  });
}

BOOST_AUTO_TEST_CASE(conjugate_gradients_find_known_solutions) {
  using namespace conjugate_gradients;
  const SparseMatrix indefinite = {{2, 2}, {0, 1, 0, 1}, {1, 2, 2, 1}, true};
  for_each(all_targets, [&](const Options& options) {
    const Solution found = solve(sample("chain.mtx"), {0.5, 3, 0.75, 13}, 1e-12, 4, options);
    BOOST_TEST(agrees(found.x, Values({4}, {1, 2, 3, 4}), 1e-10));
    BOOST_TEST(found.misfit < 1e-12);
    BOOST_TEST(agrees(solve(shifted_laplacian(sample("star.mtx")), {-5, 3, 5, 7}, 1e-12, 4, options).x,
                      Values({4}, {1, 2, 3, 4}), 1e-10));
    BOOST_TEST(solve(sample("chain.mtx"), {0, 0, 0, 0}, 1e-12, 4, options).x == Values({4}));
    BOOST_CHECK_EXCEPTION(solve(indefinite, {1, -1}, 1e-9, 9, options), std::runtime_error, mentions("not positive"));
    BOOST_CHECK_EXCEPTION(solve(sample("chain.mtx"), {1, 1, 1, 1}, 1e-9, 1, options), std::runtime_error,
                          mentions("after 1 steps"));
  });
  BOOST_CHECK_EXCEPTION(solve(sample("web.mtx"), {1, 1, 1, 1, 1}, 1e-9, 9), std::runtime_error,
                        mentions("not symmetric"));
}

BOOST_AUTO_TEST_CASE(two_bodies_go_half_way_round_their_circles) {
  // Masses of 3 and 1 at a distance of 1 turn by 2 radians in a unit of time, with an energy of -3/2.
  const Vector<nbody::Body> start({2}, {{3, {-0.25F, 0, 0}, {0, -0.3F, -0.4F}}, {1, {0.75F, 0, 0}, {0, 0.9F, 1.2F}}});
  const Vector<nbody::Body> end({2}, {{3, {0.25F, 0, 0}, {0, 0.3F, 0.4F}}, {1, {-0.75F, 0, 0}, {0, -0.9F, -1.2F}}});
  const auto half_turn = [](Code<Vector<nbody::Body>> bodies) {
    const auto moved = kiln::for_loop(100, bodies, [](Code<Index> /*step*/, Code<Vector<nbody::Body>> before) {
      return nbody::step(before, std::numbers::pi_v<float> / 200, 1e-4F);
    });
    return std::pair(moved, nbody::energy(moved, 1e-4F));
  };
  for_each(all_targets, [&](const Options& options) {
    BOOST_TEST(agrees(kiln::compile(half_turn, options)(start), {end, -1.5}, 3e-3));
  });
}

BOOST_AUTO_TEST_CASE(american_options_match_a_plain_tree) {
  using namespace american_options;
  for_each(all_targets, [&](const Options& options) {
    const auto kernel = kiln::compile(price, options);
    for (const int steps : {1, 2, 70}) {
      for (const bool is_call : {false, true}) {
        const Option option = {95, 100, 1.5, is_call};
        const Market market = {0.06, 0.08, 0.25};
        BOOST_TEST(agrees(kernel(option, market, steps), plain_option(option, market, steps), 1e-11));
      }
    }
    // So deep in the money, it is best to exercise at once.
    BOOST_TEST(agrees(kernel(Option{10, 100, 1, false}, Market{0.05, 0, 0.2}, 20), 90.0, 1e-12));
  });
  BOOST_TEST(!problem_with({100, 100, 10, false}, {0.5, 0, 0.01}, 10).empty());
}

BOOST_AUTO_TEST_CASE(kmeans_finds_the_means_of_three_heaps) {
  std::mt19937 random(1);
  const auto points = tabulate(90, 2, [&](int i, int axis) {
    return 100.0 * (i % 3 == axis) + std::uniform_real_distribution(-1.0, 1.0)(random);
  });
  for_each(all_targets, [&](const Options& options) {
    const auto found = kmeans::cluster(points, kmeans::first_centres(points, 3, 1, options), 10, options);
    Matrix<double> means({3, 2});
    for (int i = 0; i < 90; ++i) {
      BOOST_TEST(found.labels[i] == found.labels[i % 3]);
      for (int axis = 0; axis < 2; ++axis) means(found.labels[i % 3], axis) += points(i, axis) / 30;
    }
    BOOST_TEST(agrees(found.centres, means, 1e-12));
    BOOST_TEST(found.moved == 0);

    // A centre that no point is nearest to stays where it is.
    const Matrix<double> start({3, 2}, {0, 0, 1, 0, 999, 999});
    BOOST_TEST(kmeans::cluster(points, start, 10, options).centres(2, 1) == 999);
    BOOST_CHECK_EXCEPTION(kmeans::first_centres(Matrix<double>({90, 2}), 2, 1, options), std::runtime_error,
                          mentions("but there are 1"));
  });
}

BOOST_AUTO_TEST_CASE(the_greeks_of_one_fixing_are_those_of_black_and_scholes) {
  const greeks::Contract at = {.spot = 100, .strike = 105, .volatility = 0.25, .rate = 0.03, .years = 1};
  const double d1 = (std::log(at.spot / at.strike) + at.rate + (at.volatility * at.volatility / 2)) / at.volatility;
  const auto below = [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; };
  const double density = std::exp(-d1 * d1 / 2) / std::sqrt(2 * std::numbers::pi);
  const double paid = at.strike * std::exp(-at.rate) * below(d1 - at.volatility);
  const std::array expected = {(at.spot * below(d1)) - paid,
                               below(d1),
                               density / (at.spot * at.volatility),
                               at.spot * density,
                               (-at.spot * density * at.volatility / 2) - (at.rate * paid),
                               paid,
                               -paid / at.strike};
  for_each(all_targets, [&](const Options& options) {
    const auto found = kiln::compile(greeks::all_greeks, options)(at, Index{1}, Index{30'000}, kiln::random::key(1));
    for (std::size_t k = 0; k < expected.size(); ++k)
      BOOST_TEST(std::abs((found.at(k) / expected.at(k)) - 1) < (k == 2 ? 0.1 : 0.04), greeks::names.at(k));
  });
  const auto averaged = [](Code<greeks::Contract> contract) {
    return greeks::price(contract, 12, 50, kiln::random::key(2));
  };
  BOOST_TEST(kiln::testing::matches_finite_differences(averaged, at));
}

BOOST_AUTO_TEST_CASE(the_classifier_learns_two_spirals) {
  const auto [points, labels] = kiln::evaluate(classifier::spirals, Index{64}, Index{2});
  for_each(all_targets, [&](const Options& options) {
    const auto losses =
        classifier::train(points, labels, {.classes = 2, .hidden = 12, .steps = 80, .batch = 32, .rate = 0.1}, options)
            .losses;
    BOOST_TEST(losses.front() > 0.6);
    BOOST_TEST(losses.back() < 0.25);
  });
}

BOOST_AUTO_TEST_CASE(the_heat_source_is_found_from_its_blurred_end) {
  const auto truth =
      tabulate(16, 16, [](int i, int j) { return std::abs(i - 6) < 3 && std::abs(j - 9) < 2 ? 1.F : 0.F; });
  const auto distance = [&](const Matrix<float>& guess) {
    return std::transform_reduce(guess.begin(), guess.end(), truth.begin(), 0.F, std::plus{},
                                 [](float x, float y) { return std::abs(x - y); });
  };
  const Matrix<float> observed = kiln::evaluate(heat_source::diffuse, truth, Index{4});
  for_each(all_targets, [&](const Options& options) {
    BOOST_TEST(distance(heat_source::recover(observed, 4, 30, options)) < distance(observed) / 3);
  });
}

}  // namespace examples
