# Each rule's case is a function of one matrix and one vector, so that what checks them is compiled only once.
derivative_checks = static_library('derivative-checks', 'checks.cpp', dependencies: [test_support, boost_test], override_options: test_options)

suites += {
  'derivatives': {
    'sources': files('../language/everywhere.cpp', 'costs_test.cpp', 'edges_test.cpp', 'transforms_test.cpp'),
  },
  'derivative_rules': {
    'sources': files('arrays_test.cpp', 'loops_test.cpp', 'scalars_test.cpp'),
    'dependencies': declare_dependency(link_with: derivative_checks),
  },
}

random_derivatives = executable(
  'random-derivatives',
  files('grammar.cpp', 'random_derivatives.cpp'),
  dependencies: [test_support, cli11],
  override_options: test_options,
)
test('random_derivatives', random_derivatives, env: test_environment, timeout: 1800)
