suites += {
  'compile-errors': {
    'sources': files('compile_errors_test.cpp'),
    'cpp_args': ['-DKILN_HEADERS="@0@"'.format(meson.project_source_root() / 'include')],
    'labels': 'checkout',
  },
}
