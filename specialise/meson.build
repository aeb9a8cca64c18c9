# These define `runtime_library`, which links `core_library` alone.
subdir('schedule')
subdir('runtime')
runtime_libraries = [core_library, runtime_library]

# Each folder adds its sources, what they depend on, and its prelude files under its own name.
specialise_sources = []
specialise_dependencies = [boost, dl, fmt, range_v3, threads, xxhash]
preludes = {}
subdir('emit')
subdir('plan')
subdir('cpu')
subdir('cuda')
subdir('jit')

# "specialise/cpu_prelude.hpp" holds the text of specialise/cpu/prelude/lanes.hpp as `kiln::cpu::prelude::lanes`.
prelude_headers = []
foreach folder, prelude_files : preludes
  prelude_headers += custom_target(
    output: folder + '_prelude.hpp',
    input: prelude_files,
    command: [python, files('embed_prelude.py'), 'kiln::@0@::prelude'.format(folder), '@OUTPUT@', '@INPUT@'],
  )
endforeach

kiln_library = shared_library(
  'kiln',
  specialise_sources,
  prelude_headers,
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
