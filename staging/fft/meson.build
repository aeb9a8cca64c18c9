staging_sources += files('fallback.cpp', 'transforms.cpp')
