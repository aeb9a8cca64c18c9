specialise_sources += files(
  'accesses.cpp',
  'axes.cpp',
  'interior.cpp',
  'kernel.cpp',
  'knobs.cpp',
  'operators.cpp',
  'products.cpp',
  'rows.cpp',
  'siblings.cpp',
  'unrolling.cpp',
)
