# With the stable ABI, the one module serves each Python from 3.11 on.
python_headers = dependency('python3', include_type: 'system').partial_dependency(compile_args: true, includes: true)
stable_abi = declare_dependency(compile_args: '-DPy_LIMITED_API=0x030b0000', dependencies: python_headers)

sample_sources = custom_target(
  output: ['sample.kiln.cpp', 'sample.pyi'],
  command: [
    executable(
      'sample-generator',
      'kernels.cpp',
      dependencies: [generator_dependency, test_support],
      override_options: test_options,
    ),
    ['--source', '@OUTPUT0@', '--python', '@OUTPUT1@', '--arch', 'sm_90'],
  ],
)
clashing_generator = executable(
  'clashing-generator',
  'clashing.cpp',
  dependencies: generator_dependency,
  override_options: test_options,
)

module_options = {'name_prefix': '', 'override_options': test_options}
python_modules = [
  shared_module('sample', sample_sources[0], dependencies: [runtime_dependency, stable_abi], kwargs: module_options),
  shared_module('emulated_gpu', 'emulated_gpu.cpp', dependencies: [runtime_dependency, simt, stable_abi], kwargs: module_options),
]

python_tests = {
  'env': {
    'PYTHONPATH': meson.current_build_dir(),
    'KILN_SIMT_CACHE_DIR': meson.global_build_root() / 'tests/emulator-cache',
  },
  'depends': python_modules,
  'timeout': 300,
}

# The system's Python is the one that has the system's NumPy, which may be old.
system_python = find_program('/usr/bin/python3', 'python3')
test('python-system-numpy', system_python, args: files('test_numpy.py'), kwargs: python_tests)
test('python-gpu', system_python, args: files('test_gpu.py'), kwargs: python_tests)

# `./dev test` installs a current NumPy, JAX and mypy in this other Python, perhaps after the folder was configured.
with_tools = [
  '-c', 'test -x "$0" || { echo "it needs ./dev setup test"; exit 77; }; exec "$0" "$@"',
  meson.project_source_root() / '.cache/venv/bin/python',
]
foreach name : ['numpy', 'libraries', 'stub']
  test('python-' + name, find_program('sh'), args: with_tools + files('test_' + name + '.py'), kwargs: python_tests)
endforeach
