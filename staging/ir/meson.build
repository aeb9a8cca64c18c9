staging_sources += files(
  'graph.cpp',
  'identity.cpp',
  'interval.cpp',
  'library.cpp',
  'placement.cpp',
  'printer.cpp',
  'program.cpp',
  'verifier.cpp',
)
