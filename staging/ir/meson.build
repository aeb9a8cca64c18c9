staging_sources += files('graph.cpp', 'interval.cpp', 'placement.cpp', 'program.cpp')
