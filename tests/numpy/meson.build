# The system's Python is the one that has the system's NumPy.
python_with_numpy = find_program('/usr/bin/python3', 'python3')
case_files = []
foreach name : ['function_cases', 'index_cases', 'npbench_cases']
  case_files += custom_target(
    input: name + '.py',
    output: name + '.jsonl',
    command: [python_with_numpy, '-B', '@INPUT@'],
    depend_files: files('cases.py', 'npbench_peers.py'),
    capture: true,
  )
endforeach

suites += {
  'numpy': {
    'sources': files('../language/everywhere.cpp', 'promises_test.cpp', 'spellings_test.cpp'),
  },
  'numpy-oracle': {
    'sources': files('cases.cpp', 'functions_test.cpp', 'indexing_test.cpp', 'npbench_test.cpp'),
    'dependencies': json,
    'depends': case_files,
    'labels': 'checkout',  # The cases are too large for a bundle.
  },
}

test(
  'npbench-lengths',
  python_with_numpy,
  args: ['-B', files('npbench_lengths.py'), meson.project_source_root() / 'examples/npbench', files('npbench_peers.py')],
)
