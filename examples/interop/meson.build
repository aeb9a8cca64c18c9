eigen = dependency('eigen3', include_type: 'system')
checked_examples += {
  'eigen-example': executable('eigen', 'eigen.cpp', dependencies: [kiln_dependency, eigen], override_options: asserting),
}

# The toolkit has its own Thrust. Without a GPU this program says that it was skipped.
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: false)
if nvcc.found()
  checked_examples += {
    'thrust-example': executable(
      'thrust',
      'normalise.cpp',
      custom_target(
        input: 'thrust.cu',
        output: 'thrust.o',
        depend_files: 'normalise.hpp',
        command: [nvcc, '-std=c++17', '-Xcompiler=-fPIC', '-c', '@INPUT@', '-o', '@OUTPUT@'],
      ),
      dependencies: [
        kiln_dependency,
        dl,
        meson.get_compiler('cpp').find_library('cudart_static', dirs: fs.parent(fs.parent(nvcc.full_path())) / 'lib64'),
      ],
      override_options: unoptimised,
    ),
  }
endif

# Without a GPU this program checks its fallback, and then says that it was skipped.
if nvcc.found()
  toolkit = fs.parent(fs.parent(nvcc.full_path()))
  cufft = meson.get_compiler('cpp').find_library('cufft', dirs: toolkit / 'lib64', required: false)
  if cufft.found()
    checked_examples += {
      'cufft-example': executable(
        'cufft',
        'cufft.cpp',
        include_directories: include_directories(toolkit / 'include', is_system: true),
        dependencies: [kiln_dependency, cufft],
        override_options: asserting,
      ),
    }
  endif
endif
