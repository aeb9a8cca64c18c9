# Open MPI's C library. Without the flag, its header would declare the C++ bindings, which need another.
mpi = dependency('ompi-c', required: false, include_type: 'system')
mpi_flags = ['-DOMPI_SKIP_MPICXX']
if not mpi.found()
  subdir_done()
endif

mpi_library = shared_library(
  'kiln-mpi',
  files('arrays.cpp', 'cluster.cpp', 'collectives.cpp', 'communicator.cpp', 'group.cpp', 'halos.cpp'),
  include_directories: internal_headers,
  cpp_args: mpi_flags,
  dependencies: [kiln_dependency, fmt, mpi, xxhash],
  kwargs: library_defaults,
)
mpi_dependency = declare_dependency(
  compile_args: mpi_flags,
  dependencies: [kiln_dependency, mpi],
  link_with: mpi_library,
)
