staging_sources += files(
  'builder.cpp',
  'fields.cpp',
  'graph.cpp',
  'identity.cpp',
  'interval.cpp',
  'placement.cpp',
  'printer.cpp',
  'program.cpp',
  'substitution.cpp',
  'verifier.cpp',
)
