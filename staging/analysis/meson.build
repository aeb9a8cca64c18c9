staging_sources += files('cost.cpp', 'direction.cpp', 'flow.cpp', 'host_split.cpp', 'inner_arrays.cpp', 'lineage.cpp')
