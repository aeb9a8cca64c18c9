suites += {
  'planning': {
    'sources': files(
      'simplify_test.cpp',
      'batches_test.cpp',
      'faults_test.cpp',
      'fusion_test.cpp',
      'growth_test.cpp',
      'loops_test.cpp', 'nodes_test.cpp',
      'report_test.cpp',
      'workloads_test.cpp',
    ),
  },
}
