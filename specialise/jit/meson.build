specialise_sources += files(
  'cores.cpp',
  'disk_cache.cpp',
  'files.cpp',
  'gpu_compiler.cpp',
  'host_compiler.cpp',
  'interpreted.cpp',
  'memory_cache.cpp',
  'nvrtc.cpp',
  'planning.cpp',
  'routine.cpp',
  'specialise.cpp',
  'workshop.cpp',
)
