// The main manifest under test. Its GPU code is the emulator's.
#include <kiln/generator.hpp>

#include "tests/embedding/functions.hpp"
#include "tests/simt/emulator.hpp"

namespace {

using kiln::entry;

constexpr auto kernels = kiln::manifest(
    "covered", entry("index_space", functions::index_space), entry("folds", functions::folds, {{37, 21}, 300}),
    entry("scans", functions::scans), entry("reorderings", functions::reorderings),
    entry("control", functions::control), entry("remaining", functions::remaining), entry("square", functions::square),
    entry("drift", functions::drift), entry("turn", functions::turn), entry("pick", functions::pick),
    entry("updates", functions::updates), entry("row_sums", functions::row_sums, {{2, 3}}).also({{kiln::dynamic, 4}}));

}  // namespace

int main(int argc, char** argv) {
  kiln::simt::install();
  return kernels.generate(argc, argv);
}
