# SuiteSparse has pkg-config files only from version 7.
cholmod = declare_dependency(
  dependencies: meson.get_compiler('cpp').find_library('cholmod'),
  include_directories: include_directories('/usr/include/suitesparse', is_system: true),
)
exif = dependency('libexif', include_type: 'system')
stb = dependency('stb', include_type: 'system')

support_headers = include_directories('..')
command_line = static_library(
  'command-line',
  'command_line.cpp',
  include_directories: support_headers,
  dependencies: [dependency('CLI11'), fmt],
  override_options: unoptimised,
)
tables = static_library(
  'tables',
  'tables.cpp',
  include_directories: support_headers,
  # The CSV library cuts long file names short on purpose, which g++ reports once that code is inlined.
  cpp_args: meson.get_compiler('cpp').get_supported_arguments('-Wno-stringop-truncation'),
  dependencies: [runtime_dependency, fmt],
)
formats = static_library(
  'formats',
  files('images.cpp', 'matrix_market.cpp'),
  include_directories: support_headers,
  dependencies: [runtime_dependency, cholmod, exif, fmt, stb],
)
example_support = declare_dependency(
  include_directories: support_headers,
  dependencies: [kiln_dependency, fmt],
  link_with: [command_line, formats, tables],
)
