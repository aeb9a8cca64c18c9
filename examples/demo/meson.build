pricing_generator = executable(
  'pricing-generator',
  'pricing.cpp',
  dependencies: generator_dependency,
  override_options: unoptimised,
)
embed = generator(
  pricing_generator,
  output: ['@BASENAME@.kiln.hpp', '@BASENAME@.kiln.cpp'],
  arguments: ['--header', '@OUTPUT0@', '--source', '@OUTPUT1@'],
)
# The yardstick is optimised whatever the build, so that the speed-ups are fair.
plain_loop = static_library(
  'plain-loop',
  'plain_loop.cpp',
  include_directories: support_headers,
  override_options: ['optimization=2'],
)
demo = executable(
  'demo',
  'main.cpp',
  'table.cpp',
  embed.process('pricing.cpp'),
  include_directories: support_headers,
  dependencies: [kiln_dependency, cli11, fmt],
  link_with: [plain_loop, tables],
)
