# The doctor spends its time in kernels, which are optimised whatever the build.
doctor_options = {'override_options': ['optimization=0'], 'build_by_default': false}

# The tests link this to another `main`, with the emulator and with shapes that fail.
doctor_dependency = declare_dependency(
  include_directories: internal_headers,
  dependencies: kiln_dependency,
  link_with: static_library(
    'doctor',
    files('bandwidth.cpp', 'doctor.cpp', 'isolation.cpp', 'machine.cpp', 'shapes.cpp'),
    cpp_args: '-DKILN_VERSION_TEXT="@0@"'.format(meson.project_version()),
    include_directories: internal_headers,
    dependencies: [kiln_dependency, cli11, dl, fmt],
    kwargs: doctor_options,
  ),
)

libraries_from_programs = run_command(
  python, '-c', relative_path, library_folder, get_option('prefix') / get_option('bindir'),
  check: true,
).stdout().strip()
# A project that has kiln as a subproject builds this only if it asks for it.
doctor = executable(
  'kiln-doctor',
  'main.cpp',
  dependencies: doctor_dependency,
  kwargs: doctor_options + {'build_by_default': not meson.is_subproject()},
  install: not meson.is_subproject(),
  install_rpath: '$ORIGIN' / libraries_from_programs,
)
