# These are part of the runtime's library, so that a program without a compiler can schedule its embedded kernels.
job_sources = files(
  'dependencies.cpp',
  'dispatcher.cpp',
  'engine.cpp',
  'history.cpp',
  'residency.cpp',
  'runner.cpp',
  'scheduler.cpp',
  'usage.cpp',
)
