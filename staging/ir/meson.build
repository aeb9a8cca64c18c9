staging_sources += files(
  'graph.cpp',
  'identity.cpp',
  'interval.cpp',
  'placement.cpp',
  'printer.cpp',
  'program.cpp',
  'verifier.cpp',
)
