if not mpi.found()
  test('cluster', python, args: ['-c', 'print("it needs Open MPI"); exit(77)'])
  subdir_done()
endif

# One machine, through shared memory and the loopback interface. Only here may ranks run as root and outnumber the cores.
mpirun = find_program('mpirun')
mpirun_options = [
  '--allow-run-as-root',
  '--oversubscribe',
  '--bind-to', 'none',
  '--timeout', '900',
  '--mca', 'plm', 'isolated',
  '--mca', 'pml', 'ob1',
  '--mca', 'btl', 'self,vader',
  '--mca', 'btl_vader_single_copy_mechanism', 'none',
  '--mca', 'oob_tcp_if_include', 'lo',
  '--mca', 'mpi_yield_when_idle', '1',
]

cluster_tests = executable(
  'cluster-tests',
  files('applications_test.cpp', 'failures_test.cpp', 'moving_test.cpp'),
  dependencies: [test_support, test_main, mpi_dependency],
  override_options: test_options,
)

# Rank 0 writes the report. A case that fails on another rank shows in mpirun's status.
foreach ranks, others : {'1': [], '3': [':', '-n', '2', cluster_tests, '--report_level=no']}
  report = meson.current_build_dir() / 'report-@0@.xml'.format(ranks)
  test(
    'cluster-' + ranks,
    mpirun,
    args: [mpirun_options, '-n', '1', cluster_tests]
          + ['--report_format=XML', '--report_level=detailed', '--report_sink=' + report] + others,
    env: test_environment,
    timeout: 1000,
  )
endforeach

endings = executable('endings', 'endings.cpp', dependencies: mpi_dependency, override_options: test_options)
test(
  'cluster-endings',
  python,
  args: [files('endings.py'), endings, mpirun.full_path(), mpirun_options],
  env: test_environment,
  timeout: 600,
)
