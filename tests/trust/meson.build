# The program replaces `operator new`, `posix_memalign` and `write`, so it is one of its own.
suites += {
  'trust': {
    'sources': files('failures_test.cpp', 'growth_test.cpp', 'host.cpp', 'use_test.cpp'),
    'depends': fs.copyfile('stand_in_compiler.sh'),
  },
}
