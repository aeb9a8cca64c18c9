lifetimes = executable('lifetimes', 'lifetimes.cpp', dependencies: [internals, simt], override_options: test_options)

# The program replaces `operator new`, `posix_memalign` and `write`, so it is one of its own.
suites += {
  'trust': {
    'sources': files(
      'failures_test.cpp',
      'growth_test.cpp',
      'host.cpp',
      'overlap_test.cpp',
      'processes_test.cpp',
      'use_test.cpp',
    ),
    'depends': [fs.copyfile('stand_in_compiler.sh'), lifetimes],
  },
}
