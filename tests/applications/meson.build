samples = []
foreach name : ['chain', 'star', 'web']
  samples += fs.copyfile('data' / name + '.mtx', name + '.mtx')
endforeach

suites += {
  'applications': {
    'sources': files('applications_test.cpp'),
    'dependencies': [example_support, stb],
    'depends': samples,
  },
}

programs = []
foreach name, program : applications
  programs += program
endforeach
test(
  'application-programs',
  python,
  args: [files('programs.py'), meson.current_source_dir() / 'data', programs],
  env: test_environment,
  suite: 'portable',
  timeout: 900,
)

# An example runs as its user builds it, and again on the CUDA target unless it needs a real GPU.
cuda_target = static_library('cuda-target', 'cuda_target.cpp', dependencies: test_support, override_options: test_options)
foreach name, program : checked_examples
  test(name, program, env: test_environment, timeout: 300)
  if name not in ['thrust-example', 'cufft-example']
    on_cuda = executable(
      name + '-cuda',
      objects: program.extract_all_objects(recursive: false),
      link_whole: cuda_target,
      dependencies: [test_support, boost_test],
    )
    test(name + '-cuda', on_cuda, env: test_environment, timeout: 300)
  endif
endforeach
