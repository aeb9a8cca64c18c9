# Their time goes into kernels, which are optimised whatever the build.
applications = {}
foreach name : ['american_options', 'canny', 'conjugate_gradients', 'fluids', 'kmeans', 'mandelbrot', 'nbody', 'pagerank']
  applications += {name: executable(name, name + '.cpp', dependencies: example_support, override_options: unoptimised)}
endforeach
