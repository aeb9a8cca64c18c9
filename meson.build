project(
  'kiln',
  'cpp',
  version: '0.1.0',
  license: 'BSD-3-Clause',
  meson_version: '>=1.0',
  default_options: ['cpp_std=c++20', 'warning_level=3', 'buildtype=release', 'pkgconfig.relocatable=true'],
)

# clang 19 warns about libstdc++ 12's own use of `get_temporary_buffer`, in `std::stable_sort`.
if meson.get_compiler('cpp').get_id() == 'clang'
  add_project_arguments('-Wno-deprecated-declarations', language: 'cpp')
else
  # In a source that is compiled as part of a batch, g++ takes the unnamed namespace for a header's mistake.
  add_project_arguments('-Wno-subobject-linkage', language: 'cpp')
endif

fs = import('fs')
python = find_program('python3')

public_headers = include_directories('include')
internal_headers = include_directories('.', 'include')

boost = dependency('boost', include_type: 'system')
cli11 = dependency('CLI11')
dl = dependency('dl')
fmt = dependency('fmt')
json = dependency('nlohmann_json')
# Meson 1.0's own `openmp` does not know the version that clang 19 reports.
openmp = declare_dependency(compile_args: '-fopenmp', link_args: '-fopenmp')
range_v3 = dependency('range-v3', include_type: 'system')
threads = dependency('threads')
xxhash = dependency('libxxhash')

# Most of a source's compile time goes into headers and templates that its neighbours use too. So a dozen are compiled as one.
in_batches = ['unity=on', 'unity_size=12']

# kiln's work is many calls of small functions. Promising that no other library replaces them lets them be inlined, and
# spares the loader from looking each one up.
own_calls = declare_dependency(compile_args: '-fno-semantic-interposition', link_args: '-Wl,-Bsymbolic-functions')

# Before 1.0 each minor version may break the binary interface. Installed libraries find each other in their folder.
version_parts = meson.project_version().split('.')
abi_version = '@0@.@1@'.format(version_parts[0], version_parts[1])
library_defaults = {
  'soversion': abi_version,
  'install': true,
  'install_rpath': '$ORIGIN',
  'override_options': in_batches,
}

# The linker refuses undefined symbols, so each library's `link_with` is the list of layers that it may use.
subdir('staging')
subdir('specialise')

install_subdir('include/kiln', install_dir: get_option('includedir'))

# A program that links through pkg-config finds the libraries wherever the prefix is. kiln's headers include Boost's and
# range-v3's, which have no .pc files to require, so the folders in which this build found them are written out. They
# must be plain -I flags: pkg-config drops those for its default folders, where -isystem would break #include_next.
pkgconfig = import('pkgconfig')
pkgconfig.generate(
  name: 'kiln-runtime',
  description: 'Runs kernels that a kiln generator compiled',
  libraries: ['-L${libdir}', '-Wl,-rpath,${libdir}', '-lkiln-runtime', '-lkiln-core', '-pthread']
             + [boost.as_system('non-system'), range_v3.as_system('non-system')],
)
pkgconfig.generate(
  name: 'kiln',
  description: 'Staged array programs for GPUs and CPUs',
  libraries: ['-L${libdir}', '-lkiln', '-lkiln-staging'],
  requires: 'kiln-runtime',
)
pkgconfig.generate(
  name: 'kiln-generator',
  description: 'Compiles kiln kernels during a build',
  libraries: ['-L${libdir}', '-lkiln-generator'],
  requires: 'kiln',
)
meson.override_dependency('kiln-runtime', runtime_dependency)
meson.override_dependency('kiln', kiln_dependency)
meson.override_dependency('kiln-generator', generator_dependency)
if mpi.found()
  pkgconfig.generate(
    name: 'kiln-mpi',
    description: 'Shares kiln arrays among the ranks of an MPI job',
    libraries: ['-L${libdir}', '-lkiln-mpi'],
    extra_cflags: mpi_flags,
    requires: ['kiln', 'ompi-c'],
  )
  meson.override_dependency('kiln-mpi', mpi_dependency)
endif

wanted_examples = get_option('development') ? 'all' : get_option('examples')
if wanted_examples != 'none'
  subdir('examples')
endif
if get_option('development')
  subdir('tests')
endif
