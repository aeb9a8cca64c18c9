test_support = declare_dependency(
  dependencies: [internals, simt],
  link_with: static_library(
    'test-support',
    'gpu.cpp',
    dependencies: [internals, simt],
    override_options: test_options,
  ),
)

test_main = declare_dependency(
  dependencies: boost_test,
  link_whole: static_library(
    'test-main',
    'main.cpp',
    dependencies: [boost_test, test_support],
    override_options: test_options,
  ),
)
