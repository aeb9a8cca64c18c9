staging_sources += files(
  'collectives.cpp',
  'interpreter.cpp',
  'listing.cpp',
  'machine.cpp',
  'values.cpp',
)
