specialise_sources += files(
  'analysis.cpp',
  'axes.cpp',
  'extract.cpp',
  'groups.cpp',
  'host.cpp',
  'in_place.cpp',
  'interior.cpp',
  'kept.cpp',
  'kernel.cpp',
  'launch.cpp',
  'planner.cpp',
  'siblings.cpp',
)
