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

# The programs of docs/scheduling.md. tests/cluster runs the last.
page_sources = {}
foreach name : ['jobs', 'library', 'ranks']
  page_sources += {
    name: custom_target(
      input: ['extract_program.py', meson.project_source_root() / 'docs/scheduling.md'],
      output: name + '.cpp',
      command: [python, '@INPUT@', '@OUTPUT@'],
    ),
  }
endforeach
foreach name : ['jobs', 'library']
  page_program = executable(name, page_sources[name], dependencies: kiln_dependency, override_options: asserting)
  test('scheduling-page-' + name, page_program, env: test_environment, timeout: 300)
endforeach
