# Scalar types, operations and error sites: all that the runtime shares with staging.
core_library = shared_library(
  'kiln-core',
  files('ir/operations.cpp', 'ir/site.cpp'),
  include_directories: internal_headers,
  dependencies: fmt,
  kwargs: library_defaults,
)

staging_sources = []
subdir('ir')
subdir('simplify')
subdir('analysis')
subdir('passes')
subdir('trace')
subdir('numpy')
subdir('random')
subdir('fft')
subdir('derivatives')
subdir('reference')

staging_library = shared_library(
  'kiln-staging',
  staging_sources,
  include_directories: internal_headers,
  dependencies: [boost, fmt, own_calls, range_v3, xxhash],
  link_with: core_library,
  kwargs: library_defaults,
)
