suites += {
  'applications': {
    'sources': files('applications_test.cpp'),
    'dependencies': [example_support, stb],
    'cpp_args': '-DKILN_SAMPLES="@0@"'.format(meson.current_source_dir() / 'data'),
  },
}

programs = []
foreach name, program : applications
  programs += program
endforeach
test('application-programs', python, args: [files('programs.py'), programs], env: test_environment, timeout: 900)

foreach name, program : checked_examples
  test(name, program, env: test_environment, timeout: 300)
endforeach
