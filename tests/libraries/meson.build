mock_cublas = shared_module('mock-cublas', 'mock_cublas.cpp', dependencies: internals, override_options: test_options)

suites += {
  'libraries': {
    'sources': files('library_test.cpp'),
    'cpp_args': ['-DKILN_MOCK_CUBLAS="@0@"'.format(mock_cublas.full_path())],
    'depends': [mock_cublas],
  },
}
