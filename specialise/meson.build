# These define `runtime_library`, which links `core_library` alone.
subdir('jobs')
subdir('runtime')
runtime_libraries = [core_library, runtime_library]

# Each folder adds its sources, what they depend on, and its prelude files.
specialise_sources = []
specialise_dependencies = [boost, dl, fmt, own_calls, range_v3, threads, xxhash]
preludes = files('runtime/prelude/ledger.hpp')
subdir('kernels')
subdir('emit')
subdir('plan')
subdir('cpu')
subdir('cuda')
subdir('jit')
subdir('tuning')

embedded_preludes = custom_target(
  output: ['embedded_preludes.hpp', 'embedded_preludes.cpp'],
  input: preludes,
  command: [python, files('embed_prelude.py'), '@OUTPUT@', '@INPUT@'],
)

kiln_library = shared_library(
  'kiln',
  specialise_sources,
  embedded_preludes,
  include_directories: internal_headers,
  dependencies: specialise_dependencies,
  link_with: [staging_library, runtime_libraries],
  kwargs: library_defaults,
)

# What a program links. Only `include/` is visible through these.
runtime_dependency = declare_dependency(
  include_directories: public_headers,
  dependencies: [boost, range_v3, threads],
  link_with: runtime_libraries,
)
kiln_dependency = declare_dependency(dependencies: runtime_dependency, link_with: [kiln_library, staging_library])

subdir('generator')
subdir('doctor')
subdir('cluster')
