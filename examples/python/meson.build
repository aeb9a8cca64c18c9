# A project of its own, which finds an installed kiln. docs/python.md says how to build its wheel.
project('signals', 'cpp', meson_version: '>=1.3', default_options: ['cpp_std=c++20'])

python = import('python').find_installation(pure: false)

maker = executable('maker', 'kernels.cpp', dependencies: dependency('kiln-generator'))
generated = custom_target(
  output: ['_kernels.cpp', '_kernels.pyi'],
  command: [maker, '--source', '@OUTPUT0@', '--python', '@OUTPUT1@'],
  install: true,
  install_dir: [false, python.get_install_dir() / 'signals'],
)
python.extension_module(
  '_kernels',
  generated[0],
  dependencies: dependency('kiln-runtime'),
  limited_api: '3.11',
  install: true,
  subdir: 'signals',
)
python.install_sources('signals/__init__.py', 'signals/py.typed', subdir: 'signals')
