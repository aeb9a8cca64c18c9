generators = {}
foreach name : ['bodies', 'covered', 'second', 'refused']
  generators += {
    name: executable(
      name + '-generator',
      name + '.cpp',
      dependencies: [generator_dependency, test_support],
      override_options: test_options,
    ),
  }
endforeach

cpp_outputs = ['--header', '@OUTPUT0@', '--source', '@OUTPUT1@']
covered = custom_target(
  output: ['covered.kiln.hpp', 'covered.kiln.cpp', 'covered.kiln.h'],
  command: [generators['covered'], cpp_outputs, '--c-header', '@OUTPUT2@', '--arch', 'sm_80,sm_90'],
)
second = custom_target(
  output: ['second.kiln.hpp', 'second.kiln.cpp'],
  command: [generators['second'], cpp_outputs, '--cpu-only', '--include', 'tests/embedding/particle.hpp'],
)

bodies = custom_target(
  output: ['bodies.kiln.hpp', 'bodies.kiln.cpp'],
  command: [generators['bodies'], cpp_outputs, '--cpu-only'],
)
test(
  'embedding-swapped',
  executable('swapped', 'swapped.cpp', bodies, dependencies: runtime_dependency, override_options: test_options),
)

suites += {
  'embedding': {
    'sources': files('calls.cpp', 'members.cpp', 'packages.cpp'),
    'dependencies': [generator_dependency, declare_dependency(sources: [covered, second], include_directories: '.')],
  },
}

subdir('python')

test(
  'embedding_commands',
  system_python,
  args: files('test_commands.py'),
  env: {'KILN_BUILD': meson.global_build_root(), 'KILN_CACHE_DIR': kernel_cache},
  depends: [generators['refused'], clashing_generator, second, demo, from_c],
  timeout: 1800,
)
