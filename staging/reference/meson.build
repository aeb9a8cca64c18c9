staging_sources += files(
  'collectives.cpp',
  'interpreter.cpp',
  'listing.cpp',
  'machine.cpp',
  'running_fold.cpp',
  'values.cpp',
)
