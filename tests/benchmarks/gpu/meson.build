benchmark_programs += executable('bench-sweep', 'sweep.cpp', dependencies: [internals, simt], kwargs: bench_options)
benchmark_programs += executable(
  'bench-emulator',
  'emulator.cpp',
  objects: cpu_peers.extract_objects('cpu/libraries.cpp'),
  dependencies: [bench_harness, openmp, simt],
  kwargs: bench_options,
)

nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: false)
if not nvcc.found()
  message('There is no nvcc, so the GPU benchmarks and their peers are left out.')
  subdir_done()
endif

# Machine code for the A100's and the H100's generations, and PTX for later GPUs.
gpu_peers = generator(
  nvcc,
  output: '@BASENAME@.o',
  depfile: '@BASENAME@.d',
  arguments: [
    ['-std=c++20', '-O3', '-Xcompiler=-fPIC', '-I', meson.project_source_root()],
    ['-gencode=arch=compute_80,code=sm_80', '-gencode=arch=compute_90,code=[sm_90,compute_90]'],
    ['-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  ],
).process('hand_written.cu', 'libraries.cu')

toolkit_libraries = []
foreach name : ['cudart', 'cublas', 'cusparse']
  toolkit_libraries += meson.get_compiler('cpp').find_library(
    name,
    dirs: fs.parent(fs.parent(nvcc.full_path())) / 'lib64',
    required: false,
    disabler: true,
  )
endforeach

bench_cuda = executable('bench-cuda', gpu_peers, dependencies: [bench_harness, toolkit_libraries], link_language: 'cpp', kwargs: bench_options)
if not is_disabler(bench_cuda)
  benchmark_programs += bench_cuda
endif
