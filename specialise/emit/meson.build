specialise_sources += files('control.cpp', 'expression.cpp', 'writer.cpp')
preludes += {'emit': files('prelude/scalars.hpp')}
