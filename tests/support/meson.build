test_support = declare_dependency(dependencies: internals)

test_main = declare_dependency(
  dependencies: boost_test,
  link_whole: static_library('test-main', 'main.cpp', dependencies: [boost_test, test_support], override_options: test_options),
)
