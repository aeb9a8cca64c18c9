suites += {
  'language': {
    'sources': files(
      'collectives_test.cpp',
      'control_test.cpp',
      'elements_test.cpp',
      'errors_test.cpp',
      'everywhere.cpp',
      'index_space_test.cpp',
      'pitfalls_test.cpp',
      'programs_test.cpp',
      'scalars_test.cpp',
    ),
  },
}
