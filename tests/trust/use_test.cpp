// Awkward but lawful use: many threads at once, and names that look like code.
#include <barrier>
#include <thread>

#include "specialise/jit/compilers.hpp"
#include "specialise/jit/nvrtc.hpp"
#include "tests/trust/typical.hpp"

namespace kiln::test {
namespace {

constexpr const char* awkward_file = "a dir/it's \"x\" */\n#error $(y) {} %s \xff\\";

/// Stores a temporary, and faults at an index past the end.
Code<Vector<int>> from_an_awkward_file(Ints xs, Ints indices);

/// What one of many threads does. Gives the count of wrong results.
int work_among_others(int thread, const DeviceVector<int>& shared) {
  const Options options = {.target = all_targets.at(thread % 3)};
  const int factor = 2 + thread % 2;
  const auto scaled = [&](Ints xs, Code<Index> i) {
    const int inner = evaluate([&](Code<int> x) { return x * factor; }, 1);  // A trace within a trace.
    return xs[i] * inner;
  };
  int wrong = 0;
  for (int round = 0; round < 8; ++round) {
    const auto kernel = compile(scaled, options).on(Stream(options.target));
    wrong += kernel(shared, thread + round) == (thread + round) * factor ? 0 : 1;
    try {
      wrong += 1 + std::abs(kernel(shared, 100 + thread));
    } catch (const EvaluationError& error) {
      wrong += std::string_view(error.what()).find(std::to_string(100 + thread)) != std::string_view::npos ? 0 : 1;
    }
    wrong += Typical(options.target)() == Typical::right_answer ? 0 : 1;
    if (round == thread) forget_everything();
  }
  return wrong;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(threads)

// Threads race to compile the same kernels and different ones, on all targets, while some empty the caches and pools.
BOOST_FIXTURE_TEST_CASE(sixteen_trace_compile_call_and_fault_at_once_from_a_cold_start, ColdStart) {
  const auto shared = to_device(counting<int>(100), Target::cuda);
  std::vector<int> wrong(16, -1);
  std::barrier start(std::ssize(wrong));
  {
    std::vector<std::jthread> threads;
    threads.reserve(wrong.size());
    for (int thread = 0; thread < std::ssize(wrong); ++thread) {
      threads.emplace_back([&, thread] {
        start.arrive_and_wait();
        wrong[thread] = work_among_others(thread, shared);
      });
    }
  }
  BOOST_TEST(wrong == std::vector<int>(16, 0));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(text)

// The folders of the cache, of the compiler's work and of the dump have awkward names too.
BOOST_FIXTURE_TEST_CASE(a_source_files_name_stays_text_in_code_and_whole_in_messages, ColdStart) {
  const Folder& dump = tools;
  const Setting dumping("KILN_DUMP", dump.path());
  for_each(all_targets, [&](const Options& options) {
    const auto kernel = compile(from_an_awkward_file, options);
    BOOST_TEST(kernel(std::array{1, 2, 3}, std::array{2, 0}) == vector_of({6, 1}));
    BOOST_CHECK_EXCEPTION(kernel(std::array{1}, std::array{5}), EvaluationError, says({awkward_file}));
    if (options.target != Target::reference) BOOST_TEST(kernel.source().find("$(y)") == std::string::npos);
  });
  BOOST_TEST(cache.files().size() == 2);
  BOOST_TEST(dump.files().size() > 4);
}

BOOST_AUTO_TEST_CASE(the_real_nvrtc_takes_that_name, *needs_real_nvrtc()) {
  nvrtc::install_library(nullptr);
  const auto compile_for = [](const char* arch) {
    return compile(from_an_awkward_file, {.target = Target::cuda, .arch = arch});
  };
  BOOST_CHECK_NO_THROW(compile_for("sm_90"));
  BOOST_CHECK_EXCEPTION(compile_for("sm_90 --use_fast_math"), CompileError, says({"sm_90 --use_fast_math"}));
  provide_gpu();
}

BOOST_AUTO_TEST_CASE(a_compilers_arguments_reach_no_shell) {
  const Folder folder;
  const Setting mark("MARK", folder.path() / "mark");
  const Setting compiler("KILN_CXX", "c++ -DA=1;touch${IFS}\"$MARK\"; -DB=$(touch${IFS}\"$MARK\")");
  BOOST_TEST(compile(total, {.target = Target::cpu})(std::array{1, 2}) == 3);
  BOOST_TEST(folder.files().empty());
}

BOOST_AUTO_TEST_CASE(a_foreign_name_that_is_no_identifier_is_refused) {
  for (const std::string_view name : {"f g", "f\"", "f\n", "*/f", "", "1f"}) {
    const auto calls = [&](Code<int> x) { return foreign(name, "", [](Code<int> y) { return y; })(x); };
    BOOST_CHECK_EXCEPTION(reify(calls), StagingError, says({"not an identifier"}));
  }
}

BOOST_AUTO_TEST_SUITE_END()

namespace {

#line 1 "a dir/it's \"x\" */\n#error $(y) {} %s \xff\\"
Code<Vector<int>> from_an_awkward_file(Ints xs, Ints indices) {
  return gather(inclusive_scan(xs, std::plus{}), indices);
}

}  // namespace
}  // namespace kiln::test
