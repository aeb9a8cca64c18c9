grammar = static_library(
  'grammar',
  files('arrays.cpp', 'collectives.cpp', 'math.cpp', 'parts.cpp', 'rounding.cpp', 'sample.cpp', 'scalars.cpp', 'values.cpp'),
  dependencies: test_support,
  override_options: suite_options,
)
fuzz = executable(
  'fuzz',
  files('main.cpp', 'shrink.cpp', 'trial.cpp'),
  link_with: grammar,
  dependencies: [test_support, cli11],
  override_options: suite_options,
)
growth = executable(
  'growth',
  'growth.cpp',
  link_with: grammar,
  dependencies: [test_support, cli11],
  override_options: suite_options,
)
test('random_programs', fuzz, args: ['--count', '128'], env: test_environment, timeout: 1800)
test('random_growth', growth, args: ['--count', '200'], env: test_environment, timeout: 1800)
