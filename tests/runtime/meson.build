runtime_probe = executable('runtime-probe', 'probe.cpp', dependencies: [internals, simt], override_options: test_options)
threads_probe = executable(
  'threads-probe',
  'threads_probe.cpp',
  dependencies: [internals, openmp],
  override_options: test_options,
)

# The declarations are held against the toolkit's headers where there are any.
cuda_headers = []
foreach folder : ['/usr/local/cuda/include', '/opt/cuda/include']
  if fs.exists(folder / 'cuda.h')
    cuda_headers += ['-isystem', folder]
  endif
endforeach

suites += {
  'runtime': {
    'sources': files(
      'arrays_test.cpp',
      'caches_test.cpp',
      'calls_test.cpp',
      'declarations_test.cpp',
      'device_data_test.cpp',
      'float_mode_test.cpp',
      'gpu_test.cpp',
      'knobs_test.cpp',
      'shortcut_test.cpp',
      'sort_test.cpp',
      'threads_test.cpp',
    ),
    'cpp_args': cuda_headers,
    'dependencies': [json, openmp],
    'depends': [runtime_probe, threads_probe],
  },
}
