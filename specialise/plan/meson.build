specialise_sources += files(
  'control.cpp',
  'extract.cpp',
  'groups.cpp',
  'host.cpp',
  'in_place.cpp',
  'kept.cpp',
  'launch.cpp',
  'libraries.cpp',
  'planner.cpp',
  'state.cpp',
)
