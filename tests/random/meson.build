suites += {'random': {'sources': files('bits_test.cpp', 'distributions_test.cpp', '../language/everywhere.cpp'), 'dependencies': openmp}}
