half_generator = executable(
  'half-generator',
  'kernels.cpp',
  dependencies: [generator_dependency, test_support],
  override_options: test_options,
)
half_kernels = custom_target(
  output: ['halves.kiln.hpp', 'halves.kiln.cpp', 'halves.kiln.h'],
  command: [half_generator, '--header', '@OUTPUT0@', '--source', '@OUTPUT1@', '--c-header', '@OUTPUT2@', '--cpu-only'],
)

suites += {
  'half': {
    'sources': [
      files('../language/everywhere.cpp', 'arrays_test.cpp', 'exchange_test.cpp', 'products_test.cpp', 'values_test.cpp'),
    ],
    'dependencies': declare_dependency(sources: half_kernels, include_directories: '.'),
    'cpp_args': '-DKILN_TEST_CLANG="@0@"'.format(clang.found() ? clang.full_path() : ''),
    'depends': mock_cublas,
  },
}
