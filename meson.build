project(
  'kiln',
  'cpp',
  version: '0.1.0',
  license: 'BSD-3-Clause',
  meson_version: '>=1.0',
  default_options: ['cpp_std=c++20', 'warning_level=3', 'buildtype=release'],
)

public_headers = include_directories('include')
internal_headers = include_directories('.', 'include')

boost = dependency('boost', include_type: 'system')
fmt = dependency('fmt')
range_v3 = dependency('range-v3', include_type: 'system')
threads = dependency('threads')

subdir('staging')
subdir('specialise')
if get_option('development')
  subdir('tests')
endif
