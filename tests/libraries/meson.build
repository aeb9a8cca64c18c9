mock_cublas = shared_module('mock-cublas', 'mock_cublas.cpp', dependencies: internals, override_options: test_options)
mock_openblas = shared_module('mock-openblas', 'mock_openblas.cpp', override_options: test_options)

suites += {
  'libraries': {
    'sources': files('blas_test.cpp', 'library_test.cpp', 'products_test.cpp', 'tiled_test.cpp'),
    'depends': [mock_cublas, mock_openblas],
  },
}
