runtime_probe = executable('runtime-probe', 'probe.cpp', dependencies: [internals, simt], override_options: test_options)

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
      'gpu_test.cpp',
    ),
    'cpp_args': cuda_headers,
    'dependencies': json,
    'depends': runtime_probe,
  },
}
