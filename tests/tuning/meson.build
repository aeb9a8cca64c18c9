suites += {
  'tuning': {
    'sources': files('file_test.cpp', 'search_test.cpp', 'tune_test.cpp'),
    'cpp_args': '-DKILN_TUNING_SAMPLES="@0@"'.format(meson.current_source_dir()),
    'dependencies': generator_dependency,
    'labels': 'checkout',
  },
}
