staging_sources += files('indices.cpp', 'inequalities.cpp', 'polynomial.cpp')
