reference_examples = custom_target(
  input: ['extract_examples.py', meson.project_source_root() / 'docs/reference.md'],
  output: 'reference_examples.cpp',
  command: [python, '@INPUT@', '@OUTPUT@'],
)

suites += {
  'language': {
    'sources': [
      reference_examples,
      files(
        'batches_test.cpp',
        'collectives_test.cpp',
        'complex_test.cpp',
        'control_test.cpp',
        'debug_test.cpp',
        'elements_test.cpp',
        'errors_test.cpp',
        'everywhere.cpp',
        'index_space_test.cpp',
        'long_sums_test.cpp',
        'loop_faults_test.cpp',
        'one_value_test.cpp',
        'parts_test.cpp',
        'pitfalls_test.cpp',
        'programs_test.cpp',
        'scalars_test.cpp',
        'spellings_test.cpp',
        'structs_test.cpp',
        'updates_test.cpp',
      ),
    ],
  },
}
