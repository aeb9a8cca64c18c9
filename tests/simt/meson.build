simt_prelude = custom_target(
  output: ['embedded_preludes.hpp', 'embedded_preludes.cpp'],
  input: files('prelude/interface.hpp', 'prelude/builtins.cuh'),
  command: [python, files('../../specialise/embed_prelude.py'),  '@OUTPUT@', '@INPUT@'],
)

# Optimised in every build, since each access of each emulated thread passes through it.
simt_dependencies = [dependency('boost', modules: 'context', include_type: 'system'), dl, fmt, threads, xxhash]
simt_library = static_library(
  'simt',
  files('driver.cpp', 'fiber.cpp', 'grid.cpp', 'memory.cpp', 'module.cpp', 'nvrtc.cpp', 'shared_memory.cpp', 'state.cpp'),
  simt_prelude,
  cpp_args: ['-O2', '-DKILN_SIMT_COMPILER="@0@"'.format(find_program('g++').full_path())],
  include_directories: internal_headers,
  dependencies: simt_dependencies,
)

# `simt::install` needs libkiln beside this, and `simt::install_driver` only the runtime.
simt = declare_dependency(link_with: simt_library, include_directories: internal_headers, dependencies: simt_dependencies)

suites += {'simt': {'sources': files('strictness_test.cpp'), 'dependencies': simt}}
