staging_sources += files('draws.cpp', 'philox.cpp')
