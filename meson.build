project(
  'kiln',
  'cpp',
  version: '0.1.0',
  license: 'BSD-3-Clause',
  meson_version: '>=1.0',
  default_options: ['cpp_std=c++20', 'warning_level=3', 'buildtype=release'],
)

fs = import('fs')
python = find_program('python3')

public_headers = include_directories('include')
internal_headers = include_directories('.', 'include')

boost = dependency('boost', include_type: 'system')
dl = dependency('dl')
fmt = dependency('fmt')
json = dependency('nlohmann_json')
range_v3 = dependency('range-v3', include_type: 'system')
threads = dependency('threads')
xxhash = dependency('libxxhash')

# Before 1.0 each minor version may break the binary interface. Installed libraries find each other in their folder.
version_parts = meson.project_version().split('.')
abi_version = '@0@.@1@'.format(version_parts[0], version_parts[1])
library_defaults = {'soversion': abi_version, 'install': true, 'install_rpath': '$ORIGIN'}

# The linker refuses undefined symbols, so each library's `link_with` is the list of layers that it may use.
subdir('staging')
subdir('specialise')

if get_option('development')
  subdir('tests')
endif
