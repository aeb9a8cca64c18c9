generator_library = shared_library(
  'kiln-generator',
  files(
    'c_files.cpp',
    'command.cpp',
    'compile.cpp',
    'cpp_files.cpp',
    'programs.cpp',
    'python_module.cpp',
    'python_names.cpp',
    'python_stub.cpp',
  ),
  include_directories: internal_headers,
  dependencies: [kiln_dependency, cli11, fmt],
  kwargs: library_defaults,
)
generator_dependency = declare_dependency(dependencies: kiln_dependency, link_with: generator_library)

# The files for CMake find the libraries and headers from their own place, so the prefix may move.
library_folder = get_option('prefix') / get_option('libdir')
header_folder = get_option('prefix') / get_option('includedir')
relative_path = 'import os, sys; print(os.path.relpath(*sys.argv[1:]))'
cmake_values = {
  'ABI_VERSION': abi_version,
  'HEADERS_FROM_LIBRARIES': run_command(python, '-c', relative_path, header_folder, library_folder, check: true).stdout().strip(),
  'VERSION': meson.project_version(),
}
foreach name : ['kiln-config.cmake', 'kiln-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: cmake_values,
    format: 'cmake@',
    install_dir: get_option('libdir') / 'cmake' / 'kiln',
  )
endforeach
