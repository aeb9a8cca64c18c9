specialise_sources += files('analysis.cpp', 'interior.cpp', 'kernel.cpp')
