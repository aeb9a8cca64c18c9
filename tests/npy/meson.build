# The system's Python is the one that has the system's NumPy.
suites += {
  'npy': {
    'sources': files('bad_files_test.cpp', 'numpy_test.cpp'),
    'cpp_args': '-DKILN_PYTHON="@0@"'.format(find_program('/usr/bin/python3', 'python3').full_path()),
  },
}
