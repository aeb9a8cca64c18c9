# An example's time goes into its kernels, and a generator's own optimisation has no effect on what it writes.
unoptimised = ['optimization=0']

# Programs that check their own results, and run as tests.
checked_examples = {}
asserting = unoptimised + ['b_ndebug=false']

# The CSV library cuts long file names short on purpose, which g++ reports once that code is inlined.
csv_flags = meson.get_compiler('cpp').get_supported_arguments('-Wno-stringop-truncation')

subdir('demo')
subdir('embedding')
subdir('support')
subdir('applications')
subdir('tutorial')
subdir('interop')
