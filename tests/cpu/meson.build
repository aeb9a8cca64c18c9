clang = find_program('clang++-19', 'clang++', required: false)
suites += {
  'cpu': {
    'sources': files('collectives.cpp', 'compilers.cpp', 'folds.cpp', 'host_loops.cpp', 'maps.cpp', 'products.cpp',
                     'searches.cpp', 'short_axes.cpp'),
    'dependencies': openmp,
    'cpp_args': '-DKILN_TEST_CLANG="@0@"'.format(clang.found() ? clang.full_path() : ''),
  },
}
