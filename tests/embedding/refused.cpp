// Manifests that must fail the build: some as they compile, and the last as its generator runs.
#include <kiln/generator.hpp>

using kiln::Code, kiln::entry, kiln::manifest, kiln::Vector;

constexpr auto add = [](Code<Vector<int>> xs, Code<Vector<int>> ys) { return xs + ys; };

#ifdef MUST_NOT_COMPILE
constexpr auto bad_entry_name = manifest("lib", entry("my add", add));
constexpr auto bad_manifest_name = manifest("class", entry("add", add));
constexpr auto repeated_name = manifest("lib", entry("add", add), entry("add", add, {4, 4}));
constexpr auto wrong_rank = manifest("lib", entry("add", add, {{2, 2}, 4}));
constexpr auto wrong_count = manifest("lib", entry("add", add, {4}));
constexpr auto negative_extent = manifest("lib", entry("add", add, {-4, -4}));
constexpr auto unreachable_variant = manifest("lib", entry("add", add).also({4, 4}));
#endif

KILN_GENERATOR(manifest("lib", entry("add", add, {3, 4})))
