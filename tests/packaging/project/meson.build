project('consumer', 'cpp', default_options: ['cpp_std=c++20', 'warning_level=3', 'werror=true'])

maker = executable('maker', 'kernels.cpp', dependencies: dependency('kiln-generator'))
embed = generator(
  maker,
  output: ['@BASENAME@.kiln.hpp', '@BASENAME@.kiln.cpp'],
  arguments: ['--header', '@OUTPUT0@', '--source', '@OUTPUT1@'],
)
executable('shipped', 'shipped.cpp', embed.process('kernels.cpp'), dependencies: dependency('kiln-runtime'))
executable('specialised', 'specialised.cpp', dependencies: dependency('kiln'))
