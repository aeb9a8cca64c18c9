suites += {'benchmarks': {'sources': files('results.cpp', 'results_test.cpp')}}
test('benchmark-runner', python, args: files('test_run.py'), timeout: 300)

# The programs are built only for `./dev bench` and `./dev bundle`.
bench_options = {'build_by_default': false, 'override_options': ['optimization=2']}

bench_harness = declare_dependency(
  link_whole: static_library(
    'bench-harness',
    'cases.cpp',
    'harness.cpp',
    'results.cpp',
    dependencies: [internals, json],
    kwargs: bench_options,
  ),
  dependencies: internals,
)

# -ffast-math stays off the link line, where it would make the whole process flush subnormals. clang-tidy reads these
# flags too, so it needs its own OpenMP header.
cpu_peers = static_library(
  'cpu-peers',
  'cpu/hand_written.cpp',
  'cpu/libraries.cpp',
  'cpu/platform.cpp',
  cpp_args: ['-O3', '-march=native', '-ffast-math', '-DTHRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_OMP']
    + meson.get_compiler('cpp').get_supported_arguments('-mprefer-vector-width=512'),
  include_directories: internal_headers,
  dependencies: openmp,
  build_by_default: false,
)

# These two are built as Meson builds a user's programs by default.
as_a_user = {'build_by_default': false, 'override_options': ['optimization=0']}
embedded_kernels = custom_target(
  output: ['embedded_kernels.kiln.hpp', 'embedded_kernels.kiln.cpp'],
  command: [
    executable('kernels-generator', 'embedded_kernels.cpp', dependencies: [internals, generator_dependency], kwargs: as_a_user),
    ['--header', '@OUTPUT0@', '--source', '@OUTPUT1@'],
  ],
)

benchmark_programs = [
  executable('bench-embedded', 'embedded.cpp', embedded_kernels, dependencies: [internals, json], kwargs: as_a_user),
  executable('bench-cpu', link_whole: cpu_peers, dependencies: [bench_harness, openmp], kwargs: bench_options),
  executable('bench-halves', 'halves.cpp', dependencies: internals, kwargs: bench_options),
  executable('bench-latency', 'latency.cpp', dependencies: [internals, json], kwargs: bench_options),
  executable('bench-scheduling', 'scheduling.cpp', dependencies: [internals, json], kwargs: bench_options),
]
# These programs only trace, and their kernels are optimised all the same.
benchmark_programs += executable(
  'bench-programs',
  files('programs/arrays.cpp', 'programs/derivatives.cpp', 'programs/families.cpp', 'programs/measure.cpp',
        'programs/npbench.cpp', 'programs/server.cpp'),
  dependencies: [internals, json, openmp, simt],
  build_by_default: false,
  override_options: suite_options,
)
subdir('gpu')
alias_target('benchmarks', benchmark_programs)
