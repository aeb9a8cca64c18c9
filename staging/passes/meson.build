staging_sources += files('algebra.cpp', 'cost.cpp', 'rewriter.cpp')
