specialise_sources += files('control.cpp', 'expression.cpp', 'writer.cpp')
preludes += files('prelude/halves.hpp', 'prelude/scalars.hpp')
