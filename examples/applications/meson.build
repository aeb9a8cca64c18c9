# Their time goes into kernels, which are optimised whatever the build.
applications = {}
foreach name : ['american_options', 'canny', 'classifier', 'conjugate_gradients', 'fluids', 'heat_source', 'kmeans',
                'mandelbrot', 'nbody', 'pagerank']
  applications += {name: executable(name, name + '.cpp', dependencies: example_support, override_options: unoptimised)}
endforeach

# This one's kernel is compiled during the build.
greeks_generator = executable(
  'greeks-generator',
  'embedded/greeks_kernels.cpp',
  include_directories: support_headers,
  dependencies: generator_dependency,
  override_options: unoptimised,
)
greeks_kernels = custom_target(
  output: ['greeks_kernels.kiln.hpp', 'greeks_kernels.kiln.cpp'],
  command: [greeks_generator, '--header', '@OUTPUT0@', '--source', '@OUTPUT1@'],
)
applications += {
  'greeks': executable('greeks', 'greeks.cpp', greeks_kernels, dependencies: example_support, override_options: unoptimised),
}
