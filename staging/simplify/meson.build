staging_sources += files('facts.cpp', 'indices.cpp', 'inequalities.cpp', 'polynomial.cpp', 'rewriter.cpp', 'simplify.cpp')
