fuzz = executable(
  'fuzz',
  files('arrays.cpp', 'collectives.cpp', 'main.cpp', 'math.cpp', 'sample.cpp', 'scalars.cpp', 'shrink.cpp', 'trial.cpp', 'values.cpp'),
  dependencies: [test_support, cli11],
  override_options: test_options,
)
test('random_programs', fuzz, args: ['--count', '128'], env: test_environment, timeout: 1800)
