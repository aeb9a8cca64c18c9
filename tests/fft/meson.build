mock_cufft = shared_module('mock-cufft', 'mock_cufft.cpp', dependencies: internals, override_options: test_options)
suites += {'fft': {'sources': files('fft_test.cpp', '../language/everywhere.cpp'), 'dependencies': openmp, 'depends': mock_cufft}}

fft_generator = executable(
  'fft-generator',
  'kernels.cpp',
  dependencies: generator_dependency,
  override_options: test_options,
)
fft_kernels = custom_target(
  output: ['shipped.kiln.hpp', 'shipped.kiln.cpp'],
  command: [fft_generator, '--header', '@OUTPUT0@', '--source', '@OUTPUT1@', '--cpu-only'],
)
fft_shipped = executable(
  'fft-shipped',
  'shipped.cpp',
  fft_kernels,
  include_directories: internal_headers,
  dependencies: runtime_dependency,
  override_options: test_options,
)
test('fft-shipped', fft_shipped)
test('fft-shipped-without-fftw', fft_shipped, env: {'KILN_FFTW': 'none'})
