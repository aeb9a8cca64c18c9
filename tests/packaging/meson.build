# FromSource builds the libraries, which takes longest of all tests, so it starts first.
foreach name, cases : {'installed': ['Installed', 0], 'from_source': ['FromSource', 10]}
  test(
    name,
    python,
    args: [files('test_packaging.py'), cases[0]],
    env: {'KILN_BUILD': meson.global_build_root()},
    priority: cases[1],
    timeout: 1800,
  )
endforeach

test('wheel', python, args: files('test_wheel.py'), env: {'KILN_BUILD': meson.global_build_root()}, timeout: 1800)
test('dev', python, args: files('test_dev.py'), timeout: 300)

# Only for clang-tidy, which needs the header that the project's own build generates.
project_kernels = custom_target(
  output: ['kernels.kiln.hpp', 'kernels.kiln.cpp'],
  command: [
    executable('maker', 'project/kernels.cpp', dependencies: generator_dependency, build_by_default: false),
    ['--header', '@OUTPUT0@', '--source', '@OUTPUT1@', '--cpu-only'],
  ],
)
executable('shipped', 'project/shipped.cpp', project_kernels, dependencies: runtime_dependency, build_by_default: false)
if mpi.found()
  executable('project-ranks', 'project/ranks.cpp', dependencies: mpi_dependency, build_by_default: false)
endif
