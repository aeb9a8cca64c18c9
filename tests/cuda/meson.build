suites += {'cuda': {'sources': files('copies_test.cpp', 'fold_test.cpp', 'loops_test.cpp', 'map_test.cpp', 'product_test.cpp', 'scan_test.cpp', 'scatter_test.cpp', 'workloads_test.cpp')}}
