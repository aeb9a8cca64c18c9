pages = executable('pages', 'pages.cpp', dependencies: internals, override_options: test_options)
test('manual', pages, args: meson.project_source_root(), suite: 'checkout')
test('manual-links', python, args: ['-B', files('test_links.py')], suite: 'checkout')

# extract_examples.py says how a page's examples are written, and what is checked.
manual_sources = custom_target(
  input: 'extract_examples.py',
  output: ['values.cpp', 'programs.cpp', 'embedded.cpp'],
  depfile: 'pages.d',
  depend_files: 'markdown.py',
  command: [python, '-B', '@INPUT@', '@OUTPUT@', '@DEPFILE@', mpi.found() ? [] : '--without-mpi'],
)
suites += {'manual_values': {'sources': [manual_sources[0]]}}

manual_programs = executable(
  'programs',
  manual_sources[1],
  include_directories: internal_headers,
  dependencies: [generator_dependency, mpi.found() ? mpi_dependency : []],
  override_options: asserting,
)
manual_kernels = custom_target(
  output: ['kernels.kiln.hpp', 'kernels.kiln.cpp'],
  command: [manual_programs, 'embedding.md:kernels.cpp', '--header', '@OUTPUT0@', '--source', '@OUTPUT1@', '--cpu-only'],
)
manual_embedded = executable(
  'embedded',
  manual_sources[2],
  manual_kernels,
  include_directories: internal_headers,
  dependencies: runtime_dependency,
  override_options: asserting + in_batches,
)

run_programs = ['-B', files('test_programs.py')]
program_options = {'env': test_environment, 'suite': 'checkout', 'timeout': 600}
test('manual-programs', python, args: [run_programs, manual_programs, manual_embedded], kwargs: program_options)
if mpi.found()
  on_three_ranks = ['--mpi', mpirun.full_path(), mpirun_options, '-n', '3', manual_programs]
  test('manual-ranks', python, args: [run_programs, on_three_ranks], kwargs: program_options)
else
  test('manual-ranks', python, args: ['-c', 'print("it needs Open MPI"); exit(77)'])
endif
