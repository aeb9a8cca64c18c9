libcsv = meson.get_compiler('cpp').find_library('csv', has_headers: 'csv.h')
support_headers = include_directories('..')
tables = static_library(
  'tables',
  files('rows.cpp', 'tables.cpp'),
  include_directories: support_headers,
  dependencies: [runtime_dependency, fmt, libcsv],
)
if wanted_examples == 'demo'
  subdir_done()
endif

exif = dependency('libexif', include_type: 'system')
stb = dependency('stb', include_type: 'system')
command_line = static_library(
  'command-line',
  'command_line.cpp',
  include_directories: support_headers,
  dependencies: [dependency('CLI11'), fmt],
  override_options: unoptimised,
)
formats = static_library(
  'formats',
  files('images.cpp', 'matrix_market.cpp', 'plot.cpp'),
  include_directories: support_headers,
  dependencies: [runtime_dependency, exif, fmt, stb],
)
example_support = declare_dependency(
  include_directories: support_headers,
  dependencies: [kiln_dependency, fmt],
  link_with: [command_line, formats, tables],
)
