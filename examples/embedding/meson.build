add_languages('c', native: false)

signals_sources = custom_target(
  output: ['signals.kiln.hpp', 'signals.kiln.cpp', 'signals.kiln.h'],
  command: [
    executable('signals-generator', 'signals.cpp', dependencies: generator_dependency, override_options: unoptimised),
    ['--header', '@OUTPUT0@', '--source', '@OUTPUT1@', '--c-header', '@OUTPUT2@'],
  ],
)
signals_library = shared_library('signals', signals_sources, dependencies: runtime_dependency)
from_c = executable('from_c', 'from_c.c', signals_sources[2], link_with: signals_library)
