lessons = {
  '01_first_kernel': [],
  '02_sizes_and_fusion': [],
  '03_matrices': [],
  '04_structs': [],
  '05_loops': [],
  '06_collectives': [],
  '07_on_the_device': [],
  '08_testing': dependency('boost', modules: 'unit_test_framework', include_type: 'system'),
  '09_as_in_numpy': [],
  '10_derivatives': [],
}
foreach name, needs : lessons
  checked_examples += {
    'lesson-' + name: executable(name, name + '.cpp', dependencies: [kiln_dependency, needs], override_options: asserting),
  }
endforeach
