suites += {
  'tuning': {
    'sources': files('file_test.cpp', 'search_test.cpp', 'tune_test.cpp'),
    'cpp_args': '-DKILN_TUNING_SAMPLES="@0@"'.format(meson.current_source_dir()),
    'dependencies': generator_dependency,
    'labels': 'checkout',
  },
}

tuning_page = custom_target(
  input: ['../schedule/extract_program.py', meson.project_source_root() / 'docs/tuning.md'],
  output: 'tuned.cpp',
  command: [python, '@INPUT@', '@OUTPUT@'],
)
test(
  'tuning-page',
  executable('tuned', tuning_page, dependencies: kiln_dependency, override_options: asserting),
  env: test_environment,
  workdir: meson.current_build_dir(),
  timeout: 300,
)
