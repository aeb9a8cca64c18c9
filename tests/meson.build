boost_test = dependency('boost', modules: 'unit_test_framework', include_type: 'system')

# Tests spend their time in kernels and in the libraries, so optimising them would only slow the build.
test_options = ['optimization=0']
suite_options = test_options + in_batches
kernel_cache = meson.current_build_dir() / 'kernel-cache'
test_environment = environment({
  'KILN_CACHE_DIR': kernel_cache,
  'KILN_SIMT_CACHE_DIR': meson.current_build_dir() / 'emulator-cache',
  'OMP_WAIT_POLICY': 'passive',
})

# The library and its internal headers.
internals = declare_dependency(
  include_directories: internal_headers,
  dependencies: [kiln_dependency, dl, fmt],
)

# A folder adds a Boost.Test program, which is built as tests/NAME-tests, with one line:
#   suites += {'NAME': {'sources': files('a.cpp', 'b.cpp')}}
# It may also give 'dependencies', 'cpp_args', 'depends' (what it runs or loads), and 'labels' ('checkout' keeps it out
# of a bundle).
suites = {}
foreach folder : ['simt', 'support', 'language', 'compile_errors', 'planning', 'runtime', 'libraries', 'schedule',
                  'cpu', 'cuda', 'cluster', 'trust', 'embedding', 'packaging', 'fuzz', 'interop', 'applications',
                  'doctor', 'random', 'npy', 'fft', 'numpy', 'derivatives', 'tuning', 'half', 'manual', 'benchmarks',
                  'bundle']
  subdir(folder)
endforeach

foreach name, suite : suites
  program = executable(
    name + '-tests',
    suite['sources'],
    cpp_args: suite.get('cpp_args', []),
    dependencies: [test_support, test_main, suite.get('dependencies', [])],
    override_options: suite_options,
  )
  # summarise.py counts the cases in this report.
  report = meson.current_build_dir() / name + '-report.xml'
  test(
    name,
    program,
    args: ['--report_format=XML', '--report_level=detailed', '--report_sink=' + report],
    env: test_environment,
    depends: suite.get('depends', []),
    suite: suite.get('labels', []),
    timeout: 1800,
    priority: 1,  # These take longest, so they start first.
  )
endforeach
