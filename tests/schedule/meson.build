suites += {'schedule': {'sources': files('history_test.cpp', 'jobs_test.cpp', 'placement_test.cpp')}}

# A program that links the runtime alone, and the emulator's driver.
scheduled_kernels = custom_target(
  output: ['scheduled.kiln.hpp', 'scheduled.kiln.cpp'],
  command: [
    executable(
      'scheduled-generator',
      'kernels.cpp',
      dependencies: [generator_dependency, test_support],
      override_options: test_options,
    ),
    ['--header', '@OUTPUT0@', '--source', '@OUTPUT1@', '--arch', 'sm_90'],
  ],
)
shipped_scheduler = executable(
  'shipped',
  'shipped.cpp',
  scheduled_kernels,
  dependencies: [runtime_dependency, simt],
  override_options: test_options,
)
test('schedule-shipped', python, args: [files('shipped.py'), shipped_scheduler], env: test_environment, timeout: 300)
