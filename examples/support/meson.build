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
formats = static_library(
  'formats',
  files('images.cpp', 'matrix_market.cpp', 'tables.cpp'),
  include_directories: support_headers,
  cpp_args: csv_flags,
  dependencies: [runtime_dependency, cholmod, exif, fmt, stb],
)
example_support = declare_dependency(
  include_directories: support_headers,
  dependencies: [kiln_dependency, fmt],
  link_with: [command_line, formats],
)
